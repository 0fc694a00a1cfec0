// Every publish of a client, batched onto one stream.

import type { ClientDuplexStream } from "@grpc/grpc-js";
import { setTimeout as sleep } from "node:timers/promises";

import { Batch, Ids, Template } from "./batch";
import { SidehareError, closedError, daemonWentAway, fromStatus } from "./errors";
import { PublishStreamResponse } from "./generated/sidehare/v1/messaging";
import { type Link, RETRY_PAUSE_MS, endOf, messaging } from "./link";
import type { ConnectOptions, PublishOptions } from "./options";
import { contentTypeOf, encodeBody } from "./values";
import { type Deferred, Fifo, abortable, deferred } from "./waiting";

const BATCH_MESSAGES = 500;
const BATCH_BYTES = 1 << 20;
// Every daemon reads a request of this size. A larger one may end the stream, so it goes alone.
const SAFE_BYTES = 32 << 20;
// How often timeouts are looked for, and so how far apart in age a batch's messages can be.
const TICK_MS = 250;
const REMEMBERED_FAILED_BATCHES = 1000;

/** For a message that `send` has taken. */
export interface Receipt {
  readonly messageId: string;
  /** Resolves to the message id on the confirm, or rejects with why it failed. */
  result(): Promise<string>;
}

export class BatchReceipt implements Receipt {
  constructor(
    readonly batch: Batch,
    readonly index: number,
    private readonly ids: Ids,
    private readonly id: number | string,
  ) {}

  get messageId(): string {
    return typeof this.id === "string" ? this.id : this.ids.text(this.id);
  }

  async result(): Promise<string> {
    this.batch.watched[this.index] = true;
    await this.batch.done.promise;
    const failure = this.batch.failures?.get(this.index);
    if (failure) throw failure;
    return this.messageId;
  }
}

/** A message that waits for room in the buffer. */
interface Blocked {
  template: Template;
  body: Uint8Array | string;
  length: number;
  watched: boolean;
  since: number;
  signal: AbortSignal | undefined;
  taken: Deferred<BatchReceipt>;
}

/** Its stream is always open, so this is also what notices a restart of the daemon. */
export class Publisher {
  readonly ids = new Ids();
  private readonly maxMessages: number;
  private readonly maxBytes: number;
  private readonly ticker = setInterval(() => this.expire(), TICK_MS).unref();
  private template = new Template("", {});
  private readonly blocked = new Fifo<Blocked>();
  private lastBlocked: Promise<unknown> = Promise.resolve();
  private unsent: Batch[] = [];
  /** Includes those that timed out, since their responses may still come. */
  private sent: Batch[] = [];
  /** The last of `unsent`, while it takes more. */
  private open: Batch | undefined;
  private failed: Batch[] = [];
  private messages = 0;
  private bytes = 0;
  private usualBytes = 0;
  private stream: ClientDuplexStream<Buffer, Buffer> | undefined;
  private writing = false;
  private closing = false;
  private ended = false;

  constructor(
    private readonly link: Link,
    options: ConnectOptions,
    private readonly restore: () => Promise<void>,
  ) {
    this.maxMessages = options.maxBufferedMessages ?? 10_000;
    this.maxBytes = options.maxBufferedBytes ?? 32 << 20;
    void this.run();
  }

  /** Gives a promise only if the buffer is full. This is the hot path. */
  put(
    value: unknown,
    options: PublishOptions,
    watched: boolean,
  ): BatchReceipt | Promise<BatchReceipt> {
    if (this.closing) throw closedError();
    const { signal } = options;
    signal?.throwIfAborted();
    const contentType = contentTypeOf(value);
    if (!this.template.fits(contentType, options)) {
      this.template = new Template(contentType, options);
    }
    const { template } = this;
    let body = encodeBody(value);
    const length = typeof body === "string" ? Buffer.byteLength(body) : body.length;
    if (this.blocked.size === 0 && this.hasRoom(length)) {
      return this.add(template, body, length, watched);
    }
    if (typeof body !== "string") body = Buffer.from(body); // The caller may use its own again.
    const taken = deferred<BatchReceipt>();
    this.blocked.push({ template, body, length, watched, since: performance.now(), signal, taken });
    this.lastBlocked = taken.promise.catch(() => undefined);
    return abortable(taken.promise, signal);
  }

  async flush(signal?: AbortSignal): Promise<void> {
    if (this.blocked.size > 0) await abortable(this.lastBlocked, signal);
    const pending = [...this.sent, ...this.unsent].map((batch) => batch.done.promise);
    await abortable(Promise.all(pending), signal);
    const [unseen] = this.failed.splice(0).flatMap((batch) => batch.unwatchedFailures());
    if (unseen) throw unseen;
  }

  async close(): Promise<void> {
    this.closing = true;
    try {
      await this.flush();
    } finally {
      this.ended = true;
      clearInterval(this.ticker);
      this.stream?.cancel();
    }
  }

  private hasRoom(length: number): boolean {
    if (this.messages === 0) return true;
    return this.messages < this.maxMessages && this.bytes + length <= this.maxBytes;
  }

  private add(template: Template, body: Uint8Array | string, length: number, watched: boolean) {
    let batch = this.open;
    if (!batch || batch.count === BATCH_MESSAGES || batch.bytes + length > BATCH_BYTES) {
      // Whatever else this turn of the event loop publishes goes with it.
      if (this.unsent.length === 0) setImmediate(() => this.write());
      this.unsent.push((batch = this.open = new Batch(this.usualBytes)));
    }
    const id = template.messageId ?? this.ids.take();
    const before = batch.bytes;
    const index = batch.add(
      template,
      body,
      length,
      template.messageId ? undefined : this.ids.current,
    );
    this.messages++;
    this.bytes += batch.bytes - before;
    if (watched) batch.watched[index] = true;
    return new BatchReceipt(batch, index, this.ids, id);
  }

  private admit(): void {
    // Filling each small gap as it opens would make batches ever smaller.
    if (2 * this.messages > this.maxMessages) return;
    for (let next; (next = this.blocked.first) && this.hasRoom(next.length); this.blocked.shift()) {
      if (next.signal?.aborted) next.taken.reject(next.signal.reason);
      else next.taken.resolve(this.add(next.template, next.body, next.length, next.watched));
    }
  }

  private write(): void {
    const { stream } = this;
    const [batch] = this.unsent;
    if (!stream || this.writing || !batch) return;
    const last = this.sent.at(-1);
    if (last && Math.max(last.bytes, batch.bytes) > SAFE_BYTES) return;
    if (batch === this.open) this.open = undefined;
    this.sent.push(this.unsent.shift()!);
    this.usualBytes = Math.min(batch.bytes, BATCH_BYTES);
    batch.everSent = this.writing = true;
    stream.write(batch.writer!.finish(), () => {
      if (stream !== this.stream) return;
      this.writing = false;
      this.write();
    });
  }

  private async run(): Promise<void> {
    while (!this.ended) {
      const error = await this.readStream();
      if (this.ended) return;
      this.link.problem = error.message || error.code;
      this.link.log("lost the daemon, and will reconnect", error);
      while (this.link.problem && !this.ended) {
        await sleep(RETRY_PAUSE_MS);
        this.link.problem = await this.restore().then(() => "", String);
      }
    }
  }

  private async readStream(): Promise<SidehareError> {
    const stream = this.link.openDuplex(messaging.publishStream.path);
    stream.on("data", (response: Buffer) => {
      if (stream !== this.stream) return;
      const { failures } = PublishStreamResponse.decode(response);
      const errors = failures.map(
        ({ index, code, reason }) => [index, fromStatus({ code, details: reason })] as const,
      );
      this.finish(this.sent.shift()!, errors.length > 0 ? new Map(errors) : undefined);
      this.admit();
      this.write();
    });
    this.stream = stream;
    this.writing = false;
    this.write();

    const error = (await endOf(stream)) ?? new SidehareError("UNAVAILABLE", "the stream ended");
    this.stream = undefined;
    const unanswered = this.sent.splice(0).filter((batch) => batch.writer);
    if (daemonWentAway(error)) this.unsent = [...unanswered, ...this.unsent];
    else for (const batch of unanswered) this.fail(batch, error);
    this.admit();
    return error;
  }

  private expire(): void {
    this.open = undefined;
    const limit = performance.now() - this.link.publishTimeoutMs - TICK_MS;
    const overdue = [...this.sent, ...this.unsent].filter((each) => each.begun <= limit);
    this.unsent = this.unsent.filter((each) => each.begun > limit);
    for (const batch of overdue) if (batch.writer) this.fail(batch, this.noOutcome(batch.everSent));
    // With a daemon that answers, the line moves, however long it is.
    while (overdue.length > 0 && (this.blocked.first?.since ?? Infinity) <= limit) {
      this.blocked.shift()!.taken.reject(this.noOutcome(false));
    }
    this.admit();
  }

  private noOutcome(sent: boolean): SidehareError {
    const why = `publish: ${this.link.problem || "no answer from the daemon in time"}; the message`;
    return sent
      ? new SidehareError(
          "DEADLINE_EXCEEDED",
          `${why} may have been queued, so a retry may duplicate it`,
        )
      : new SidehareError("UNAVAILABLE", `${why} was not sent`);
  }

  private fail(batch: Batch, error: SidehareError): void {
    this.finish(batch, new Map(Array.from({ length: batch.count }, (_, index) => [index, error])));
  }

  private finish(batch: Batch, failures: Batch["failures"]): void {
    if (!batch.writer) return;
    batch.writer = undefined;
    batch.failures = failures;
    this.messages -= batch.count;
    this.bytes -= batch.bytes;
    batch.done.resolve();
    const unseen = failures ? batch.unwatchedFailures() : [];
    if (unseen.length === 0) return;
    if (this.failed.push(batch) > REMEMBERED_FAILED_BATCHES) this.failed.shift();
    this.link.log(`${unseen.length} sent messages were not published, for example`, unseen[0]);
  }
}
