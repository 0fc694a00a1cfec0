// Every ack of a client, on one stream.

import type { ClientDuplexStream } from "@grpc/grpc-js";

import type { SidehareError } from "./errors";
import { CALL_TIMEOUT_MS, type Link, endOf, messaging } from "./link";
import { atMost } from "./waiting";
import { Writer, fieldSize, varintSize } from "./wire";

const CONSUMER_ID = 1; // Of AckStreamRequest.
const DELIVERY_IDS = 2;

export interface AckSender {
  readonly consumerId: string;
  /** Hears that its acks may have been lost. */
  abandon(error: SidehareError): void;
}

/** The first ack opens the stream, also after a flush or a failure has ended one. */
export class Acks {
  private stream: ClientDuplexStream<Buffer, Buffer> | undefined;
  private senders = new Set<AckSender>();
  private allEnded: Promise<unknown> = Promise.resolve();

  constructor(private readonly link: Link) {}

  send(sender: AckSender, ids: number[]): void {
    if (this.link.closed) return;
    this.stream ??= this.open();
    this.senders.add(sender);
    this.stream.write(encode(sender.consumerId, ids));
  }

  /** Resolves when the daemon has applied all acks so far, which only the stream's end tells. */
  async flush(): Promise<void> {
    this.stream?.end();
    this.stream = undefined;
    await atMost(CALL_TIMEOUT_MS, this.allEnded);
  }

  private open(): ClientDuplexStream<Buffer, Buffer> {
    const stream = this.link.openDuplex(messaging.ackStream.path).resume();
    const senders = (this.senders = new Set());
    const ended = endOf(stream).then((error) => {
      if (stream === this.stream) this.stream = undefined;
      if (error) for (const sender of senders) sender.abandon(error);
    });
    const earlier = this.allEnded;
    this.allEnded = ended.then(() => earlier);
    return stream;
  }
}

function encode(consumerId: string, ids: number[]): Buffer {
  const idBytes = ids.reduce((sum, id) => sum + varintSize(id), 0);
  const nameBytes = Buffer.byteLength(consumerId);
  const writer = new Writer(fieldSize(nameBytes) + fieldSize(idBytes));
  writer.field(CONSUMER_ID, nameBytes);
  writer.raw(consumerId);
  writer.field(DELIVERY_IDS, idBytes);
  for (const id of ids) writer.varint(id);
  return writer.finish();
}
