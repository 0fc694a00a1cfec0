#include <unistd.h>

#include <atomic>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "daemon/base/bom.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/io.h"
#include "sidehare/json.h"

namespace sidehare::cli {
namespace {

using Headers = google::protobuf::Map<std::string, v1::Value>;

// Each is NAME=TEXT or NAME:=JSON.
absl::Status ParseHeaders(const std::vector<std::string>& texts,
                          Headers& headers) {
  for (const std::string& text : texts) {
    const size_t equals = text.find('=');
    absl::string_view name = absl::string_view(text).substr(0, equals);
    const bool is_json = absl::ConsumeSuffix(&name, ":");
    if (equals == std::string::npos || name.empty()) {
      return absl::InvalidArgumentError(
          "--header takes NAME=TEXT or NAME:=JSON");
    }
    absl::StatusOr<v1::Value> value = client::ToValue(text.substr(equals + 1));
    if (is_json) {
      const auto json = client::ParseJson(text.substr(equals + 1));
      value = json.ok() ? client::JsonToValue(*json) : json.status();
    }
    if (headers.contains(std::string(name))) {
      value = absl::InvalidArgumentError("given twice");
    }
    if (!value.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "header ", Quoted(name), ": ", value.status().message()));
    }
    headers[std::string(name)] = *std::move(value);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> BodyOf(const Invocation& given) {
  return given.file ? ReadAll(*given.file) : given.body.value_or("");
}

absl::StatusOr<v1::PublishRequest> PublishRequestOf(const Invocation& given) {
  v1::PublishRequest request;
  v1::Message& message = *request.mutable_message() = given.properties;
  ASSIGN_OR_RETURN(*message.mutable_body(), BodyOf(given));
  RETURN_IF_ERROR(ParseHeaders(given.headers, *message.mutable_headers()));
  if (given.ttl) *message.mutable_ttl() = client::ToProto(*given.ttl);
  request.set_transport(given.transport);
  request.set_bus(given.bus);
  if (given.queue) request.set_queue(*given.queue);
  if (given.exchange) request.set_exchange(*given.exchange);
  if (given.key) request.set_routing_key(*given.key);
  if (given.delay) *request.mutable_delay() = client::ToProto(*given.delay);
  if (given.allow_unroutable) request.set_allow_unroutable(true);
  return request;
}

absl::StatusOr<v1::Envelope> EnvelopeOf(const Invocation& given) {
  v1::Envelope envelope = given.envelope;
  ASSIGN_OR_RETURN(const std::string data, BodyOf(given));
  const bool raw = envelope.format() == v1::ENVELOPE_FORMAT_RAW;
  envelope.set_data(raw ? data : std::string(WithoutBom(data)));
  RETURN_IF_ERROR(ParseHeaders(given.headers, *envelope.mutable_headers()));
  return envelope;
}

absl::Status PrintId(const Client::Published& id) {
  return id.ok() ? Print(Printable(*id) + "\n") : id.status();
}

absl::Status PublishLines(Client& client, v1::PublishRequest request) {
  if (!request.message().message_id().empty()) {
    return absl::InvalidArgumentError(
        "--id would give every line the same id; give a BODY or --file with "
        "it");
  }
  if (isatty(STDIN_FILENO) != 0) Note("each line is a message; Ctrl-D ends");
  uint64_t lines = 0;
  std::atomic<uint64_t> failures = 0;
  absl::Status read =
      ReadLines(STDIN_FILENO, [&](uint64_t number, absl::string_view line) {
        ++lines;
        request.mutable_message()->set_body(line.data(), line.size());
        client.PublishAsync(request, [number, &failures](
                                         const Client::Published& result) {
          if (result.ok()) return;
          ++failures;
          Note(absl::StrCat("line ", number, ": ", result.status().ToString()));
        });
      });
  client.Flush();
  RETURN_IF_ERROR(
      Print(absl::StrCat("published ", Messages(lines - failures), "\n")));
  if (failures == 0 || !read.ok()) return read;
  return absl::AbortedError(
      absl::StrCat(failures.load(), " of ", Messages(lines), " failed"));
}

}  // namespace

absl::Status Publish(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(v1::PublishRequest request, PublishRequestOf(given));
  if (!given.body && !given.file)
    return PublishLines(client, std::move(request));
  return PrintId(client.Publish(std::move(request)));
}

absl::Status Request(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(v1::PublishRequest request, PublishRequestOf(given));
  ASSIGN_OR_RETURN(const v1::Message reply,
                   client.Request(std::move(request), given.timeout));
  if (given.format == Format::kJson) return Print(Render(reply, Format::kJson));
  return Print(PrintsToTerminal() ? Render(reply, Format::kPrintableBody)
                                  : reply.body());
}

absl::Status Emit(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(v1::Envelope event, EnvelopeOf(given));
  return PrintId(client.EmitEvent(std::move(event)));
}

absl::Status Notify(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(v1::Envelope notification, EnvelopeOf(given));
  return PrintId(client.EmitNotification(std::move(notification)));
}

absl::Status Command(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(v1::Envelope command, EnvelopeOf(given));
  return PrintId(
      client.SendCommand(given.target, std::move(command), given.delay));
}

absl::Status Query(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(v1::Envelope query, EnvelopeOf(given));
  ASSIGN_OR_RETURN(const std::string reply,
                   client.Query(given.target, std::move(query), given.timeout));
  return Print(reply.empty() ? "" : JsonOnOneLine(reply) + "\n");
}

}  // namespace sidehare::cli
