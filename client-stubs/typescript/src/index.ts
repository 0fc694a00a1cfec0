export type { Admin } from "./admin";
export { Client, connect } from "./client";
export type { Consumer, Receiver } from "./consumers";
export type { Delivery, Incoming, Message } from "./deliveries";
export { type ErrorCode, PublishManyError, SidehareError } from "./errors";
export type * from "./options";
export type { Receipt } from "./publisher";
export { Decimal, type HeaderValue, type Headers } from "./values";
