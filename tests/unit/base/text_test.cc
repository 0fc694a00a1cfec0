#include "daemon/base/text.h"

#include <gtest/gtest.h>

namespace sidehare {
namespace {

TEST(TextTest, QuotedTextCannotEndALineOrSteerATerminal) {
  EXPECT_EQ(Quoted("plain"), R"("plain")");
  EXPECT_EQ(Quoted("a\"b\\c\nd\x1B[0m"), R"("a\"b\\c\nd\u001b[0m")");
  EXPECT_EQ(Quoted("\x7F\u009B\u2028"), R"("\u007f\u009b\u2028")");
  EXPECT_EQ(Quoted("zażółć \xFF"), "\"zażółć \uFFFD\"");
}

TEST(TextTest, ACutNeverSplitsACharacter) {
  EXPECT_EQ(CutUtf8("a🐇", 4), "a");
  EXPECT_EQ(CutUtf8("a🐇", 5), "a🐇");
}

}  // namespace
}  // namespace sidehare
