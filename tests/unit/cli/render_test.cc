#include "daemon/cli/render.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "daemon/cli/status_view.h"
#include "sidehare/message.h"

namespace sidehare::cli {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

TEST(RenderTest, ALineOfABodyCannotPassForAField) {
  EXPECT_EQ(Render(client::BytesMessage("a\n\ntype: b"), Format::kText),
            "body: a\n  \n  type: b\n\n");
}

TEST(RenderTest, ABinaryBodyIsBase64AndAnEmptyOneIsKept) {
  EXPECT_EQ(Render(client::BytesMessage("\xFF"), Format::kJson),
            "{\"body_base64\":\"/w==\"}\n");
  EXPECT_EQ(Render(v1::Message(), Format::kJson), "{\"body\":\"\"}\n");
}

TEST(RenderTest, PatternDataKeepsBigNumbersAndKeyOrderOnOneLine) {
  v1::Incoming incoming;
  incoming.mutable_envelope()->set_data(
      "{\"z\":123456789012345678901234567890,\n\"a\":1.50}");
  EXPECT_THAT(
      Render(incoming, Format::kJson),
      HasSubstr(R"("data":{"z":123456789012345678901234567890, "a":1.50}})"));
}

v1::GetStatusResponse WithPublished(uint64_t total) {
  v1::GetStatusResponse status;
  v1::TransportStatus& transport = *status.add_transports();
  transport.set_name("main");
  transport.set_state(v1::TRANSPORT_STATE_READY);
  transport.set_published(total);
  return status;
}

TEST(StatusViewTest, ARateIsTheGainOverTheTimeBetween) {
  const Earlier earlier = {WithPublished(100), std::chrono::seconds(2)};
  EXPECT_THAT(StatusAsText(WithPublished(125), earlier),
              ContainsRegex("main +ready +12\\.5 "));
}

TEST(StatusViewTest, ATotalThatFellCountsFromZero) {
  const Earlier earlier = {WithPublished(100), std::chrono::seconds(2)};
  EXPECT_THAT(StatusAsJson(WithPublished(8), earlier),
              HasSubstr(R"("per_second":{"published":4.0,)"));
}

}  // namespace
}  // namespace sidehare::cli
