// Tells the daemon what became of deliveries, without making a handler wait.

import { type SidehareError, hadNoAnswer } from "./errors";
import { NackAction, NackRequest, type ReplyRequest } from "./generated/sidehare/v1/messaging";
import { CALL_TIMEOUT_MS, type Link, messaging } from "./link";
import { Writer, fieldSize, varintSize } from "./wire";

// A call costs as much as hundreds of acks in it, so an ack waits this long at most for company.
const ACK_PATIENCE_MS = 5;
const CONSUMER_ID = 1; // Of AckRequest.
const DELIVERY_IDS = 2;

/** The stream that a delivery came on: its id means nothing on any other. */
export class Origin {
  /** How many deliveries the daemon is known to leave with us. Half keep it sending. */
  private window = 0;
  private acksUnderWay = 0;
  private acks: number[] = [];
  private timer: NodeJS.Timeout | undefined;
  private sending = false;
  private flushing = false;
  private readonly calls = new Set<Promise<unknown>>();

  constructor(
    private readonly link: Link,
    private readonly consumerId: string,
    private readonly waiting: { size: number },
  ) {}

  ack(id: number): void {
    const count = this.acks.push(id);
    if (this.sending) return;
    if (2 * count >= this.window || this.flushing) this.sendAcks();
    else this.timer ??= setTimeout(() => this.stopWaiting(), ACK_PATIENCE_MS);
  }

  noteArrivals(): void {
    this.window = Math.max(this.window, this.waiting.size + this.acks.length + this.acksUnderWay);
  }

  nack(id: number, how: Partial<NackRequest>): void {
    const { consumerId } = this;
    const request = NackRequest.fromPartial({ ...how, consumerId, deliveryIds: [id] });
    this.settle(this.link.callOnce(messaging.nack, request, this.limits()), (error) => {
      // A stream queue keeps its messages anyway. Unsettled, it would use up the prefetch.
      if (error.code === "FAILED_PRECONDITION" && !this.link.closed) this.ack(id);
      else if (how.delay && !hadNoAnswer(error)) this.nack(id, { ...how, delay: undefined });
    });
  }

  reply(id: number, result: Pick<ReplyRequest, "message" | "error">): void {
    const request = { ...result, consumerId: this.consumerId, deliveryId: BigInt(id) };
    this.settle(this.link.callOnce(messaging.reply, request, this.limits()), (error) =>
      this.nack(id, { reason: `cannot send the reply: ${error.message}` }),
    );
  }

  /** Ends the deliveries, and then gives back those that no handler will start. */
  stop(unstarted: () => number[]): void {
    const { consumerId, link } = this;
    const stop = async () => {
      await link.callOnce(messaging.stopConsumer, { consumerId }, { timeoutMs: CALL_TIMEOUT_MS });
      const action = NackAction.NACK_ACTION_REQUEUE;
      const request = NackRequest.fromPartial({ consumerId, deliveryIds: unstarted(), action });
      if (request.deliveryIds.length === 0) return;
      await link.callOnce(messaging.nack, request, { timeoutMs: CALL_TIMEOUT_MS });
    };
    // If this fails, the end of the stream does the same.
    this.track(stop().catch(() => undefined));
  }

  async flush(): Promise<void> {
    this.flushing = true;
    if (this.acks.length > 0 && !this.sending) this.sendAcks();
    while (this.calls.size > 0) await Promise.all(this.calls);
  }

  private limits() {
    return { timeoutMs: this.link.publishTimeoutMs };
  }

  /** Deliveries have slowed, or the daemon's limit has shrunk. */
  private stopWaiting(): void {
    this.window = 0;
    this.noteArrivals();
    this.sendAcks();
  }

  private sendAcks(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.sending = true;
    const send = async () => {
      // Whatever else this turn of the event loop acks goes with it.
      await new Promise(setImmediate);
      do {
        this.acksUnderWay = this.acks.length;
        const request = this.encodeAcks(this.acks.splice(0));
        await this.link
          .callRaw(messaging.ack.path, request, { timeoutMs: CALL_TIMEOUT_MS })
          .catch((error) =>
            this.link.log("acks were lost, so their messages will come again", error),
          );
      } while (this.acks.length > 0 && (this.flushing || 2 * this.acks.length >= this.window));
      this.acksUnderWay = 0;
      this.sending = false;
      if (this.acks.length > 0) this.timer = setTimeout(() => this.stopWaiting(), ACK_PATIENCE_MS);
    };
    this.track(send());
  }

  private encodeAcks(ids: number[]): Buffer {
    const idBytes = ids.reduce((sum, id) => sum + varintSize(id), 0);
    const nameBytes = Buffer.byteLength(this.consumerId);
    const writer = new Writer(fieldSize(nameBytes) + fieldSize(idBytes));
    writer.field(CONSUMER_ID, nameBytes);
    writer.raw(this.consumerId);
    writer.field(DELIVERY_IDS, idBytes);
    for (const id of ids) writer.varint(id);
    return writer.finish();
  }

  private settle(call: Promise<unknown>, refused: (error: SidehareError) => void): void {
    this.track(
      call.catch((error: SidehareError) => {
        this.link.log("cannot settle a delivery", error);
        refused(error);
      }),
    );
  }

  private track(call: Promise<unknown>): void {
    const tracked = call.finally(() => this.calls.delete(tracked));
    this.calls.add(tracked);
  }
}
