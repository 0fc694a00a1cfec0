// Our client, used as its README shows.

import { connect } from "../../../../client-stubs/typescript/dist/index.js";
import { address, body, prefetch, queue, serve, window } from "./protocol.mjs";

const client = await connect({ address, maxBufferedMessages: window });

async function publish(count) {
  for (let sent = 0; sent < count; sent++) {
    await (window === 1 ? client.publish(body, { queue }) : client.send(body, { queue }));
  }
  await client.flush();
}

async function consume(count) {
  let received = 0;
  const stop = new AbortController();
  function handle(delivery) {
    received += delivery.body.length;
    if (--count === 0) stop.abort();
  }
  const consumer = await client.consume(queue, handle, { prefetch, signal: stop.signal });
  await consumer.wait();
  return received;
}

await serve({ publish, consume });
await client.close();
