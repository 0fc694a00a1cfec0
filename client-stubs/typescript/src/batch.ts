// The messages of one PublishStreamRequest, encoded as they are added.

import { randomUUID } from "node:crypto";

import type { SidehareError } from "./errors";
import { PublishRequest } from "./generated/sidehare/v1/messaging";
import type { PublishOptions } from "./options";
import * as requests from "./requests";
import { deferred } from "./waiting";
import { Writer, encode, fieldSize } from "./wire";

const MESSAGES = 1; // Of PublishStreamRequest.
const MESSAGE = 1; // Of PublishRequest.
const BODY = 1; // Of Message.
const MESSAGE_ID = 5;
const ID_LENGTH = 36;
const HEX = Buffer.from("0123456789abcdef");

/** A random UUID whose last group counts, so an id becomes a string only if somebody reads it. */
export class Ids {
  private readonly prefix = randomUUID().slice(0, 24);
  private readonly bytes = Buffer.from(this.prefix + "0".repeat(12));
  private count = 0;

  take(): number {
    let rest = ++this.count;
    for (let at = ID_LENGTH - 1, carry = true; carry; at--, rest = Math.floor(rest / 16)) {
      this.bytes[at] = HEX[rest % 16];
      carry = rest % 16 === 0;
    }
    return this.count;
  }

  /** The id that was last taken. */
  get current(): Uint8Array {
    return this.bytes;
  }

  text(number: number): string {
    return this.prefix + number.toString(16).padStart(12, "0");
  }
}

/** A PublishRequest without its body. Most programs give the same options many times running. */
export class Template {
  readonly bytes: Buffer;
  readonly messageId: string | undefined;
  private readonly names: string[] = [];
  private readonly values: unknown[] = [];

  constructor(
    private readonly contentType: string,
    options: PublishOptions,
  ) {
    this.bytes = encode(PublishRequest, requests.publish(contentType, options));
    this.messageId = options.messageId || undefined;
    for (const name in options) {
      const value = options[name as keyof PublishOptions];
      this.names.push(name);
      // What could change behind our back equals nothing.
      this.values.push(typeof value === "object" && name !== "signal" ? NaN : value);
    }
  }

  fits(contentType: string, options: PublishOptions): boolean {
    let index = 0;
    for (const name in options) {
      const value = options[name as keyof PublishOptions];
      if (name !== this.names[index] || value !== this.values[index++]) return false;
    }
    return index === this.names.length && contentType === this.contentType;
  }
}

export class Batch {
  /** Until the batch has its outcome. */
  writer: Writer | undefined;
  count = 0;
  bytes = 0;
  everSent = false;
  readonly begun = performance.now();
  readonly done = deferred();
  failures: ReadonlyMap<number, SidehareError> | undefined;
  /** Has a true for each message whose outcome somebody has asked for. */
  readonly watched: boolean[] = [];

  constructor(capacity: number) {
    this.writer = new Writer(capacity);
  }

  /** Protobuf merges a field that comes twice, so the body and id can follow the template. */
  add(template: Template, body: Uint8Array | string, length: number, id?: Uint8Array): number {
    const writer = this.writer!;
    const own = fieldSize(length) + (id ? fieldSize(ID_LENGTH) : 0);
    const whole = template.bytes.length + fieldSize(own);
    writer.reserve(fieldSize(whole));
    writer.field(MESSAGES, whole);
    writer.raw(template.bytes);
    writer.field(MESSAGE, own);
    writer.field(BODY, length);
    writer.raw(body);
    if (id) {
      writer.field(MESSAGE_ID, ID_LENGTH);
      writer.raw(id);
    }
    this.bytes = writer.length;
    return this.count++;
  }

  unwatchedFailures(): SidehareError[] {
    const unwatched = [...(this.failures ?? [])].filter(([index]) => !this.watched[index]);
    return unwatched.map(([, error]) => error);
  }
}
