import { status } from "@grpc/grpc-js";

export type ErrorCode = Exclude<keyof typeof status, "OK">;

/** `code` names the gRPC status. messaging.proto says what each one means for a publish. */
export class SidehareError extends Error {
  override name = "SidehareError";

  constructor(
    readonly code: ErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** Some messages failed, and all others were confirmed. `code` is the first failure's. */
export class PublishManyError extends SidehareError {
  override name = "PublishManyError";

  constructor(
    readonly failures: ReadonlyMap<number, SidehareError>,
    readonly messageIds: readonly string[],
  ) {
    const [[index, first]] = failures;
    const count = `${failures.size} of ${messageIds.length} messages failed`;
    super(first.code, `${count}; the first, at index ${index}: ${first.message}`);
  }
}

export function fromStatus({ code, details }: { code: number; details: string }): SidehareError {
  return new SidehareError((status[code] as ErrorCode | undefined) ?? "UNKNOWN", details);
}

export function closedError(): SidehareError {
  return new SidehareError("FAILED_PRECONDITION", "the client is closed");
}

export function invalid(message: string): SidehareError {
  return new SidehareError("INVALID_ARGUMENT", message);
}

/** All but the first are how gRPC reports a server that drops its calls. */
export function daemonWentAway({ code }: SidehareError): boolean {
  return ["UNAVAILABLE", "CANCELLED", "UNKNOWN", "INTERNAL"].includes(code);
}

export function hadNoAnswer(error: SidehareError): boolean {
  return daemonWentAway(error) || error.code === "DEADLINE_EXCEEDED";
}
