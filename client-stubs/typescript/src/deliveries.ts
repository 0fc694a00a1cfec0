// What arrives. Nothing is decoded until it is read.

import type * as messages from "./generated/sidehare/v1/message";
import * as messaging from "./generated/sidehare/v1/messaging";
import * as patterns from "./generated/sidehare/v1/patterns";
import type { MessageOptions } from "./options";
import type { Origin } from "./origin";
import * as requests from "./requests";
import { type Headers, decodeJson, fromFields, toDuration, toMs } from "./values";
import { Reader } from "./wire";

const { NackAction } = messaging;
const DELIVERY_ID = 1; // Of Delivery and Incoming.
const MESSAGE = 2; // Of Delivery.
const BODY = 1; // Of Message.
// The daemon keeps less.
const MAX_REASON = 16384;

/** A body and its AMQP properties. */
export abstract class Message {
  abstract get proto(): messages.Message;

  get body(): Buffer {
    return this.proto.body;
  }

  text(): string {
    return this.body.toString();
  }

  /** Parses the body. `parse` can check what it holds. */
  json<T = unknown>(parse?: (json: unknown) => T): T {
    const value = decodeJson(this.body);
    return parse ? parse(value) : (value as T);
  }

  get headers(): Headers {
    return fromFields(this.proto.headers);
  }
  get ttlMs(): number | undefined {
    return this.proto.ttl && toMs(this.proto.ttl);
  }
  get timestamp(): Date | undefined {
    return this.proto.timestamp && new Date(toMs(this.proto.timestamp));
  }
  get type(): string {
    return this.proto.type;
  }
  get messageId(): string {
    return this.proto.messageId;
  }
  get contentType(): string {
    return this.proto.contentType;
  }
  get contentEncoding(): string {
    return this.proto.contentEncoding;
  }
  get correlationId(): string {
    return this.proto.correlationId;
  }
  get replyTo(): string {
    return this.proto.replyTo;
  }
  get transient(): boolean {
    return this.proto.transient;
  }
  get priority(): number {
    return this.proto.priority;
  }
  get appId(): string {
    return this.proto.appId;
  }
  get userId(): string {
    return this.proto.userId;
  }
}

export class Reply extends Message {
  constructor(readonly proto: messages.Message) {
    super();
  }
}

/** One delivery within the bytes of a response, and the duty to settle it. */
export class Slot {
  readonly id: number;

  constructor(
    private origin: Origin | undefined,
    private readonly response: Buffer,
    private readonly start: number,
    private readonly end: number,
  ) {
    const reader = this.reader();
    while (reader.next() && reader.field !== DELIVERY_ID);
    this.id = reader.value;
  }

  reader(): Reader {
    return new Reader(this.response, this.start, this.end);
  }

  /** Gives the origin only once, so only the first outcome counts. */
  claim(): Origin | undefined {
    const { origin } = this;
    this.origin = undefined;
    return origin;
  }

  nack(action: messaging.NackAction, reason = "", delayMs?: number): void {
    const how = { action, reason: String(reason).slice(0, MAX_REASON), delay: toDuration(delayMs) };
    this.claim()?.nack(this.id, how);
  }
}

/** Settling returns at once. Only the first outcome counts. */
export interface Settleable {
  ack(): void;
  /** Delivers it again after `delayMs`, or the queue's backoff. The last attempt parks it. */
  retry(reason?: string, options?: { delayMs?: number }): void;
  /** Puts it back at once, without counting an attempt. */
  requeue(): void;
  /** Keeps it for a person to look at. */
  park(reason?: string): void;
  /** Sends it to the queue's dead-letter exchange, or deletes it if there is none. */
  discard(): void;
  /** Fails the caller of a request or query, and acks. */
  replyError(text: string): void;
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- as a mixin requires
type Class<T> = abstract new (...parameters: any[]) => T;

function settleable<B extends Class<object>>(base: B): B & Class<Settleable> {
  abstract class Mixed extends base implements Settleable {
    declare readonly slot: Slot;

    ack() {
      this.slot.claim()?.ack(this.slot.id);
    }
    retry(reason?: string, options: { delayMs?: number } = {}) {
      checkRetry(options);
      this.slot.nack(NackAction.NACK_ACTION_RETRY, reason, options.delayMs);
    }
    requeue() {
      this.slot.nack(NackAction.NACK_ACTION_REQUEUE);
    }
    park(reason?: string) {
      this.slot.nack(NackAction.NACK_ACTION_PARK, reason);
    }
    discard() {
      this.slot.nack(NackAction.NACK_ACTION_DISCARD);
    }
    replyError(text: string) {
      this.slot.claim()?.reply(this.slot.id, { error: String(text).slice(0, MAX_REASON) });
    }
  }
  return Mixed;
}

const checkRetry = requests.checker("delayMs");

export class Delivery extends settleable(Message) {
  private decoded: messaging.Delivery | undefined = undefined;

  constructor(private readonly slot: Slot) {
    super();
  }

  private get fields(): messaging.Delivery {
    return (this.decoded ??= messaging.Delivery.decode(this.slot.reader().rest()));
  }

  get proto(): messages.Message {
    return this.fields.message!;
  }
  /** A view of the bytes that it came in, with its neighbours. Copy it to keep it for long. */
  override get body(): Buffer {
    return this.slot.reader().enter(MESSAGE).enter(BODY).rest();
  }
  get exchange(): string {
    return this.fields.exchange;
  }
  get routingKey(): string {
    return this.fields.routingKey;
  }
  get redelivered(): boolean {
    return this.fields.redelivered;
  }
  get attempt(): number {
    return this.fields.attempt;
  }

  /** Answers a request, and acks. */
  reply(body: unknown = Buffer.alloc(0), options: MessageOptions = {}): void {
    requests.checkMessage(options);
    const message = requests.message(body, options);
    this.slot.claim()?.reply(this.slot.id, { message });
  }
}

/** An event, notification, command or query. */
export class Incoming<T = unknown> extends settleable<Class<object>>(class {}) {
  data!: T;
  readonly envelope: patterns.Envelope;
  readonly name: string;
  readonly id: string;
  /** The listener's name or pattern that it matched. */
  readonly matched: string;
  /** The sender's application name, if it gave one. */
  readonly source: string;
  readonly redelivered: boolean;
  readonly attempt: number;

  constructor(protected readonly slot: Slot) {
    super();
    const fields = patterns.Incoming.decode(slot.reader().rest());
    this.envelope = fields.envelope!;
    ({ name: this.name, id: this.id } = this.envelope);
    ({ matched: this.matched, source: this.source } = fields);
    ({ redelivered: this.redelivered, attempt: this.attempt } = fields);
  }

  get headers(): Headers {
    return fromFields(this.envelope.headers);
  }
}
