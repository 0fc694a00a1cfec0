// An application built on the Reactive Commons JavaScript library.
//
//   node peer.mjs DSN APP EVENT_NAME...
//
// It sends what each JSON line of its input asks for, and prints a JSON line for
// each message that it handles and each reply that it gets.
import console from "node:console";
import { createRequire } from "node:module";
import process from "node:process";
import readline from "node:readline";

// Unlike import, require looks in NODE_PATH.
const library = createRequire(import.meta.url)("@reactive-commons/messaging");

const [dsn, appName, ...eventNames] = process.argv.slice(2);

const print = async (line) => console.log(JSON.stringify(line));

const handlers = library.HandlerRegistry.register();
for (const name of eventNames) {
  handlers.listenEvent(name, (event) => print({ event }));
}
handlers.handleCommand("invoice.send", (command) => print({ command }));
handlers.serveQuery("echo", async (query) => query.queryData);

async function send({ eventBus, directGateway }, { kind, target, id, name, data }) {
  if (kind === "event") {
    await eventBus.emit(new library.Event(id, name, data));
  } else if (kind === "command") {
    await directGateway.sendCommand(new library.Command(id, name, data), target);
  } else {
    const query = new library.Query(id, name, data);
    await print({ reply: await directGateway.requestReply(query, target) });
  }
}

async function main() {
  const broker = new library.AmqpBroker(dsn);
  const context = await new library.ReactiveCommons(broker, handlers, { appName }).start();
  // start() returns before the library has connected, but a send waits until
  // all is declared.
  await send(context, { kind: "event", id: "0", name: `${appName}.started` });
  await print({ ready: true });
  for await (const line of readline.createInterface({ input: process.stdin })) {
    send(context, JSON.parse(line));
  }
  process.exit(0);
}

main();
