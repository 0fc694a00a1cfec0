import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterEach, beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Decimal, connect } from "../dist/index.js";

const BINARY = process.env.SIDEHARE_BINARY ?? "build/release/sidehare";
const CONFIG = `
transports:
  main:
    dsn: in-memory://
    retry_strategy: {max_retries: 0}
    options: {queues: {jobs: {}}}
reactive_commons: {app_name: shop}
`;
const JOBS = { queue: "jobs" };

let folder, address, daemon, client, logged;

function startDaemon() {
  const env = { SIDEHARE_ADDRESS: address };
  daemon = spawn(BINARY, ["run", "-c", `${folder}/sidehare.yaml`], { env, stdio: "ignore" });
}

async function killDaemon() {
  daemon.kill("SIGKILL");
  await once(daemon, "exit");
}

beforeEach(async () => {
  folder = mkdtempSync(`${tmpdir()}/sidehare-`);
  address = `unix:${folder}/sidehare.sock`;
  writeFileSync(`${folder}/sidehare.yaml`, CONFIG);
  startDaemon();
  logged = [];
  client = await connect({ address, maxBufferedMessages: 100, log: (text) => logged.push(text) });
});

afterEach(async () => {
  try {
    await client.close();
  } finally {
    await killDaemon();
    rmSync(folder, { recursive: true });
  }
});

async function take(count) {
  const taken = [];
  for await (const delivery of await client.receive("jobs")) {
    delivery.ack();
    if (taken.push(delivery) === count) break;
  }
  return taken;
}

async function counters() {
  return (await client.admin.getStatus()).transports.find(({ name }) => name === "main");
}

async function until(condition) {
  const deadline = performance.now() + 30_000;
  while (!(await condition())) {
    assert(performance.now() < deadline, `waited for ${condition}`);
    await sleep(5);
  }
}

test("JavaScript's own values make the round trip", async () => {
  const headers = { price: new Decimal(1250n, 2), large: 2n ** 63n - 1n, ["__proto__"]: "text" };
  const timestamp = new Date("2030-01-02");
  const view = new DataView(Uint8Array.of(1, 2, 3).buffer, 1);

  await client.publish(view, { ...JOBS, headers, timestamp });

  const [got] = await take(1);
  assert.deepEqual([[...got.body], got.headers, got.timestamp], [[2, 3], headers, timestamp]);
});

test("bodies and ids are right at every length of their encoding", async () => {
  const lengths = [...Array(300).keys(), 16_383, 16_384, 2 ** 21 - 1, 2 ** 21];
  const bodies = lengths.map((length) => "é".repeat(length / 2) + "x".repeat(length % 2));

  const ids = await Promise.all(bodies.map((body) => client.publish(body, JOBS)));

  const got = await take(bodies.length);
  assert(got.every((each, at) => each.text() === bodies[at] && each.messageId === ids[at]));
  assert.equal(new Set(ids).size, ids.length);
  assert.equal((await counters()).acked, BigInt(ids.length));
});

test("options that change between publishes are not mixed up", async () => {
  const options = { ...JOBS, headers: { n: 0 } };
  await client.send("", options);
  options.headers.n++;
  await client.send("", options);
  await client.send("", { ...JOBS, type: "typed" });
  await client.send("", JOBS);

  const seen = (await take(4)).map((each) => each.headers.n ?? each.type);
  assert.deepEqual(seen, [0, 1, "typed", ""]);
});

test("bad input is refused, and harms nothing", async () => {
  const loop = {};
  loop.self = loop;
  for (const [body, options, message] of [
    [undefined, {}, /JSON/],
    [Promise.resolve(), {}, /promise/],
    [loop, {}, /JSON/],
    ["", { headers: loop }, /nested/],
    ["", { headers: new Map([["a", 1]]) }, /plain object/],
    ["", { routing_key: "a" }, /no option "routing_key".*routingKey/],
    ["", { exchange: "too" }, /not both/],
    ["", { priority: -1 }, /bad value/],
    ["", { ttlMs: NaN }, /milliseconds/],
    ["", { timestamp: new Date(NaN) }, /Date/],
  ]) {
    const expected = { code: "INVALID_ARGUMENT", message };
    await assert.rejects(client.send(body, { ...JOBS, ...options }), expected);
  }

  await client.publish("next", JOBS);
  assert.equal((await take(1))[0].text(), "next");
});

test("a failed send is logged, and reported once by flush", async () => {
  await client.send("", { exchange: "absent" });
  await assert.rejects(client.flush(), { code: "NOT_FOUND" });
  assert.match(logged[0], /not published/);

  const receipt = await client.send("", { exchange: "absent" });
  await assert.rejects(receipt.result(), { code: "NOT_FOUND" });
  await client.flush();
});

test("a signal ends a connect, a request, a publish's wait and an iteration", async () => {
  const soon = () => AbortSignal.timeout(20);
  const timedOut = { name: "TimeoutError" };
  for await (const delivery of await client.receive("jobs", { signal: AbortSignal.timeout(500) })) {
    assert.fail(delivery.text());
  }
  await assert.rejects(connect({ address: `${address}.absent`, signal: soon() }), timedOut);
  await assert.rejects(client.request("", { ...JOBS, signal: soon() }), timedOut);

  await killDaemon();
  await assert.rejects(client.publish("kept", { ...JOBS, signal: soon() }), timedOut);
  startDaemon();

  assert.equal((await take(1))[0].text(), "kept");
});

test("handlers that never yield still leave the event loop its turns", async () => {
  await client.publishMany(Array(20).fill({ body: "" }), JOBS);
  let handled = 0;
  let handledByNextTurn;
  const handle = () => {
    void sleep(0).then(() => (handledByNextTurn ??= handled));
    for (const end = performance.now() + 6; performance.now() < end;);
    handled++;
  };

  await client.consume("jobs", handle, { prefetch: 20 });

  await until(() => handled === 20);
  assert(handledByNextTurn < 20);
});

test("anything thrown becomes a reason, which the admin stream shows", async () => {
  await client.consume("jobs", () => Promise.reject(Object.assign(Object.create(null), { n: 7 })));
  await client.publish("", JOBS);

  await until(async () => (await counters()).parked === 1n);

  const reasons = [];
  for await (const parked of client.admin.listParked(JOBS)) reasons.push(parked.reason);
  assert.match(reasons.join(), /n: 7/);
});

test("what was unbound or deleted stays so after a restart", async () => {
  const names = ["kept", "unbound", "deleted"];
  const bindings = names.map((exchange) => ({ exchange, key: "k" }));
  const exchanges = names.map((name) => ({ name }));
  await client.declare({ exchanges, queues: [{ name: "q", bindings }] });
  await client.unbind({ queue: "q" }, bindings[1]);
  await client.deleteExchange("deleted", { force: true });

  await killDaemon();
  startDaemon();

  const messages = names.map((exchange) => ({ body: "", exchange }));
  const { failures } = await client.publishMany(messages, { routingKey: "k" }).catch((e) => e);
  const codes = Object.fromEntries([...failures].map(([index, { code }]) => [index, code]));
  assert.deepEqual(codes, { 1: "FAILED_PRECONDITION", 2: "NOT_FOUND" });
});

test("raw data and CloudEvents reach a listener", async () => {
  const seen = [];
  await client.listen("event", "made", ({ data }) => seen.push(data));
  const event = { specversion: "1.0", id: "1", source: "test", type: "made", data: 7 };

  await client.emitEvent("made", Buffer.of(255), { contentType: "image/png" });
  assert.equal(await client.emitEvent("made", event, { cloudEvent: true }), "1");

  await until(() => seen.length === 2);
  assert.deepEqual(seen, [Buffer.of(255), event]);
});
