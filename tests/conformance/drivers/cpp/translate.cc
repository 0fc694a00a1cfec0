#include "tests/conformance/drivers/cpp/translate.h"

#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/time_util.h>

#include <stdexcept>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "sidehare/json.h"
#include "sidehare/patterns.h"

namespace sidehare::conformance {
namespace {

std::string ReadBase64(const Json& text) {
  std::string bytes;
  absl::Base64Unescape(text.get<std::string>(), &bytes);
  return bytes;
}

void ReadTable(const Json& table,
               google::protobuf::Map<std::string, v1::Value>& fields) {
  for (const auto& entry : table.items()) {
    const Json& from = entry.value();
    v1::Value& value = fields[entry.key()];
    if (from.contains("base64")) {
      value.set_bytes_value(ReadBase64(from["base64"]));
    } else if (from.contains("timestamp")) {
      google::protobuf::util::TimeUtil::FromString(
          from["timestamp"].get<std::string>(),
          value.mutable_timestamp_value());
    } else {
      value = client::JsonToValue(from).value();
    }
  }
}

}  // namespace

std::optional<client::Duration> ReadMs(const Json& object, const char* name) {
  if (!object.contains(name)) return std::nullopt;
  return client::Duration(object[name].get<int64_t>());
}

client::Options ReadOptions(const Json& command) {
  client::Options options;
  options.address = command.value("address", "");
  options.token = command.value("token", "");
  if (command.contains("tls")) {
    const Json& tls = command["tls"];
    options.tls = {.ca_file = tls.value("ca_file", ""),
                   .cert_file = tls.value("cert_file", ""),
                   .key_file = tls.value("key_file", ""),
                   .server_name = tls.value("server_name", "")};
  }
  options.connect_timeout =
      ReadMs(command, "connect_timeout_ms").value_or(options.connect_timeout);
  options.publish_timeout =
      ReadMs(command, "publish_timeout_ms").value_or(options.publish_timeout);
  options.max_buffered_messages =
      command.value("max_buffered_messages", options.max_buffered_messages);
  return options;
}

v1::Message ReadBody(const Json& object) {
  if (object.contains("text")) return client::TextMessage(object["text"]);
  if (object.contains("json")) return client::JsonMessage(object["json"]);
  return client::BytesMessage(ReadBase64(object.at("bytes")));
}

v1::PublishRequest ReadPublish(const Json& message) {
  v1::PublishRequest request =
      client::OfType(message.value("type", ""), ReadBody(message));
  if (message.contains("queue")) request.set_queue(message.value("queue", ""));
  if (message.contains("exchange")) {
    request.set_exchange(message.value("exchange", ""));
  }
  if (message.contains("routing_key")) {
    request.set_routing_key(message.value("routing_key", ""));
  }
  if (message.contains("allow_unroutable")) {
    request.set_allow_unroutable(message["allow_unroutable"]);
  }
  if (const auto delay = ReadMs(message, "delay_ms")) {
    *request.mutable_delay() = client::ToProto(*delay);
  }
  v1::Message& properties = *request.mutable_message();
  properties.set_message_id(message.value("message_id", ""));
  properties.set_correlation_id(message.value("correlation_id", ""));
  properties.set_priority(message.value("priority", 0U));
  if (const auto ttl = ReadMs(message, "ttl_ms")) {
    *properties.mutable_ttl() = client::ToProto(*ttl);
  }
  ReadTable(message.value("headers", Json::object()),
            *properties.mutable_headers());
  return request;
}

v1::Topology ReadTopology(const Json& topology) {
  v1::Topology read;
  if (!google::protobuf::util::JsonStringToMessage(topology.dump(), &read)
           .ok()) {
    throw std::invalid_argument("not a topology");
  }
  return read;
}

v1::ConsumeRequest ReadConsume(const Json& command) {
  v1::ConsumeRequest request = client::FromQueue(command.value("queue", ""));
  request.set_concurrency(command.value("concurrency", 0U));
  request.set_prefetch(command.value("prefetch", 0U));
  if (command.contains("declare")) {
    *request.mutable_declare() = ReadTopology(command["declare"]);
  }
  if (const auto timeout = ReadMs(command, "ack_timeout_ms")) {
    *request.mutable_ack_timeout() = client::ToProto(*timeout);
  }
  ReadTable(command.value("arguments", Json::object()),
            *request.mutable_arguments());
  return request;
}

v1::ListenRequest ReadListen(const Json& command) {
  v1::PatternKind kind = v1::PATTERN_KIND_UNSPECIFIED;
  v1::PatternKind_Parse(
      "PATTERN_KIND_" + absl::AsciiStrToUpper(command.value("kind", "")),
      &kind);
  return client::Names(kind, command.at("names"));
}

client::Outcome ReadOutcome(const Json& outcome) {
  using client::Outcome;
  const std::string verb = outcome.at("do");
  const std::string reason = outcome.value("reason", "");
  if (verb == "ack") return Outcome::Ack();
  if (verb == "retry") {
    return Outcome::Retry(reason, ReadMs(outcome, "delay_ms"));
  }
  if (verb == "park") return Outcome::Park(reason);
  if (verb == "requeue") return Outcome::Requeue();
  if (verb == "discard") return Outcome::Discard();
  if (verb == "reply") return Outcome::Reply(ReadBody(outcome));
  throw std::runtime_error(reason);
}

Json Describe(const v1::Message& message) {
  Json fields = {{"bytes", absl::Base64Escape(message.body())},
                 {"content_type", message.content_type()},
                 {"message_id", message.message_id()},
                 {"correlation_id", message.correlation_id()},
                 {"type", message.type()},
                 {"headers", client::TableToJson(message.headers())}};
  if (message.content_type() == "application/json") {
    fields["json"] = client::ParseJson(message.body()).value();
  } else if (message.content_type().starts_with("text/")) {
    fields["text"] = message.body();
  }
  return fields;
}

Json Describe(const v1::Delivery& delivery) {
  Json fields = Describe(delivery.message());
  fields["exchange"] = delivery.exchange();
  fields["routing_key"] = delivery.routing_key();
  fields["redelivered"] = delivery.redelivered();
  fields["attempt"] = delivery.attempt();
  return fields;
}

}  // namespace sidehare::conformance
