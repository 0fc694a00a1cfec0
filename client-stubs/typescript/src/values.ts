// JavaScript's values to the API's, and back.

import { invalid } from "./errors";
import type { Duration } from "./generated/google/protobuf/duration";
import type { Timestamp } from "./generated/google/protobuf/timestamp";
import type { Value } from "./generated/sidehare/v1/message";

/** AMQP's decimal: `unscaled` divided by ten to the power of `scale`. */
export class Decimal {
  constructor(
    readonly unscaled: bigint,
    readonly scale: number,
  ) {}
}

/** An integer arrives as a number where that is exact, and else as a bigint. */
export type HeaderValue =
  | string
  | number
  | bigint
  | boolean
  | null
  | Uint8Array
  | Date
  | Decimal
  | readonly HeaderValue[]
  | Headers;

/** An undefined value is left out. */
export interface Headers {
  readonly [name: string]: HeaderValue | undefined;
}

export const JSON_TYPE = "application/json";
const TEXT_TYPE = "text/plain; charset=utf-8";
const MAX_DEPTH = 16;

export function asBuffer(bytes: Uint8Array | string): Buffer {
  if (typeof bytes === "string") return Buffer.from(bytes);
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

export function isBinary(body: unknown): body is ArrayBufferView | ArrayBuffer {
  return ArrayBuffer.isView(body) || body instanceof ArrayBuffer;
}

export function contentTypeOf(body: unknown): string {
  if (isBinary(body)) return "";
  return typeof body === "string" ? TEXT_TYPE : JSON_TYPE;
}

export function encodeBody(body: unknown): Uint8Array | string {
  if (body instanceof Uint8Array || typeof body === "string") return body;
  if (!isBinary(body)) return encodeJson(body);
  if (body instanceof ArrayBuffer) return new Uint8Array(body);
  return new Uint8Array(body.buffer, body.byteOffset, body.byteLength);
}

export function encodeJson(value: unknown): string {
  let text: string | undefined;
  try {
    // A forgotten await would otherwise be published as {}.
    if (!(value instanceof Promise)) text = JSON.stringify(value);
  } catch (error) {
    throw invalid(`cannot be sent as JSON: ${String(error)}`);
  }
  if (text === undefined) throw invalid("undefined, a function or a promise is not a JSON value");
  return text;
}

export function decodeJson(bytes: Buffer): unknown {
  try {
    return bytes.length === 0 ? null : JSON.parse(bytes.toString());
  } catch {
    // Its own text would quote the body, and could become a log line.
    throw new SyntaxError("the body is not JSON");
  }
}

export function toDuration(ms: number | undefined): Duration | undefined {
  if (ms === undefined) return undefined;
  if (!Number.isFinite(ms)) throw invalid("a duration must be a finite number of milliseconds");
  return { seconds: BigInt(Math.trunc(ms / 1000)), nanos: Math.trunc((ms % 1000) * 1e6) };
}

export function toTimestamp(time: Date | undefined): Timestamp | undefined {
  if (time === undefined) return undefined;
  if (!(time instanceof Date) || Number.isNaN(time.getTime())) {
    throw invalid("a time must be a valid Date");
  }
  return { seconds: BigInt(Math.floor(time.getTime() / 1000)), nanos: 0 };
}

export function toMs({ seconds, nanos }: Duration | Timestamp): number {
  return Number(seconds) * 1000 + nanos / 1e6;
}

export function toFields(values: Headers = {}, depth = 0): Map<string, Value> {
  const prototype: unknown = Object.getPrototypeOf(values);
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    throw invalid("a table of headers or arguments must be a plain object");
  }
  const fields = new Map<string, Value>();
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined) fields.set(name, toValue(value, depth));
  }
  return fields;
}

function toValue(value: HeaderValue, depth: number): Value {
  if (depth > MAX_DEPTH) throw invalid(`a header is nested more than ${MAX_DEPTH} deep`);
  switch (typeof value) {
    case "string":
      return { stringValue: value };
    case "boolean":
      return { boolValue: value };
    case "bigint":
      return { intValue: value };
    case "number":
      return Number.isSafeInteger(value) ? { intValue: BigInt(value) } : { doubleValue: value };
    case "object":
      break;
    default:
      throw invalid(`a header cannot hold a value of the type ${typeof value}`);
  }
  if (value === null) return {};
  if (value instanceof Uint8Array) return { bytesValue: asBuffer(value) };
  if (value instanceof Date) return { timestampValue: toTimestamp(value) };
  if (value instanceof Decimal) return { decimalValue: value };
  if (!Array.isArray(value))
    return { tableValue: { fields: toFields(value as Headers, depth + 1) } };
  return { listValue: { values: value.map((each: HeaderValue) => toValue(each, depth + 1)) } };
}

export function fromFields(fields: Map<string, Value>): Headers {
  return Object.fromEntries(Array.from(fields, ([name, value]) => [name, fromValue(value)]));
}

function fromValue(value: Value): HeaderValue {
  const { intValue, timestampValue, decimalValue, listValue, tableValue } = value;
  if (intValue !== undefined) {
    return Number.isSafeInteger(Number(intValue)) ? Number(intValue) : intValue;
  }
  if (timestampValue) return new Date(toMs(timestampValue));
  if (decimalValue) return new Decimal(decimalValue.unscaled, decimalValue.scale);
  if (listValue) return listValue.values.map(fromValue);
  if (tableValue) return fromFields(tableValue.fields);
  const { stringValue, bytesValue, boolValue, doubleValue, int32Value } = value;
  return stringValue ?? bytesValue ?? boolValue ?? doubleValue ?? int32Value ?? null;
}
