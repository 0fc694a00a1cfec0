// Tells the daemon what became of deliveries, without making a handler wait.

import type { Acks } from "./acks";
import { type SidehareError, hadNoAnswer } from "./errors";
import { NackAction, NackRequest, type ReplyRequest } from "./generated/sidehare/v1/messaging";
import { CALL_TIMEOUT_MS, type Link, messaging } from "./link";

// A request costs as much as a hundred acks in it, so an ack waits this long at most for company.
const ACK_PATIENCE_MS = 5;

/** The stream that a delivery came on: its id means nothing on any other. */
export class Origin {
  ended = false;
  /** How many deliveries the daemon is known to leave with us. */
  private window = 0;
  private acks: number[] = [];
  private readonly timer = setTimeout(() => this.stopWaiting(), ACK_PATIENCE_MS).unref();
  private timed = false;
  private deciding = false;
  private readonly calls = new Set<Promise<unknown>>();

  constructor(
    private readonly link: Link,
    private readonly ackStream: Acks,
    readonly consumerId: string,
    private readonly stream: { cancel(): void },
    private readonly waiting: { size: number },
  ) {}

  ack(id: number): void {
    this.acks.push(id);
    if (this.deciding) return;
    this.deciding = true;
    // After every handler that can finish without the event loop.
    process.nextTick(this.decide);
  }

  noteArrivals(): void {
    this.window = Math.max(this.window, this.waiting.size + this.acks.length);
  }

  /** Keeps an outcome that was lost from using up the prefetch. */
  abandon(error: SidehareError): void {
    if (this.ended) return;
    this.link.log("cannot settle deliveries, so their messages will come again", error);
    this.stream.cancel();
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
    this.sendAcks();
    while (this.calls.size > 0) await Promise.all(this.calls);
    this.sendAcks(); // A refused nack becomes an ack.
    await this.ackStream.flush();
  }

  private readonly decide = () => {
    this.deciding = false;
    if (4 * this.acks.length >= this.window) {
      this.sendAcks();
    } else if (!this.timed) {
      this.timed = true;
      this.timer.refresh();
    }
  };

  private limits() {
    return { timeoutMs: this.link.publishTimeoutMs };
  }

  /** Deliveries have slowed, or the daemon's limit has shrunk. */
  private stopWaiting(): void {
    if (!this.timed) return;
    this.window = 0;
    this.noteArrivals();
    this.sendAcks();
  }

  private sendAcks(): void {
    this.timed = false;
    if (this.acks.length > 0 && !this.ended) this.ackStream.send(this, this.acks);
    this.acks = [];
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
