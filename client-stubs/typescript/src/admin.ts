// The generated admin service, with promises and async iterators.

import type { ServiceError } from "@grpc/grpc-js";

import { fromStatus } from "./errors";
import { type Link, type Method, admin } from "./link";
import type { Abortable, CallOptions } from "./options";
import { onAbort } from "./waiting";
import { encode } from "./wire";

type Call<M> = M extends {
  requestType: { fromPartial(request: infer Request): unknown };
  responseType: { decode(bytes: Uint8Array): infer Response };
  responseStream: infer Streams;
}
  ? Streams extends true
    ? (request?: Request, options?: Abortable) => AsyncIterable<Response>
    : (request?: Request, options?: CallOptions) => Promise<Response>
  : never;

/** Every call of admin.proto. */
export type Admin = { readonly [Name in keyof typeof admin]: Call<(typeof admin)[Name]> };

async function* stream<Q, R>(link: Link, method: Method<Q, R>, request: Q, { signal }: Abortable) {
  signal?.throwIfAborted();
  const call = link.openStream(method.path, encode(method.requestType, request));
  // Cancelling is reported as an error, even after the loop has stopped listening.
  call.on("error", () => undefined);
  const forget = onAbort(signal, () => call.cancel());
  try {
    for await (const response of call) yield method.responseType.decode(response as Buffer);
  } catch (error) {
    signal?.throwIfAborted();
    throw fromStatus(error as ServiceError);
  } finally {
    forget();
    call.cancel();
  }
}

/** @internal */
export function adminOn(link: Link): Admin {
  const calls = Object.entries(admin).map(([name, method]) => [
    name,
    (partial: object = {}, options: CallOptions = {}) => {
      const request = method.requestType.fromPartial(partial);
      const untyped = method as Method<unknown, unknown>;
      return method.responseStream
        ? stream(link, untyped, request, options)
        : link.call(untyped, request, options);
    },
  ]);
  return Object.fromEntries(calls) as Admin;
}
