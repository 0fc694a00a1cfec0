// The .proto files describe each field that has a namesake there.

import type { Headers } from "./values";

export interface Abortable {
  signal?: AbortSignal;
}

/** Paths of PEM files. With no `caFile`, Node's default roots are trusted. */
export interface Tls {
  caFile?: string;
  certFile?: string;
  keyFile?: string;
  serverName?: string;
}

export interface ConnectOptions extends Abortable {
  /**
   * "unix:PATH" or "HOST:PORT". By default $SIDEHARE_ADDRESS, or else the first socket that
   * answers in $XDG_RUNTIME_DIR and /run/sidehare.
   */
  address?: string;
  tls?: Tls;
  token?: string;
  /** How long calls wait for a daemon that is starting. Default: 30 s. */
  connectTimeoutMs?: number;
  /** How long a publish waits for its outcome, across restarts of the daemon. Default: 60 s. */
  publishTimeoutMs?: number;
  /** Publishes wait while this many are unconfirmed. Default: 10,000. */
  maxBufferedMessages?: number;
  /** Default: 32 MiB. */
  maxBufferedBytes?: number;
  /** Hears of failed handlers and lost streams. Default: standard error. */
  log?: (text: string, error: unknown) => void;
}

export interface MessageOptions {
  type?: string;
  headers?: Headers;
  contentType?: string;
  contentEncoding?: string;
  messageId?: string;
  correlationId?: string;
  replyTo?: string;
  transient?: boolean;
  priority?: number;
  ttlMs?: number;
  timestamp?: Date;
  appId?: string;
  userId?: string;
}

/** `signal` ends the wait. A message that the client has taken is still sent. */
export interface PublishOptions extends MessageOptions, Abortable {
  queue?: string;
  exchange?: string;
  routingKey?: string;
  transport?: string;
  bus?: string;
  allowUnroutable?: boolean;
  delayMs?: number;
}

export interface Outgoing extends Omit<PublishOptions, "signal"> {
  body: unknown;
}

export interface CallOptions extends Abortable {
  timeoutMs?: number;
}

export interface RequestOptions extends PublishOptions, CallOptions {}

/** `signal` stops the consumer. */
export interface HandlerOptions extends Abortable {
  concurrency?: number;
  prefetch?: number;
}

export interface ConsumeOptions extends HandlerOptions {
  transport?: string;
  bus?: string;
  declare?: Topology;
  exclusive?: boolean;
  consumerTag?: string;
  arguments?: Headers;
  ackTimeoutMs?: number;
}

export type PatternKind = "event" | "notification" | "command" | "query";

export interface Parsing<T> {
  /** Checks a JSON value, and throws if it is not a T. A schema library's `parse` fits. */
  parse?: (json: unknown) => T;
}

export interface ListenOptions<T> extends HandlerOptions, Parsing<T> {}

export interface EnvelopeOptions extends Abortable {
  id?: string;
  headers?: Headers;
  /** The data is a whole CloudEvent. */
  cloudEvent?: boolean;
  /** For data that is bytes, which go as they are. */
  contentType?: string;
}

export interface CommandOptions extends EnvelopeOptions {
  delayMs?: number;
}

export interface QueryOptions<T> extends EnvelopeOptions, CallOptions, Parsing<T> {}

export interface Binding {
  exchange: string;
  key?: string;
  arguments?: Headers;
}

export interface Declarable {
  type?: string;
  durable?: boolean;
  autoDelete?: boolean;
  arguments?: Headers;
  bindings?: Binding[];
  autoSetup?: boolean;
}

export interface Exchange extends Declarable {
  name: string;
  internal?: boolean;
}

export interface Queue extends Declarable {
  name?: string;
  exclusive?: boolean;
}

export interface Topology {
  exchanges?: Exchange[];
  queues?: Queue[];
}

export interface AdminOptions extends CallOptions {
  transport?: string;
}

export interface DeleteOptions extends AdminOptions {
  force?: boolean;
}
