// A consumer's stream, reopened until it is stopped.

import type { ClientReadableStream } from "@grpc/grpc-js";
import { performance } from "node:perf_hooks";

import type { Acks } from "./acks";
import { Slot } from "./deliveries";
import { type SidehareError, daemonWentAway } from "./errors";
import { type Link, RETRY_PAUSE_MS, endOf } from "./link";
import { Origin } from "./origin";
import type { StreamPosition } from "./stream-position";
import { Fifo, atMost, deferred } from "./waiting";
import { Reader } from "./wire";

const MAX_REOPEN_PAUSE_MS = 2000;
// After this long on deliveries that were already here, the event loop gets a turn: handlers that
// never wait would otherwise keep acks from leaving and revocations from arriving.
const TURN_MS = 5;
// Of ConsumeResponse and ListenResponse.
const CONSUMER_ID = 1;
const DELIVERIES = 2;
const REVOKED_IDS = 3;
const QUEUE = 4;
const PUBLISHERS_WAIT = 5;

export interface Source {
  path: string;
  request: Buffer | StreamPosition;
}

/** It always reads, so that we learn of revocations. Prefetch bounds what waits here. */
export class Inbox {
  queue = "";
  publishersWait = false;
  /** Why the daemon refused the consumer. */
  refusal: SidehareError | undefined;
  done = false;
  private readonly position: StreamPosition | undefined;
  private readonly waiting = new Fifo<Slot>();
  private readonly sleepers = new Fifo<() => void>();
  private readonly decided = deferred();
  private readonly stopped = deferred();
  private call: ClientReadableStream<Buffer> | undefined;
  private origin: Origin | undefined;
  private lastGiven: Slot | undefined;
  private turnEnds = 0;
  private opened = false;
  private wasLive = false;

  constructor(
    readonly link: Link,
    private readonly acks: Acks,
    private readonly source: Source,
  ) {
    if (!Buffer.isBuffer(source.request)) this.position = source.request;
  }

  /** Resolves when it is live, or after `connectTimeoutMs` if the broker is away. */
  async open(): Promise<void> {
    this.run().catch(this.decided.reject);
    await atMost(this.link.connectTimeoutMs, this.decided.promise);
    this.opened = true;
    if (this.refusal) throw this.refusal;
  }

  /** A delivery, if one can be had with no waiting. This is the hot path. */
  poll(): Slot | undefined {
    return performance.now() < this.turnEnds ? this.give() : undefined;
  }

  /** Resolves to undefined once it has stopped. */
  async next(): Promise<Slot | undefined> {
    while (!this.done) {
      await new Promise<void>((wake) =>
        this.waiting.size > 0 ? setImmediate(wake) : this.sleepers.push(wake),
      );
      this.turnEnds = performance.now() + TURN_MS;
      const slot = this.give();
      if (slot) return slot;
    }
    return undefined;
  }

  /** Gives no more deliveries. Those given can still be settled. */
  stop(): void {
    if (this.done) return;
    this.done = true;
    this.stopped.resolve();
    this.decided.resolve();
    for (const wake of this.sleepers.takeAll()) wake();
    this.origin?.stop(() => this.waiting.takeAll().map((slot) => slot.id));
  }

  /** Ends the stream after the last outcomes, which puts back whatever is unsettled. */
  async close(): Promise<void> {
    this.stop();
    await this.origin?.flush();
    this.call?.cancel();
  }

  private give(): Slot | undefined {
    return this.done || this.waiting.size === 0
      ? undefined
      : (this.lastGiven = this.waiting.shift());
  }

  private async run(): Promise<void> {
    let pause = RETRY_PAUSE_MS;
    let reported: string | undefined;
    while (!this.done) {
      const request = this.position?.request() ?? (this.source.request as Buffer);
      const call = (this.call = this.link.openStream(this.source.path, request));
      call.on("data", (response: Buffer) => call === this.call && this.take(response));
      const error = await endOf(call);

      const { origin, lastGiven } = this;
      if (origin) origin.ended = true;
      this.call = this.origin = this.lastGiven = undefined;
      this.waiting.takeAll();
      if (lastGiven) this.position?.passOver(lastGiven);
      if (!error || this.done) break;
      if (origin) [pause, reported] = [RETRY_PAUSE_MS, undefined];
      else if (this.position?.withdraw(error)) continue;
      // A queue that was there may only be late after a restart.
      const final = error.code === "INVALID_ARGUMENT" || error.code === "UNIMPLEMENTED";
      if (final || !(this.wasLive || daemonWentAway(error))) {
        this.refusal = error;
        if (this.opened) this.link.log("a consumer has ended", error);
        break;
      }
      if (reported !== error.code) this.link.log("a consumer will reopen its stream", error);
      reported = error.code;
      await atMost(pause, this.stopped.promise);
      while (this.link.problem && !this.done) await atMost(RETRY_PAUSE_MS, this.stopped.promise);
      pause = Math.min(2 * pause, MAX_REOPEN_PAUSE_MS);
    }
    this.stop();
  }

  private take(response: Buffer): void {
    // The first response has no deliveries, so the origin is there before them.
    const reader = new Reader(response);
    while (reader.next()) {
      const { field, start, position: end } = reader;
      if (field === DELIVERIES) {
        this.waiting.push(new Slot(this.origin, response, start, end));
        this.sleepers.shift()?.();
      } else if (field === CONSUMER_ID) {
        if (this.origin) continue;
        const consumerId = response.toString("utf8", start, end);
        this.origin = new Origin(this.link, this.acks, consumerId, this.call!, this.waiting);
      } else if (field === REVOKED_IDS) {
        this.revoke(response.subarray(start, end));
      } else if (field === QUEUE) {
        this.queue = response.toString("utf8", start, end);
      } else if (field === PUBLISHERS_WAIT) {
        this.publishersWait = reader.value !== 0;
      }
    }
    this.origin?.noteArrivals();
    if (this.waiting.first) this.position?.note(this.waiting.first);
    if (this.wasLive) return;
    this.wasLive = true;
    this.position?.noteLive();
    this.decided.resolve();
  }

  private revoke(packed: Buffer): void {
    const revoked = new Set<number>();
    for (const ids = new Reader(packed); ids.position < packed.length;) revoked.add(ids.varint());
    for (const slot of this.waiting.takeAll()) if (!revoked.has(slot.id)) this.waiting.push(slot);
  }
}
