#include "daemon/transport/amqp/frames.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "daemon/transport/amqp/methods.h"

namespace sidehare::amqp {
namespace {

using std::string_literals::operator""s;

struct Recorder : FrameReader::Handler {
  absl::Status OnMethod(uint16_t channel, amqp_method_number_t id,
                        absl::string_view arguments) override {
    absl::StrAppend(&seen, "[method ", channel, " ", id, " ", arguments, "]");
    return absl::OkStatus();
  }
  absl::Status OnHeader(uint16_t channel, uint64_t body_size,
                        absl::string_view properties) override {
    absl::StrAppend(&seen, "[header ", channel, " ", body_size, " ", properties,
                    "]");
    return absl::OkStatus();
  }
  absl::Status OnBody(uint16_t /*channel*/, absl::string_view part) override {
    absl::StrAppend(&seen, part);
    return absl::OkStatus();
  }

  std::string seen;
};

TEST(FramesTest, ReadsMayEndAtAnyByte) {
  std::string bytes;
  AppendMethod(7, CancelConsumer("t"), bytes);
  AppendHeartbeat(bytes);
  AppendContent(7, {"pp", "a body of several frames"}, 16, bytes);
  AppendContent(8, {"qq", ""}, 16, bytes);
  const std::string expected =
      absl::StrCat("[method 7 ", AMQP_BASIC_CANCEL_METHOD, " \1t\0]"s,
                   "[header 7 24 pp]a body of several frames[header 8 0 qq]");

  for (size_t step = 1; step <= bytes.size(); ++step) {
    FrameReader reader;
    Recorder recorder;
    for (size_t at = 0; at < bytes.size(); at += step) {
      ASSERT_TRUE(reader.Feed(bytes.substr(at, step), recorder).ok());
    }
    ASSERT_EQ(recorder.seen, expected) << "reads of " << step;
  }
}

TEST(FramesTest, AHeaderLargerThanTheAgreedFrameIsRead) {
  const Content content = {std::string(2 * kMaxFrameBytes, 'h'), ""};
  ASSERT_FALSE(PropertiesFit(content, kMaxFrameBytes));
  std::string bytes;
  AppendContent(1, content, kMaxFrameBytes, bytes);
  Recorder recorder;
  ASSERT_TRUE(FrameReader().Feed(bytes, recorder).ok());
  EXPECT_EQ(recorder.seen, "[header 1 0 " + content.properties + "]");
}

TEST(FramesTest, MalformedFramesAreRefusedBeforeTheirPayloadIsUsed) {
  for (const std::string& bytes : {
           "HTTP/1.1 400"s,
           "\1\0\1\0\0\0\3abc\xCE"s,               // no room for a method id
           "\2\0\1\0\0\0\x0D"s + "0123456789abc",  // nor for property flags
           "\1\0\1\xFF\xFF\xFF\xFF"s,              // 4 GiB
           "\x08\0\0\0\0\0\0X"s,                   // no end marker
       }) {
    Recorder recorder;
    EXPECT_FALSE(FrameReader().Feed(bytes, recorder).ok());
    EXPECT_EQ(recorder.seen, "");
  }
}

}  // namespace
}  // namespace sidehare::amqp
