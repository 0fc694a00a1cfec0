// Run-time topology, which a daemon forgets when it exits.

import { isDeepStrictEqual } from "node:util";

import { type SidehareError, hadNoAnswer } from "./errors";
import {
  DeclareRequest,
  type DeleteExchangeRequest,
  type DeleteQueueRequest,
  type UnbindRequest,
} from "./generated/sidehare/v1/admin";
import type { Topology } from "./generated/sidehare/v1/topology";
import { CALL_TIMEOUT_MS, type Link, admin } from "./link";
import type { CallOptions } from "./options";
import { encode } from "./wire";

export class Declarations {
  // By their bytes, so that declaring the same again takes no more room.
  private kept = new Map<string, DeclareRequest>();

  constructor(private readonly link: Link) {}

  async declare(request: DeclareRequest, options: CallOptions): Promise<string[]> {
    const { queueNames } = await this.link.call(admin.declare, request, options);
    // A generated name must stay the one that the caller now knows.
    request.topology?.queues.forEach((queue, index) => (queue.name = queueNames[index]));
    this.keep(request);
    return queueNames;
  }

  async unbind(request: UnbindRequest, options: CallOptions): Promise<void> {
    await this.link.call(admin.unbind, request, options);
    this.edit(request.transport, ({ exchanges, queues }) => {
      for (const fed of request.queue === undefined ? exchanges : queues) {
        if (fed.name !== (request.queue ?? request.exchange)) continue;
        fed.bindings = fed.bindings.filter((each) => !isDeepStrictEqual(each, request.binding));
      }
    });
  }

  async deleteExchange(request: DeleteExchangeRequest, options: CallOptions): Promise<void> {
    await this.link.call(admin.deleteExchange, request, options);
    this.edit(request.transport, (topology) => {
      topology.exchanges = topology.exchanges.filter(({ name }) => name !== request.exchange);
      for (const fed of [...topology.exchanges, ...topology.queues]) {
        fed.bindings = fed.bindings.filter(({ exchange }) => exchange !== request.exchange);
      }
    });
  }

  async deleteQueue(request: DeleteQueueRequest, options: CallOptions): Promise<number> {
    const { deletedMessages } = await this.link.call(admin.deleteQueue, request, options);
    this.edit(request.transport, (topology) => {
      topology.queues = topology.queues.filter(({ name }) => name !== request.queue);
    });
    return Number(deletedMessages);
  }

  /** Resolves when a daemon has them all again. Rejects if none answers. */
  async restore(): Promise<void> {
    await this.link.probe();
    for (const request of [...this.kept.values()]) {
      try {
        await this.link.callOnce(admin.declare, request, { timeoutMs: CALL_TIMEOUT_MS });
      } catch (error) {
        if (hadNoAnswer(error as SidehareError) || this.link.closed) throw error;
        this.link.log("cannot repeat a declaration", error);
      }
    }
  }

  private keep(request: DeclareRequest): void {
    if (request.topology?.exchanges.length || request.topology?.queues.length) {
      this.kept.set(encode(DeclareRequest, request).toString("latin1"), request);
    }
  }

  private edit(transport: string, change: (topology: Topology) => void): void {
    const requests = this.kept.values();
    this.kept = new Map();
    for (const request of requests) {
      // Only the daemon knows which transport an empty name means.
      if (!transport || ["", transport].includes(request.transport)) change(request.topology!);
      this.keep(request);
    }
  }
}
