#include "daemon/patterns/envelope.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "daemon/patterns/discard.h"
#include "daemon/patterns/headers.h"
#include "daemon/patterns/reply.h"

namespace sidehare {
namespace {

using ::testing::HasSubstr;

constexpr v1::PatternKind kEvent = v1::PATTERN_KIND_EVENT;
constexpr v1::PatternKind kCommand = v1::PATTERN_KIND_COMMAND;
constexpr v1::PatternKind kQuery = v1::PATTERN_KIND_QUERY;
constexpr v1::EnvelopeFormat kRaw = v1::ENVELOPE_FORMAT_RAW;

v1::Envelope Make(const std::string& name, const std::string& data,
                  v1::EnvelopeFormat format = {}) {
  v1::Envelope envelope;
  envelope.set_name(name);
  envelope.set_data(data);
  envelope.set_format(format);
  return envelope;
}

v1::Message Body(const std::string& body, const char* content_type = "") {
  v1::Message message;
  message.set_body(body);
  message.set_content_type(content_type);
  return message;
}

std::string Refusal(v1::PatternKind kind, v1::Envelope envelope) {
  const absl::Status status = WriteEnvelope(kind, "app", envelope).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return std::string(status.message());
}

absl::StatusOr<v1::Envelope> Read(v1::PatternKind kind, v1::Message message,
                                  const std::string& routing_key = "key") {
  v1::Incoming incoming;
  absl::Status status =
      ReadEnvelope(kind, routing_key, message, message.body(), incoming);
  if (!status.ok()) return status;
  return incoming.envelope();
}

TEST(EnvelopeTest, DataAndAwkwardNamesSurviveTheRoundTrip) {
  const std::string name = "a\"b\\c\n.ñ";
  const std::string deepest =
      std::string(kMaxJsonDepth, '[') + std::string(kMaxJsonDepth, ']');
  for (const v1::PatternKind kind : {kEvent, kCommand, kQuery}) {
    for (const std::string& data :
         {std::string(R"({"z": 18446744073709551616123, "a":"\u00f1ñ"})"),
          deepest}) {
      v1::Envelope sent = Make(name, data);
      sent.set_id("\",\"x\":\"");
      const v1::Envelope read =
          Read(kind, WriteEnvelope(kind, "app", sent).value(), name).value();
      EXPECT_EQ(read.DebugString(), sent.DebugString());
    }
  }
}

TEST(EnvelopeTest, EmptyDataIsNullAndAnEmptyIdIsGenerated) {
  v1::Envelope sent = Make("a", "");
  const v1::Message message = WriteEnvelope(kEvent, "app", sent).value();
  EXPECT_EQ(sent.id().size(), 36);
  EXPECT_EQ(message.body(),
            R"({"name":"a","eventId":")" + sent.id() + R"(","data":null})");
}

TEST(EnvelopeTest, WhatNoReceiverCouldReadIsRefused) {
  EXPECT_THAT(Refusal(kEvent, Make("a", R"(1,"name":"b")")),
              HasSubstr(R"(event "a": `data` is not valid JSON)"));
  EXPECT_THAT(Refusal(kQuery, Make(" ", "1")), HasSubstr("`name` is empty"));
  EXPECT_THAT(Refusal(kCommand, Make(std::string(256, 'a'), "1")),
              HasSubstr("255"));
  EXPECT_THAT(Refusal(kCommand, Make("", "a;b", kRaw)), HasSubstr("JSON"));
  EXPECT_THAT(Refusal(kCommand, Make("a", "{}", kRaw)), HasSubstr("named by"));

  v1::Envelope envelope = Make("a", "1");
  (*envelope.mutable_headers())["x-death"].set_int_value(1);
  EXPECT_THAT(Refusal(kEvent, envelope), HasSubstr("x-death"));
  envelope.set_id(" ");
  EXPECT_THAT(Refusal(kEvent, envelope), HasSubstr("`id` is blank"));
  envelope.set_content_type("text/csv");
  EXPECT_THAT(Refusal(kEvent, envelope), HasSubstr("`content_type`"));
}

TEST(EnvelopeTest, CloudEventsThatJavaCannotReadAreRefused) {
  const auto refusal = [](const std::string& name, const std::string& more) {
    return Refusal(
        kEvent,
        Make(name,
             R"({"specversion":"1.0","id":"1","source":"s","type":"t")" + more +
                 "}",
             v1::ENVELOPE_FORMAT_CLOUD_EVENT));
  };
  EXPECT_THAT(refusal("other", ""), HasSubstr("`name` differs"));
  EXPECT_THAT(refusal("", R"(,"source":1)"), HasSubstr("\"source\""));
  EXPECT_THAT(refusal("", R"(,"specversion":"2")"), HasSubstr("\"1.0\""));
  EXPECT_THAT(refusal("", R"(,"n":2147483648)"), HasSubstr("32-bit"));
  EXPECT_THAT(refusal("", R"(,"Tenant":"a")"), HasSubstr("lower-case"));
  EXPECT_THAT(refusal("", R"(,"data":1,"data_base64":"")"),
              HasSubstr("keep one"));
}

TEST(EnvelopeTest, CommandsAndQueriesAreNamedInTheSpecifiedOrder) {
  const auto name = [](v1::PatternKind kind, const char* body) {
    return Read(kind, Body(body)).value().name();
  };
  EXPECT_EQ(name(kCommand, R"({"type":"t","name":"n","commandId":7})"), "n");
  EXPECT_EQ(name(kCommand, R"({"type":"t","name":"n"})"), "t");
  EXPECT_EQ(name(kCommand, R"({"name":"n"})"), "n");
  EXPECT_EQ(name(kCommand, "[1]"), "");
  EXPECT_EQ(name(kQuery, R"({"type":"t","resource":"r"})"), "r");
  EXPECT_EQ(name(kQuery, R"({"type":"t"})"), "t");
  v1::Message query = Body(R"({"resource":"r"})");
  SetTextHeader(query, kQueryNameHeader, "h");
  EXPECT_EQ(Read(kQuery, query).value().name(), "h");
}

TEST(EnvelopeTest, AnEventThatIsNoEnvelopeIsRawUnlessItFalselyClaimsJson) {
  EXPECT_EQ(Read(kEvent, Body(R"({"name":"Ada"})", kJsonContentType))->format(),
            kRaw);
  EXPECT_EQ(Read(kEvent, Body("\xff"))->data(), "\xff");
  EXPECT_EQ(Read(kEvent, Body(R"({"name":"other","eventId":12})"))->id(), "12");
  EXPECT_FALSE(Read(kEvent, Body("{", "Application/JSON; charset=utf-8")).ok());
  EXPECT_FALSE(Read(kEvent, Body("", kCloudEventContentType)).ok());
  EXPECT_FALSE(Read(kCommand, Body(R"({"commandId":"1","name":2})")).ok());
  EXPECT_FALSE(Read(kQuery, Body("{}")).ok());
}

TEST(DiscardEventTest, NoneForANameThatOutgrowsARoutingKey) {
  const auto has_event = [](size_t length) {
    v1::Envelope event = Make(std::string(length, 'a'), "1");
    return MakeDiscardEvent("app", "key",
                            WriteEnvelope(kEvent, "app", event).value())
        .has_value();
  };
  EXPECT_TRUE(has_event(251));
  EXPECT_FALSE(has_event(252));
}

TEST(DiscardEventTest, BytesThatAreNotTextStillGiveValidJson) {
  const DiscardEvent event =
      MakeDiscardEvent("app", "key", Body("\"\xff\n")).value_or(DiscardEvent());
  EXPECT_EQ(Read(kEvent, event.message).value().data(), "\"\\\"\uFFFD\\n\"");
}

TEST(ReplyTest, OddRepliesAreReadAsTheirSendersMeanThem) {
  v1::Message reply = Body("plain text");
  EXPECT_TRUE(absl::IsDataLoss(ReadReply(reply).status()));
  SetTextHeader(reply, kEmptyReplyHeader, "1");
  EXPECT_EQ(ReadReply(reply).value(), "");
  reply.set_body("0");
  EXPECT_EQ(ReadReply(reply).value(), "0");
  reply.set_body("plain text");
  SetTextHeader(reply, kErrorReplyHeader, "true");
  EXPECT_EQ(ReadReply(reply).status(), absl::UnknownError("plain text"));
}

TEST(ReplyTest, AResultMustBeJson) {
  EXPECT_TRUE(absl::IsInvalidArgument(
      WriteReply("app", {"to", "1"}, Body("plain text")).status()));
}

}  // namespace
}  // namespace sidehare
