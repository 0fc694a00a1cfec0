// amqplib at its fastest: callbacks for pipelined confirms, and cumulative acks.

import amqplib from "amqplib";
import { randomUUID } from "node:crypto";

import { body, dsn, prefetch, queue, serve, window } from "./protocol.mjs";

const connection = await amqplib.connect(dsn, { noDelay: true });
const channel = await connection.createConfirmChannel();
channel.on("return", () => {
  throw new Error("a message was returned");
});
await channel.prefetch(prefetch);
const prefix = randomUUID().slice(0, 24);

function publish(count) {
  return new Promise((resolve, reject) => {
    let sent = 0;
    let confirmed = 0;
    function send() {
      const messageId = prefix + String(++sent).padStart(12, "0");
      channel.sendToQueue(queue, body, { persistent: true, mandatory: true, messageId }, onConfirm);
    }
    function onConfirm(error) {
      if (error) reject(error);
      else if (++confirmed === count) resolve();
      else if (sent < count) send();
    }
    while (sent < Math.min(count, window)) send();
  });
}

async function consume(count) {
  const group = Math.max(1, Math.floor(prefetch / 4));
  let received = 0;
  let subscribed;
  await new Promise((resolve) => {
    subscribed = channel.consume(queue, (message) => {
      received += message.content.length;
      if (--count % group === 0) channel.ack(message, true);
      if (count === 0) resolve();
    });
  });
  await channel.cancel((await subscribed).consumerTag);
  return received;
}

await serve({ publish, consume });
await connection.close();
