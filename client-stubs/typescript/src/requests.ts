// Options to the API's requests.

import { invalid } from "./errors";
import { Message } from "./generated/sidehare/v1/message";
import { ConsumeRequest, PublishRequest } from "./generated/sidehare/v1/messaging";
import * as patterns from "./generated/sidehare/v1/patterns";
import * as topologies from "./generated/sidehare/v1/topology";
import type * as options from "./options";
import {
  asBuffer,
  contentTypeOf,
  encodeBody,
  encodeJson,
  isBinary,
  toDuration,
  toFields,
  toTimestamp,
} from "./values";

/** Types refuse a misspelt option only in TypeScript, and only in a literal. */
export function checker(names: string): (given: object, ...also: string[]) => void {
  const known = new Set(names.split(" "));
  return (given, ...also) => {
    if (typeof given !== "object") throw invalid(`options are an object, with ${names}`);
    for (const name in given) {
      if (!known.has(name) && !also.includes(name)) {
        throw invalid(`there is no option ${JSON.stringify(name)}; try ${names}`);
      }
    }
  };
}

const MESSAGE =
  "type headers contentType contentEncoding messageId correlationId replyTo transient priority " +
  "ttlMs timestamp appId userId";
const HANDLER = "concurrency prefetch signal";
const DECLARABLE = "name type durable autoDelete arguments bindings autoSetup";

export const checkMessage = checker(MESSAGE);
export const checkEnvelope = checker("id headers cloudEvent contentType signal");
export const checkAdmin = checker("transport timeoutMs signal");
const checkPublish = checker(
  `queue exchange routingKey transport bus allowUnroutable delayMs signal ${MESSAGE}`,
);
const checkConsume = checker(
  `${HANDLER} transport bus declare exclusive consumerTag arguments ackTimeoutMs`,
);
const checkListen = checker(`${HANDLER} parse`);
const checkTopology = checker("exchanges queues");
const checkDeclarable = checker(DECLARABLE);
const checkBinding = checker("exchange key arguments");

// We lift gRPC's limit, so the daemon's max_message_size is the only one.
const maxResponseBytes = 2 ** 31 - 1;

function properties(contentType: string, given: options.MessageOptions): Message {
  const message = Message.fromPartial({ ...given, headers: undefined, timestamp: undefined });
  message.contentType ||= contentType;
  message.headers = toFields(given.headers);
  message.ttl = toDuration(given.ttlMs);
  message.timestamp = toTimestamp(given.timestamp);
  return message;
}

export function message(body: unknown, given: options.MessageOptions): Message {
  return { ...properties(contentTypeOf(body), given), body: asBuffer(encodeBody(body)) };
}

/** All but the body. */
export function publish(contentType: string, given: options.PublishOptions): PublishRequest {
  checkPublish(given);
  if (given.queue !== undefined && given.exchange !== undefined) {
    throw invalid("give a queue or an exchange, not both");
  }
  const request = PublishRequest.fromPartial(given);
  request.message = properties(contentType, given);
  request.delay = toDuration(given.delayMs);
  return request;
}

export function consume(queue: string, given: options.ConsumeOptions): ConsumeRequest {
  checkConsume(given);
  return ConsumeRequest.fromPartial({
    ...given,
    queue,
    maxResponseBytes,
    declare: given.declare && topology(given.declare),
    arguments: toFields(given.arguments),
    ackTimeout: toDuration(given.ackTimeoutMs),
  });
}

const KINDS = new Map([
  ["event", patterns.PatternKind.PATTERN_KIND_EVENT],
  ["notification", patterns.PatternKind.PATTERN_KIND_NOTIFICATION],
  ["command", patterns.PatternKind.PATTERN_KIND_COMMAND],
  ["query", patterns.PatternKind.PATTERN_KIND_QUERY],
]);

export function listen(
  kind: options.PatternKind,
  names: string | readonly string[],
  given: options.HandlerOptions,
): patterns.ListenRequest {
  checkListen(given);
  if (!KINDS.has(kind)) throw invalid(`the kind is one of ${[...KINDS.keys()].join(", ")}`);
  return patterns.ListenRequest.fromPartial({
    ...given,
    kind: KINDS.get(kind),
    names: [names].flat(),
    maxResponseBytes,
  });
}

export function envelope(
  name: string,
  data: unknown,
  given: options.EnvelopeOptions,
): patterns.Envelope {
  let format = patterns.EnvelopeFormat.ENVELOPE_FORMAT_UNSPECIFIED;
  if (isBinary(data)) format = patterns.EnvelopeFormat.ENVELOPE_FORMAT_RAW;
  if (given.cloudEvent) format = patterns.EnvelopeFormat.ENVELOPE_FORMAT_CLOUD_EVENT;
  return patterns.Envelope.fromPartial({
    ...given,
    name,
    format,
    data: asBuffer(isBinary(data) ? encodeBody(data) : encodeJson(data ?? null)),
    headers: toFields(given.headers),
  });
}

export function binding(given: options.Binding): topologies.Binding {
  checkBinding(given);
  return topologies.Binding.fromPartial({ ...given, arguments: toFields(given.arguments) });
}

export function topology(given: options.Topology): topologies.Topology {
  checkTopology(given);
  const convert = (own: string) => (each: options.Declarable) => {
    checkDeclarable(each, own);
    return { ...each, arguments: toFields(each.arguments), bindings: each.bindings?.map(binding) };
  };
  return topologies.Topology.fromPartial({
    exchanges: given.exchanges?.map(convert("internal")),
    queues: given.queues?.map(convert("exclusive")),
  });
}
