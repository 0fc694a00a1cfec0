// Protobuf by hand, for the few fields that every message has. The generated code, which does all
// the rest, would cost more per message than the whole of a native AMQP client.

import { invalid } from "./errors";

const VARINT = 0;
const DELIMITED = 2;

export function varintSize(value: number): number {
  let size = 1;
  for (; value > 127; value = Math.floor(value / 128)) size++;
  return size;
}

/** The bytes that a string, bytes or message field of this length takes. */
export function fieldSize(length: number): number {
  return 1 + varintSize(length) + length;
}

/** Field numbers are below 16, so a tag is one byte. */
export class Writer {
  length = 0;
  private bytes: Buffer;

  constructor(capacity: number) {
    this.bytes = Buffer.allocUnsafe(capacity);
  }

  /** Makes room for what is written next. */
  reserve(size: number): void {
    if (this.length + size <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(Math.max(this.length + size, 4 * this.bytes.length));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }

  varint(value: number): void {
    for (; value > 127; value = Math.floor(value / 128)) {
      this.bytes[this.length++] = (value & 127) | 128;
    }
    this.bytes[this.length++] = value;
  }

  /** Starts a field whose next `length` bytes follow. */
  field(number: number, length: number): void {
    this.bytes[this.length++] = (number << 3) | DELIMITED;
    this.varint(length);
  }

  raw(data: Uint8Array | string): void {
    if (typeof data === "string") {
      this.length += this.bytes.write(data, this.length);
    } else {
      this.bytes.set(data, this.length);
      this.length += data.length;
    }
  }

  finish(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

/** Steps through the fields of one message. */
export class Reader {
  /** The current field's number. */
  field = 0;
  /** Its value, or its length if its content lies between `start` and `position`. */
  value = 0;
  start = 0;

  constructor(
    private readonly bytes: Buffer,
    public position = 0,
    private end = bytes.length,
  ) {}

  next(): boolean {
    if (this.position >= this.end) return false;
    const tag = this.varint();
    const type = tag & 7;
    this.field = tag >>> 3;
    this.value = type === VARINT || type === DELIMITED ? this.varint() : type === 1 ? 8 : 4;
    this.start = this.position;
    if (type !== VARINT) this.position += this.value;
    return true;
  }

  /** Goes into the next field of this number. If there is none, nothing is left to read. */
  enter(field: number): this {
    while (this.next()) {
      if (this.field !== field) continue;
      [this.end, this.position] = [this.position, this.start];
      break;
    }
    return this;
  }

  rest(): Buffer {
    return this.bytes.subarray(this.position, this.end);
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.position++];
      value += (byte & 127) * scale;
      if (!(byte > 127)) return value;
    }
  }
}

export interface Codec<T> {
  encode(message: T): { finish(): Uint8Array };
  decode(bytes: Uint8Array): T;
}

export function encode<T>(codec: Codec<T>, message: T): Buffer {
  try {
    const bytes = codec.encode(message).finish();
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  } catch (error) {
    throw invalid(`an option has a bad value: ${String(error)}`);
  }
}

export const asIs = (bytes: Buffer): Buffer => bytes;
