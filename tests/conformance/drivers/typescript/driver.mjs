// Drives the TypeScript client, as tests/conformance/README.md says.

import { createInterface } from "node:readline";

import { SidehareError, connect } from "../../../../client-stubs/typescript/dist/index.js";

const made = new Map(); // Clients and consumers, by the id of their command.
const settlers = new Map(); // By delivery number.
let deliveries = 0;

const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

function native(_, value) {
  if (value?.constructor !== Object) return value;
  if ("base64" in value) return Buffer.from(value.base64, "base64");
  if ("timestamp" in value) return new Date(value.timestamp);
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [camel(name), each]));
}

function plain(name, value) {
  if (Buffer.isBuffer(this[name])) return { base64: this[name].toString("base64") };
  return this[name] instanceof Date ? { timestamp: value.replace(".000", "") } : value;
}

const write = (line) => process.stdout.write(JSON.stringify(line, plain) + "\n");

function split({ bytes, text, json, ...options }) {
  return [bytes === undefined ? (text ?? json) : Buffer.from(bytes, "base64"), options];
}

function pick(source, names) {
  return Object.fromEntries(names.split(" ").map((name) => [name, source[camel(name)]]));
}

function describe(message) {
  return {
    ...pick(message, "content_type message_id correlation_id type headers"),
    bytes: message.body.toString("base64"),
    json: message.contentType === "application/json" ? message.json() : undefined,
    text: message.contentType.startsWith("text/") ? message.text() : undefined,
  };
}

function announce(id, delivery, settler) {
  const event = delivery.envelope
    ? { ...pick(delivery, "name source attempt"), json: delivery.data }
    : { ...describe(delivery), ...pick(delivery, "exchange routing_key redelivered attempt") };
  settlers.set(++deliveries, settler);
  write({ id, event: { ...event, delivery: deliveries } });
}

function apply(delivery, { do: verb, reason, ...rest }) {
  if (verb === "throw") throw new Error(reason);
  return verb === "reply" ? split(rest)[0] : delivery[verb](reason, rest);
}

const handlerFor = (client, id, outcome) => async (delivery) => {
  const coming = new Promise((resolve) => announce(id, delivery, resolve));
  const chosen = outcome ?? (await coming);
  if (chosen.publish) {
    await client.publish(...split(chosen.publish));
    await client.flush();
  }
  return chosen.do === "ack" ? undefined : apply(delivery, chosen);
};

function parseOrder({ sku, quantity }) {
  if (typeof sku !== "string" || !Number.isInteger(quantity)) throw new TypeError("not an order");
  return { sku, quantity };
}

const handling =
  (op) =>
  async (client, { queue = "", outcome, ...options }, id) =>
    void made.set(id, await client[op](queue, handlerFor(client, id, outcome), options));

const commands = {
  connect: async (_, options, id) => void made.set(id, await connect(options)),
  close: (client) => client.close(),
  flush: (client) => client.flush(),
  publish: (client, { message }) => client.publish(...split(message)),
  async publish_each(client, { messages }, id) {
    const receipts = [];
    for (const message of messages) {
      receipts.push(await client.send(...split(message)));
      write({ id, event: "accepted" });
    }
    const confirmed = (messageId) => ({ code: "OK", id: messageId });
    return Promise.all(
      receipts.map((each) => each.result().then(confirmed, ({ code }) => ({ code }))),
    );
  },
  async publish_many(client, { messages }) {
    const outgoing = messages.map(split).map(([body, options]) => ({ body, ...options }));
    const failures = await client.publishMany(outgoing).then(
      () => new Map(),
      (error) => error.failures,
    );
    return messages.map((_, index) => failures.get(index)?.code ?? "OK");
  },
  consume: handling("consume"),
  serve: handling("serve"),
  async listen(client, { kind, names, outcome }, id) {
    made.set(
      id,
      await client.listen(kind, names, handlerFor(client, id, outcome), { parse: parseOrder }),
    );
  },
  async iterate(client, { queue = "", ...options }, id) {
    made.set(id, await client.receive(queue, options));
    void (async () => {
      for await (const each of made.get(id)) announce(id, each, (outcome) => apply(each, outcome));
    })();
  },
  settle: (_, { delivery, outcome }) => settlers.get(delivery)(outcome),
  stop: (_, { consumer }) => made.get(consumer).close(),
  request: async (client, { message, ...limits }) =>
    describe(await client.request(...split({ ...message, ...limits }))),
  emit_event: (client, { name, json }) => client.emitEvent(name, json),
  emit_notification: (client, { name, json }) => client.emitNotification(name, json),
  send_command: (client, { target, name, json }) => client.sendCommand(target, name, json),
  query: (client, { target, name, json }) => client.query(target, name, json),
  declare: (client, { topology }) => client.declare(topology),
  delete_queue: (client, { queue }) => client.deleteQueue(queue, { force: true }),
  get_queue: async (client, request) =>
    Number((await client.admin.getQueue(request)).readyMessages),
};

async function answer({ id, op, client, ...fields }) {
  try {
    write({ id, result: (await commands[op](made.get(client), fields, id)) ?? null });
  } catch (error) {
    const typed = error instanceof SidehareError;
    write({
      id,
      error: { code: typed ? error.code : "UNTYPED", message: typed ? error.message : error.stack },
    });
  }
}

for await (const line of createInterface({ input: process.stdin }))
  void answer(JSON.parse(line, native));
process.exit();
