// The channel to the daemon.

import * as grpc from "@grpc/grpc-js";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

import { SidehareError, closedError, fromStatus, hadNoAnswer, invalid } from "./errors";
import { AdminServiceDefinition } from "./generated/sidehare/v1/admin";
import { MessagingServiceDefinition } from "./generated/sidehare/v1/messaging";
import { PatternServiceDefinition } from "./generated/sidehare/v1/patterns";
import type { CallOptions, ConnectOptions, Tls } from "./options";
import { checker } from "./requests";
import { abortable, deferred, onAbort } from "./waiting";
import { type Codec, asIs, encode } from "./wire";

export const RETRY_PAUSE_MS = 50;
/** For calls that the daemon answers at once. */
export const CALL_TIMEOUT_MS = 10_000;
// Enough for a busy daemon, and little enough that a frozen one does not hide the next address.
const PROBE_TIMEOUT_MS = 3000;

export interface Method<Request, Response> {
  path: string;
  requestType: Codec<Request>;
  responseType: Codec<Response>;
}

function withPaths<M extends Record<string, { name: string }>>(service: {
  fullName: string;
  methods: M;
}) {
  const methods = Object.entries(service.methods).map(([key, method]) => [
    key,
    { ...method, path: `/${service.fullName}/${method.name}` },
  ]);
  return Object.fromEntries(methods) as { [K in keyof M]: M[K] & { path: string } };
}

export const admin = withPaths(AdminServiceDefinition);
export const messaging = withPaths(MessagingServiceDefinition);
export const patterns = withPaths(PatternServiceDefinition);

const checkConnect = checker(
  "address tls token connectTimeoutMs publishTimeoutMs maxBufferedMessages maxBufferedBytes " +
    "log signal",
);
const checkTls = checker("caFile certFile keyFile serverName");

function addresses(given = ""): string[] {
  const address = (given || process.env.SIDEHARE_ADDRESS)?.trim();
  // gRPC would take a bare path for a host name.
  if (address) return [/^[./]/.test(address) ? `unix:${address}` : address];
  const folders = [process.env.XDG_RUNTIME_DIR, "/run/sidehare"].filter(Boolean);
  return folders.map((folder) => `unix:${folder}/sidehare.sock`);
}

function readPem(path: string | undefined): Buffer | undefined {
  if (path === undefined) return undefined;
  const pem = readFileSync(path);
  if (!pem.includes("-----BEGIN ")) throw invalid(`${JSON.stringify(path)} is not a PEM file`);
  return pem;
}

function credentials(tls: Tls | undefined): grpc.ChannelCredentials {
  if (!tls) return grpc.credentials.createInsecure();
  checkTls(tls);
  if ((tls.certFile === undefined) !== (tls.keyFile === undefined)) {
    throw invalid("a client certificate and its key go together; give both");
  }
  return grpc.credentials.createSsl(
    readPem(tls.caFile),
    readPem(tls.keyFile),
    readPem(tls.certFile),
  );
}

function logToConsole(text: string, error: unknown): void {
  const detail = error instanceof SidehareError ? JSON.stringify(error.message) : error;
  console.error("sidehare: %s:", text, detail);
}

export class Link {
  readonly client: grpc.Client;
  readonly metadata = new grpc.Metadata();
  readonly connectTimeoutMs: number;
  readonly publishTimeoutMs: number;
  readonly log: (text: string, error: unknown) => void;
  /** Why the daemon is not in use; empty while it is. The publisher keeps it current. */
  problem = "";
  closed = false;
  private readonly calls = new Set<{ cancel(): void }>();

  static async open(options: ConnectOptions): Promise<Link> {
    checkConnect(options);
    const started = performance.now();
    for (;;) {
      let failures = "";
      for (const address of addresses(options.address)) {
        const link = new Link(address, options);
        try {
          await link.probe(options.signal);
          return link;
        } catch (error) {
          link.close();
          if (!(error instanceof SidehareError && hadNoAnswer(error))) throw error;
          failures += `\n  ${JSON.stringify(address)}: ${error.message}`;
        }
      }
      if (performance.now() - started >= (options.connectTimeoutMs ?? 30_000)) {
        const advice = "start it, or give its address, for example in SIDEHARE_ADDRESS";
        throw new SidehareError("UNAVAILABLE", `no daemon answers; ${advice}${failures}`);
      }
      await sleep(RETRY_PAUSE_MS);
    }
  }

  private constructor(address: string, options: ConnectOptions) {
    const token = options.token?.trim();
    if (token) {
      if (/[^ -~]/.test(token)) throw invalid("the token must be one line of printable ASCII");
      this.metadata.set("authorization", `Bearer ${token}`);
    }
    this.connectTimeoutMs = options.connectTimeoutMs ?? 30_000;
    this.publishTimeoutMs = options.publishTimeoutMs ?? 60_000;
    this.log = options.log ?? logToConsole;
    const serverName = options.tls?.serverName;
    this.client = new grpc.Client(address, credentials(options.tls), {
      "grpc.max_receive_message_length": -1,
      // gRPC's own backoff grows to two minutes, which suits no local daemon.
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 500,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.enable_http_proxy": 0,
      "grpc.enable_channelz": 0,
      "grpc.enable_retries": 0,
      "grpc-node.flow_control_window": 4 << 20,
      ...(serverName && { "grpc.ssl_target_name_override": serverName }),
    });
  }

  async probe(signal?: AbortSignal): Promise<void> {
    await this.callOnce(admin.getStatus, {}, { timeoutMs: PROBE_TIMEOUT_MS, signal });
  }

  private async callRaw(path: string, request: Buffer, options: CallOptions): Promise<Buffer> {
    const { signal, timeoutMs } = options;
    if (this.closed) throw closedError();
    signal?.throwIfAborted();
    const answer = deferred<Buffer>();
    const limits = timeoutMs === undefined ? {} : { deadline: Date.now() + timeoutMs };
    const call = this.client.makeUnaryRequest(
      path,
      asIs,
      asIs,
      request,
      this.metadata,
      limits,
      (error, response) =>
        response ? answer.resolve(response) : answer.reject(fromStatus(error!)),
    );
    const forget = onAbort(signal, () => call.cancel());
    this.calls.add(call);
    try {
      return await abortable(answer.promise, signal);
    } finally {
      this.calls.delete(call);
      forget();
    }
  }

  async callOnce<Q, R>(method: Method<Q, R>, request: Q, options: CallOptions): Promise<R> {
    const response = await this.callRaw(method.path, encode(method.requestType, request), options);
    return method.responseType.decode(response);
  }

  /** Waits for a daemon that is away, and calls again if it went away meanwhile. */
  async call<Q, R>(method: Method<Q, R>, request: Q, options: CallOptions): Promise<R> {
    const { signal, timeoutMs } = options;
    const started = performance.now();
    const patience = Math.min(this.connectTimeoutMs, timeoutMs ?? Infinity);
    for (;;) {
      try {
        if (this.problem && !this.closed) {
          throw new SidehareError("UNAVAILABLE", `the daemon is away: ${this.problem}`);
        }
        const left = timeoutMs && started + timeoutMs - performance.now();
        return await this.callOnce(method, request, { signal, timeoutMs: left });
      } catch (error) {
        const away = error instanceof SidehareError && error.code === "UNAVAILABLE";
        if (!away || performance.now() + RETRY_PAUSE_MS >= started + patience) throw error;
      }
      await abortable(sleep(RETRY_PAUSE_MS), signal);
    }
  }

  openStream(path: string, request: Buffer): grpc.ClientReadableStream<Buffer> {
    if (this.closed) throw closedError();
    return this.client.makeServerStreamRequest(path, asIs, asIs, request, this.metadata);
  }

  /** Closing the link cancels it. */
  openDuplex(path: string): grpc.ClientDuplexStream<Buffer, Buffer> {
    const stream = this.client.makeBidiStreamRequest(path, asIs, asIs, this.metadata);
    this.calls.add(stream);
    return stream.on("status", () => this.calls.delete(stream));
  }

  close(): void {
    this.closed = true;
    for (const call of this.calls) call.cancel();
    this.client.close();
  }
}

/** Resolves when the stream ends, to its error if it has one. */
export function endOf(stream: NodeJS.EventEmitter): Promise<SidehareError | undefined> {
  return new Promise((resolve) => {
    // gRPC reports an error before it ends the stream.
    stream.on("error", (error: grpc.ServiceError) => resolve(fromStatus(error)));
    stream.on("end", () => resolve(undefined));
  });
}
