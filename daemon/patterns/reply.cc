#include "daemon/patterns/reply.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/model/topology.h"
#include "daemon/patterns/envelope.h"
#include "daemon/patterns/headers.h"

namespace sidehare {
namespace {

v1::Message Addressed(v1::Message reply, const std::string& app_name,
                      const ReplyAddress& address) {
  reply.set_transient(true);
  SetTextHeader(reply, kCorrelationHeader, address.correlation_id);
  StampSender(reply, app_name);
  return reply;
}

std::string ErrorText(const v1::Message& reply) {
  const absl::StatusOr<JsonView> body = ParseBody(reply.body());
  const std::string text =
      body.ok() ? body->FindString("errorMessage").value_or(reply.body())
                : reply.body();
  return ToUtf8(CutUtf8(text, kMaxQueryErrorBytes));
}

}  // namespace

bool ReplyAddress::UnderstandsErrors() const {
  return absl::StrContains(reply_id, ".replies.");
}

void SetReplyAddress(v1::Message& query, const ReplyAddress& address) {
  SetTextHeader(query, kReplyIdHeader, address.reply_id);
  SetTextHeader(query, kCorrelationHeader, address.correlation_id);
}

void SetQueryTimeout(v1::Message& query, Duration timeout) {
  // Any other type can put a Java consumer in a crash loop.
  (*query.mutable_headers())[kTimeoutHeader].set_int32_value(
      static_cast<int32_t>(std::clamp<int64_t>(
          CeilMillis(timeout), 1, std::numeric_limits<int32_t>::max())));
}

absl::StatusOr<ReplyAddress> ReadReplyAddress(const v1::Message& query) {
  const std::string* reply_id = FindTextHeader(query, kReplyIdHeader);
  const std::string* correlation_id = FindTextHeader(query, kCorrelationHeader);
  if (reply_id == nullptr || correlation_id == nullptr ||
      !ValidateName(kReplyIdHeader, *reply_id).ok()) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the query cannot be answered: it needs the text headers ",
        kReplyIdHeader, ", of at most 255 bytes, and ", kCorrelationHeader));
  }
  return ReplyAddress{*reply_id, *correlation_id};
}

absl::StatusOr<v1::Message> WriteReply(const std::string& app_name,
                                       const ReplyAddress& address,
                                       v1::Message result) {
  if (result.body().empty()) {
    SetJsonBody(result, "null");
    SetTextHeader(result, kEmptyReplyHeader, "true");
    return Addressed(std::move(result), app_name, address);
  }
  const absl::StatusOr<JsonView> body = ParseBody(result.body());
  if (!body.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the reply's body ", body.status().message()));
  }
  SetJsonBody(result, std::string(body->text()),
              IsCloudEvent(result) ? kCloudEventContentType : kJsonContentType);
  return Addressed(std::move(result), app_name, address);
}

v1::Message WriteErrorReply(const std::string& app_name,
                            const ReplyAddress& address,
                            absl::string_view error) {
  v1::Message reply;
  SetJsonBody(reply, absl::StrCat(R"({"errorMessage":)", Quoted(error), "}"));
  SetTextHeader(reply, kErrorReplyHeader, "true");
  return Addressed(std::move(reply), app_name, address);
}

absl::StatusOr<std::string> ReadReply(v1::Message reply) {
  if (const std::string* error = FindTextHeader(reply, kErrorReplyHeader);
      error != nullptr && *error == "true") {
    return absl::UnknownError(ErrorText(reply));
  }
  if (reply.headers().contains(kEmptyReplyHeader)) {
    // The JavaScript library also marks these results as empty.
    const std::string& body = reply.body();
    return body == "0" || body == "false" || body == R"("")" ? body : "";
  }
  if (const absl::StatusOr<JsonView> body = ParseBody(reply.body());
      !body.ok()) {
    return absl::DataLossError(
        absl::StrCat("the reply ", body.status().message()));
  }
  return std::move(*reply.mutable_body());
}

}  // namespace sidehare
