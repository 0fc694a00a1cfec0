// The two ways to read an inbox: handlers, and an iterator.

import { inspect } from "node:util";

import { Delivery, Incoming, type Settleable, type Slot } from "./deliveries";
import { EnvelopeFormat } from "./generated/sidehare/v1/patterns";
import type { Inbox } from "./inbox";
import { syncType } from "./lanes";
import type { Link } from "./link";
import * as requests from "./requests";
import { decodeJson, encodeJson } from "./values";

abstract class Reading implements AsyncDisposable {
  constructor(protected readonly inbox: Inbox) {}

  /** The queue's name, which is of use when it is generated. */
  get queue(): string {
    return this.inbox.queue;
  }

  /** Starts on no more deliveries, and returns at once. Those under way can still be settled. */
  stop(): void {
    this.inbox.stop();
  }

  abstract close(): Promise<void>;

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

/** How a handler is run. With `answer`, its result or exception goes to a caller. */
export interface Handling<D extends Settleable> {
  wrap: (slot: Slot) => D;
  handler: (delivery: D) => unknown;
  answer?: (delivery: D, slot: Slot, result: unknown) => void;
}

/** A handler at work. */
export class Consumer extends Reading {
  private constructor(
    inbox: Inbox,
    private readonly finished: Promise<void>,
  ) {
    super(inbox);
  }

  /** @internal */
  static start<D extends Settleable>(
    inbox: Inbox,
    count: number,
    how: Handling<D>,
    ended: () => void,
  ) {
    const workers = Array.from({ length: count }, () => work(inbox, how));
    const finished = Promise.all(workers).then(() => inbox.close());
    return new Consumer(inbox, finished.then(ended));
  }

  /** Resolves when it has stopped. Rejects if that is because the daemon refused it. */
  async wait(): Promise<void> {
    await this.finished;
    if (this.inbox.refusal) throw this.inbox.refusal;
  }

  /** Stops, and waits until the running handlers' outcomes are sent. So no handler may await it. */
  async close(): Promise<void> {
    this.stop();
    await this.finished;
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as Partial<PromiseLike<unknown>> | null)?.then === "function";
}

function textOf(error: unknown): string {
  return error instanceof Error || typeof error === "string" ? String(error) : inspect(error);
}

async function work<D extends Settleable>(inbox: Inbox, { wrap, handler, answer }: Handling<D>) {
  for (let slot; (slot = inbox.poll() ?? (await inbox.next()));) {
    const delivery = wrap(slot);
    try {
      let result = inbox.publishersWait
        ? syncType.run(inbox.queue, handler, delivery)
        : handler(delivery);
      if (isThenable(result)) result = await result;
      if (answer) answer(delivery, slot, result);
      else delivery.ack();
    } catch (error) {
      inbox.link.log("a handler failed", error);
      if (answer) delivery.replyError(textOf(error));
      else delivery.retry(textOf(error));
    }
  }
}

export function handlingMessages(
  handler: (delivery: Delivery) => unknown,
  serve: boolean,
): Handling<Delivery> {
  const answer = (delivery: Delivery, _: Slot, result: unknown) => delivery.reply(result);
  return { wrap: (slot) => new Delivery(slot), handler, answer: serve ? answer : undefined };
}

function answerQuery(_: unknown, slot: Slot, result: unknown): void {
  const message =
    result === undefined ? undefined : requests.message(Buffer.from(encodeJson(result)), {});
  slot.claim()?.reply(slot.id, { message });
}

/** Data of another type is parked, since no retry would mend it. */
export function handlingPattern<T>(
  link: Link,
  handler: (incoming: Incoming<T>) => unknown,
  parse: ((json: unknown) => T) | undefined,
  isQuery: boolean,
): Handling<Incoming<T>> {
  const handleTyped = (incoming: Incoming<T>) => {
    try {
      const { format, data } = incoming.envelope;
      const isRaw = format === EnvelopeFormat.ENVELOPE_FORMAT_RAW && !parse;
      const value = isRaw ? data : decodeJson(data);
      incoming.data = parse ? parse(value) : (value as T);
    } catch (error) {
      link.log(`the data of ${JSON.stringify(incoming.name)} is not of the listener's type`, error);
      const reason = `the data is not of the listener's type: ${textOf(error)}`;
      return isQuery ? incoming.replyError(reason) : incoming.park(reason);
    }
    return handler(incoming);
  };
  const wrap = (slot: Slot) => new Incoming<T>(slot);
  return { wrap, handler: handleTyped, answer: isQuery ? answerQuery : undefined };
}

/** Iterates over deliveries, which the caller settles. Leaving a `for await` early closes it. */
export class Receiver extends Reading implements AsyncIterableIterator<Delivery> {
  /** @internal */
  constructor(
    inbox: Inbox,
    private readonly ended: () => void,
  ) {
    super(inbox);
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  async next(): Promise<IteratorResult<Delivery, undefined>> {
    const slot = this.inbox.poll() ?? (await this.inbox.next());
    if (slot) return { done: false, value: new Delivery(slot) };
    if (this.inbox.refusal) throw this.inbox.refusal;
    return { done: true, value: undefined };
  }

  async return(): Promise<IteratorResult<Delivery, undefined>> {
    await this.close();
    return { done: true, value: undefined };
  }

  /** Stops, sends the last outcomes, and puts back whatever is unsettled. */
  async close(): Promise<void> {
    await this.inbox.close();
    this.ended();
  }
}
