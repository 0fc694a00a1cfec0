import { Acks } from "./acks";
import { type Admin, adminOn } from "./admin";
import { Consumer, type Handling, Receiver, handlingMessages, handlingPattern } from "./consumers";
import { Declarations } from "./declarations";
import { type Delivery, type Incoming, type Message, Reply, type Settleable } from "./deliveries";
import { PublishManyError, SidehareError, closedError, invalid } from "./errors";
import { ListenRequest } from "./generated/sidehare/v1/patterns";
import { Inbox, type Source } from "./inbox";
import { Lanes } from "./lanes";
import { Link, type Method, messaging, patterns } from "./link";
import type * as options from "./options";
import { BatchReceipt, Publisher, type Receipt } from "./publisher";
import * as requests from "./requests";
import { StreamPosition } from "./stream-position";
import { asBuffer, contentTypeOf, decodeJson, encodeBody, toDuration } from "./values";
import { abortable, onAbort } from "./waiting";
import { encode } from "./wire";

/** Waits up to `connectTimeoutMs` for the daemon, but not for its broker. */
export async function connect(given: options.ConnectOptions = {}): Promise<Client> {
  return new Client(await Link.open(given), given);
}

/**
 * Outlives restarts of the daemon, and keeps the process alive until it is closed. A body is bytes,
 * a string, or any other value, which goes as JSON.
 */
export class Client implements AsyncDisposable {
  /** What it declares is not repeated after a restart of the daemon; `declare` does that. */
  readonly admin: Admin;
  private readonly link: Link;
  private readonly acks: Acks;
  private readonly declarations: Declarations;
  private readonly lanes: Lanes;
  private readonly consumers = new Map<Inbox, { close(): Promise<void> }>();
  private closing: Promise<void> | undefined;

  /** @internal */
  constructor(link: Link, given: options.ConnectOptions) {
    this.link = link;
    this.acks = new Acks(link);
    this.admin = adminOn(link);
    this.declarations = new Declarations(link);
    this.lanes = new Lanes(() => new Publisher(link, given, () => this.declarations.restore()));
  }

  /** Stops every consumer, waits for running handlers, and then does as `flush`. */
  close(): Promise<void> {
    return (this.closing ??= Promise.all([...this.consumers.values()].map((each) => each.close()))
      .then(() => this.lanes.close())
      .finally(() => this.link.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** Resolves to the message id once the broker has confirmed. */
  async publish(body: unknown, given: options.PublishOptions = {}): Promise<string> {
    const receipt = await this.lanes.current().put(body, given, true);
    return await abortable(receipt.result(), given.signal);
  }

  /** Publishes without waiting for the confirm. Resolves at once, unless the buffer is full. */
  async send(body: unknown, given: options.PublishOptions = {}): Promise<Receipt> {
    return this.lanes.current().put(body, given, false);
  }

  /** Resolves to the ids, or rejects with PublishManyError. `shared` has options for all. */
  async publishMany(
    messages: Iterable<options.Outgoing>,
    shared: options.PublishOptions = {},
  ): Promise<string[]> {
    const outcomes: (BatchReceipt | SidehareError)[] = [];
    for (const { body, ...own } of messages) {
      try {
        outcomes.push(await this.lanes.current().put(body, { ...shared, ...own }, true));
      } catch (error) {
        if (!(error instanceof SidehareError)) throw error;
        outcomes.push(error);
      }
    }
    const failures = new Map<number, SidehareError>();
    for (const [index, each] of outcomes.entries()) {
      const taken = each instanceof BatchReceipt;
      if (taken && each.batch.writer) await abortable(each.batch.done.promise, shared.signal);
      const failure = taken ? each.batch.failures?.get(each.index) : each;
      if (failure) failures.set(index, failure);
    }
    const ids = outcomes.map((each) => (each instanceof BatchReceipt ? each.messageId : ""));
    if (failures.size > 0) throw new PublishManyError(failures, ids);
    return ids;
  }

  /** Waits for every publish so far. Rejects with the first failure that nobody has seen. */
  flush({ signal }: options.Abortable = {}): Promise<void> {
    return this.lanes.flush(signal);
  }

  /**
   * Runs `concurrency` handlers at once: by default one, in the queue's order. Returning acks,
   * unless the handler has settled the delivery. An exception is logged and retried.
   */
  async consume(
    queue: string,
    handler: (delivery: Delivery) => unknown,
    given: options.ConsumeOptions = {},
  ): Promise<Consumer> {
    const source = queueSource(queue, withConcurrency(handler, given));
    return await this.handle(source, given, handlingMessages(handler, false));
  }

  async receive(queue: string, given: options.ConsumeOptions = {}): Promise<Receiver> {
    return await this.open(
      queueSource(queue, given),
      given,
      (inbox, ended) => new Receiver(inbox, ended),
    );
  }

  /** Waits for the reply, by default for the daemon's `reply_timeout`. */
  async request(body: unknown, given: options.RequestOptions = {}): Promise<Message> {
    const { timeoutMs, ...rest } = given;
    const publish = requests.publish(contentTypeOf(body), rest);
    publish.message!.body = asBuffer(encodeBody(body));
    publish.message!.messageId ||= this.newId();
    const limits = { timeoutMs, signal: given.signal };
    return new Reply((await this.link.call(messaging.request, { publish }, limits)).reply!);
  }

  /** As `consume`, but the handler's result or exception goes to the caller of `request`. */
  async serve(
    queue: string,
    handler: (request: Delivery) => unknown,
    given: options.ConsumeOptions = {},
  ): Promise<Consumer> {
    const source = queueSource(queue, withConcurrency(handler, given));
    return await this.handle(source, given, handlingMessages(handler, true));
  }

  /** To one instance of every application that listens. Resolves to the id. */
  async emitEvent(
    name: string,
    data?: unknown,
    given: options.EnvelopeOptions = {},
  ): Promise<string> {
    return await this.emit(patterns.emitEvent, { event: this.envelope(name, data, given) }, given);
  }

  /** To every instance that listens now. Resolves to the id. */
  async emitNotification(
    name: string,
    data?: unknown,
    given: options.EnvelopeOptions = {},
  ): Promise<string> {
    const notification = this.envelope(name, data, given);
    return await this.emit(patterns.emitNotification, { notification }, given);
  }

  /** To one instance of the application `target`. Resolves to the id. */
  async sendCommand(
    target: string,
    name: string,
    data?: unknown,
    { delayMs, ...given }: options.CommandOptions = {},
  ): Promise<string> {
    const command = this.envelope(name, data, given);
    return await this.emit(
      patterns.sendCommand,
      { target, command, delay: toDuration(delayMs) },
      given,
    );
  }

  /** Asks the application `target`. */
  async query<T = unknown>(
    target: string,
    name: string,
    data?: unknown,
    given: options.QueryOptions<T> = {},
  ): Promise<T> {
    requests.checkEnvelope(given, "parse", "timeoutMs");
    const query = requests.envelope(name, data, given);
    const answer = decodeJson(
      (await this.link.call(patterns.query, { target, query }, given)).data,
    );
    return given.parse ? given.parse(answer) : (answer as T);
  }

  /** As `consume`, or as `serve` for queries. Data that `parse` refuses is parked. */
  async listen<T = unknown>(
    kind: options.PatternKind,
    names: string | readonly string[],
    handler: (incoming: Incoming<T>) => unknown,
    given: options.ListenOptions<T> = {},
  ): Promise<Consumer> {
    const request = requests.listen(kind, names, withConcurrency(handler, given));
    const source = { path: patterns.listen.path, request: encode(ListenRequest, request) };
    const how = handlingPattern(this.link, handler, given.parse, kind === "query");
    return await this.handle(source, given, how);
  }

  /** Declares now and after each restart of the daemon. Resolves to the queues' names. */
  async declare(topology: options.Topology, given: options.AdminOptions = {}): Promise<string[]> {
    requests.checkAdmin(given);
    const request = { transport: given.transport ?? "", topology: requests.topology(topology) };
    return await this.declarations.declare(request, given);
  }

  async unbind(
    from: { queue: string } | { exchange: string },
    binding: options.Binding,
    given: options.AdminOptions = {},
  ): Promise<void> {
    requests.checkAdmin(given);
    const request = {
      ...from,
      transport: given.transport ?? "",
      binding: requests.binding(binding),
    };
    await this.declarations.unbind(request, given);
  }

  async deleteExchange(exchange: string, given: options.DeleteOptions = {}): Promise<void> {
    await this.declarations.deleteExchange({ exchange, ...deletion(given) }, given);
  }

  /** Resolves to how many messages it held. */
  async deleteQueue(queue: string, given: options.DeleteOptions = {}): Promise<number> {
    return await this.declarations.deleteQueue({ queue, ...deletion(given) }, given);
  }

  private newId(): string {
    return this.lanes.main.ids.text(this.lanes.main.ids.take());
  }

  private envelope(name: string, data: unknown, given: options.EnvelopeOptions) {
    requests.checkEnvelope(given);
    const envelope = requests.envelope(name, data, given);
    // Made here so that a resend keeps it. A CloudEvent has its own.
    if (!given.cloudEvent) envelope.id ||= this.newId();
    return envelope;
  }

  private async emit<Q>(
    method: Method<Q, { id: string }>,
    request: Q,
    { signal }: options.Abortable,
  ) {
    const limits = { signal, timeoutMs: this.link.publishTimeoutMs };
    return (await this.link.call(method, request, limits)).id;
  }

  private handle<D extends Settleable>(
    source: Source,
    given: options.HandlerOptions,
    how: Handling<D>,
  ) {
    const count = given.concurrency || 1;
    return this.open(source, given, (inbox, ended) => Consumer.start(inbox, count, how, ended));
  }

  private async open<T extends { close(): Promise<void> }>(
    source: Source,
    { signal }: options.Abortable,
    make: (inbox: Inbox, ended: () => void) => T,
  ): Promise<T> {
    signal?.throwIfAborted();
    if (this.closing) throw closedError();
    const inbox = new Inbox(this.link, this.acks, source);
    const forget = onAbort(signal, () => inbox.stop());
    const ended = () => {
      forget();
      this.consumers.delete(inbox);
    };
    this.consumers.set(inbox, inbox);
    try {
      await inbox.open();
      signal?.throwIfAborted();
      if (this.closing) throw closedError();
    } catch (error) {
      await inbox.close();
      ended();
      throw error;
    }
    const reading = make(inbox, ended);
    this.consumers.set(inbox, reading);
    return reading;
  }
}

function queueSource(queue: string, given: options.ConsumeOptions): Source {
  const request = new StreamPosition(requests.consume(queue, given));
  return { path: messaging.consume.path, request };
}

function withConcurrency<T extends options.HandlerOptions>(handler: unknown, given: T): T {
  if (typeof handler !== "function") throw invalid("the handler must be a function");
  return { ...given, concurrency: given.concurrency || 1 };
}

function deletion(given: options.DeleteOptions) {
  requests.checkAdmin(given, "force");
  return { transport: given.transport ?? "", force: given.force ?? false };
}
