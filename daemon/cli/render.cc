#include "daemon/cli/render.h"

#include <google/protobuf/util/time_util.h>

#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "daemon/base/text.h"
#include "daemon/cli/io.h"
#include "sidehare/json.h"

namespace sidehare::cli {
namespace {

using google::protobuf::util::TimeUtil;

class Record {
 public:
  // Empty text is left out.
  void AddText(absl::string_view name, absl::string_view text) {
    if (!text.empty()) fields_.push_back({name, std::string(text), true});
  }
  void AddJson(absl::string_view name, std::string json) {
    fields_.push_back({name, std::move(json), false});
  }
  void AddNumber(absl::string_view name, uint64_t number) {
    AddJson(name, absl::StrCat(number));
  }
  void AddFlag(absl::string_view name, bool set) {
    if (set) AddJson(name, "true");
  }
  void AddHeaders(const google::protobuf::Map<std::string, v1::Value>& table) {
    if (!table.empty()) AddJson("headers", client::TableToJson(table).dump());
  }

  void AddBody(const std::string& body) {
    if (IsUtf8(body)) {
      fields_.push_back({"body", body, true});
    } else {
      AddText("body_base64", absl::Base64Escape(body));
    }
  }

  void AddMessage(const v1::Message& message) {
    AddText("message_id", message.message_id());
    AddText("type", message.type());
    AddText("content_type", message.content_type());
    AddText("content_encoding", message.content_encoding());
    AddText("correlation_id", message.correlation_id());
    AddText("reply_to", message.reply_to());
    AddText("app_id", message.app_id());
    AddText("user_id", message.user_id());
    AddFlag("transient", message.transient());
    if (message.priority() != 0) AddNumber("priority", message.priority());
    if (message.has_ttl()) AddText("ttl", TimeUtil::ToString(message.ttl()));
    if (message.has_timestamp()) {
      AddText("timestamp", TimeUtil::ToString(message.timestamp()));
    }
    AddHeaders(message.headers());
    AddBody(message.body());
  }

  std::string AsText() const {
    std::string text;
    for (const Field& field : fields_) {
      // The indent keeps a line of a value from passing for a field.
      absl::StrAppend(&text, field.name, ": ",
                      PrintableLines(field.value, "  "), "\n");
    }
    return text + "\n";
  }

  std::string AsJson() const {
    std::string json;
    for (const Field& field : fields_) {
      absl::StrAppend(&json, json.empty() ? "{\"" : ",\"", field.name,
                      "\":", field.is_text ? Quoted(field.value) : field.value);
    }
    return JsonOnOneLine(json) + "}\n";
  }

 private:
  struct Field {
    absl::string_view name;
    std::string value;
    // Otherwise it is JSON.
    bool is_text;
  };

  std::vector<Field> fields_;
};

template <typename Fill>
std::string RenderWith(Format format, const std::string& body, Fill fill) {
  if (format == Format::kBody) return body + "\n";
  if (format == Format::kPrintableBody) return PrintableLines(body) + "\n";
  Record record;
  fill(record);
  return format == Format::kJson ? record.AsJson() : record.AsText();
}

}  // namespace

std::string JsonOnOneLine(absl::string_view json) {
  // Inside a string these would be escaped, so they are only layout.
  return Printable(absl::StrReplaceAll(json, {{"\n", " "}, {"\r", " "}}));
}

std::string Render(const v1::Message& message, Format format) {
  return RenderWith(format, message.body(),
                    [&](Record& record) { record.AddMessage(message); });
}

std::string Render(const v1::Delivery& delivery, Format format) {
  return RenderWith(format, delivery.message().body(), [&](Record& record) {
    record.AddText("exchange", delivery.exchange());
    record.AddText("routing_key", delivery.routing_key());
    record.AddNumber("attempt", delivery.attempt());
    record.AddFlag("redelivered", delivery.redelivered());
    record.AddMessage(delivery.message());
  });
}

std::string Render(const v1::Incoming& incoming, Format format) {
  const v1::Envelope& envelope = incoming.envelope();
  const bool raw = envelope.format() == v1::ENVELOPE_FORMAT_RAW;
  const std::string data = raw ? envelope.data()
                           : envelope.data().empty()
                               ? "null"
                               : JsonOnOneLine(envelope.data());
  return RenderWith(format, data, [&](Record& record) {
    record.AddText("name", envelope.name());
    record.AddText("id", envelope.id());
    record.AddText("matched", incoming.matched());
    record.AddText("source", incoming.source());
    record.AddNumber("attempt", incoming.attempt());
    record.AddFlag("redelivered", incoming.redelivered());
    record.AddFlag("cloud_event",
                   envelope.format() == v1::ENVELOPE_FORMAT_CLOUD_EVENT);
    record.AddText("content_type", envelope.content_type());
    record.AddHeaders(envelope.headers());
    if (raw) {
      record.AddBody(data);
    } else {
      record.AddJson("data", data);
    }
  });
}

std::string Render(const v1::ListParkedResponse& parked, Format format) {
  return RenderWith(format, parked.message().body(), [&](Record& record) {
    if (parked.has_parked_at()) {
      record.AddText("parked_at", TimeUtil::ToString(parked.parked_at()));
    }
    record.AddText("reason", parked.reason());
    record.AddNumber("attempts", parked.attempts());
    record.AddText("exchange", parked.exchange());
    record.AddText("routing_key", parked.routing_key());
    record.AddNumber("body_size", parked.body_size());
    record.AddMessage(parked.message());
  });
}

std::string Render(const v1::GetQueueResponse& queue, Format format) {
  return RenderWith(format, "", [&](Record& record) {
    record.AddNumber("ready_messages", queue.ready_messages());
    record.AddNumber("consumers", queue.consumers());
  });
}

}  // namespace sidehare::cli
