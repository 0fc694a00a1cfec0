// This side of the protocol in tests/bench/load.py.

import { createInterface } from "node:readline";
import { parseArgs } from "node:util";

const { values } = parseArgs({ strict: false });
export const { mode, queue, address, dsn } = values;
export const window = Number(values.window);
export const prefetch = Number(values.prefetch);
export const body = Buffer.alloc(Number(values.size), "x");

/** Each of `runs` takes a count, and resolves to the body bytes that it received. */
export async function serve(runs) {
  console.log("ready");
  for await (const line of createInterface({ input: process.stdin })) {
    const messages = Number(line);
    console.log(JSON.stringify({ messages, bytes: (await runs[mode](messages)) ?? 0 }));
  }
}
