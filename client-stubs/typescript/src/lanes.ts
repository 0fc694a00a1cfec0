// Keeps a `sync` handler's publishes from queueing behind the one that waits for that handler.

import { AsyncLocalStorage } from "node:async_hooks";

import type { Publisher } from "./publisher";

/** The `sync` message type whose handler is running. It costs nothing until it is first used. */
export const syncType = new AsyncLocalStorage<string>();

/** A publisher for the handlers of each `sync` message type, and the main one for all else. */
export class Lanes {
  readonly main: Publisher;
  private readonly others = new Map<string, Publisher>();
  private closing = false;

  constructor(private readonly start: () => Publisher) {
    this.main = start();
  }

  current(): Publisher {
    const type = syncType.getStore();
    if (type === undefined || this.closing) return this.main;
    if (!this.others.has(type)) this.others.set(type, this.start());
    return this.others.get(type)!;
  }

  flush(signal?: AbortSignal): Promise<void> {
    const current = this.current();
    return current === this.main ? this.onAll((lane) => lane.flush(signal)) : current.flush(signal);
  }

  close(): Promise<void> {
    this.closing = true;
    return this.onAll((lane) => lane.close());
  }

  private async onAll(action: (lane: Publisher) => Promise<void>): Promise<void> {
    for (const each of await Promise.allSettled([this.main, ...this.others.values()].map(action))) {
      if (each.status === "rejected") throw each.reason;
    }
  }
}
