// Where the consumer of a stream queue resumes: neither broker nor daemon remembers.

import { Delivery, type Slot } from "./deliveries";
import type { SidehareError } from "./errors";
import type { Value } from "./generated/sidehare/v1/message";
import { ConsumeRequest } from "./generated/sidehare/v1/messaging";
import { toTimestamp } from "./values";
import { encode } from "./wire";

const OFFSET = "x-stream-offset";

export class StreamPosition {
  private start: Value | undefined;
  private hasRead = false;

  constructor(private readonly first: ConsumeRequest) {}

  request(): Buffer {
    const moved = this.start && new Map(this.first.arguments).set(OFFSET, this.start);
    return encode(ConsumeRequest, { ...this.first, arguments: moved ?? this.first.arguments });
  }

  /** A relative start, as is the default "next", would skip what comes during a restart. */
  noteLive(): void {
    const asked = this.first.arguments.get(OFFSET);
    if ((!asked || (asked.stringValue ?? "first") !== "first") && !this.hasRead) {
      this.start = { timestampValue: toTimestamp(new Date()) };
    }
  }

  note(received: Slot): void {
    if (this.hasRead) return;
    this.hasRead = true;
    this.start = undefined;
    this.move(received, 0n);
  }

  passOver(given: Slot): void {
    this.move(given, 1n);
  }

  /** Whether our offset may be what was refused: we only guess that it is a stream. */
  withdraw({ code }: SidehareError): boolean {
    const ofArguments = code === "FAILED_PRECONDITION" || code === "INVALID_ARGUMENT";
    if (!this.start || !ofArguments || this.first.arguments.has(OFFSET)) return false;
    this.start = undefined;
    return true;
  }

  private move(slot: Slot, step: bigint): void {
    const offset = new Delivery(slot).proto.headers.get(OFFSET)?.intValue;
    if (offset !== undefined) this.start = { intValue: offset + step };
  }
}
