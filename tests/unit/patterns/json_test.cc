#include "daemon/patterns/json.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

namespace sidehare {
namespace {

using ::testing::HasSubstr;

TEST(JsonViewTest, AcceptsEveryValidValueWhateverItsSize) {
  for (const std::string& text : std::vector<std::string>{
           "0", "-0", "-0.0e-0", "1E+999", "123456789012345678901234567890",
           std::string(5000, '9'), "true", "false", "null", R"("")", "[]", "{}",
           R"("\ud800 \u0000 \" \\ \/ \b\f\n\r\t ñ 🐇")", R"({"":{"":[[]]}})",
           R"({ "a" : [ 1 , "x" ] , "a" : null })"}) {
    const absl::StatusOr<JsonView> view = JsonView::Parse(text);
    ASSERT_TRUE(view.ok()) << text << view.status();
    EXPECT_EQ(view->text(), text);
  }
}

TEST(JsonViewTest, RefusesWhatIsNotJsonWithoutQuotingIt) {
  for (const char* text :
       {"",           " ",         "01",          "1.",          ".5",
        "+1",         "1e",        "-",           "NaN",         "secret",
        "nul",        "truee",     "1 2",         "1,2",         "1],[2",
        "1]",         "]",         "[1,]",        "[,1]",        "[1",
        "[[1]",       "[1}",       "{",           "{]",          "{a:1}",
        "{'a':1}",    R"({"a"})",  R"({"a":})",   R"({"a":1,})", R"("a":1)",
        R"("\x")",    R"("\u12")", R"({"\q":1})", "\"\n\"",      "\"\xff\"",
        R"("secret)", "{} x",      "\v1",         "[1 2]",       R"({"a":1)"}) {
    const absl::Status status = JsonView::Parse(text).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << text;
    EXPECT_THAT(std::string(status.message()), Not(HasSubstr("secret")));
  }
}

TEST(JsonViewTest, AgreesWithAnotherParserOnDamagedDocuments) {
  const std::string whole = R"({"a":[1,-2.5,true,{"b":null}], "c":"x\ny"})";
  const std::string alphabet = "{}[]\":, \\01.-tn\n";
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable
  int valid = 0;
  for (int round = 0; round < 30000; ++round) {
    std::string text = whole;
    for (int edits = 1 + (round % 3); edits > 0 && !text.empty(); --edits) {
      const size_t at = random() % text.size();
      const size_t removed = random() % (round % 7 == 0 ? 30 : 2);
      const size_t added = random() % 2;
      text.replace(at, removed, added, alphabet[random() % alphabet.size()]);
    }
    const bool expected = nlohmann::json::accept(text);
    valid += expected ? 1 : 0;
    ASSERT_EQ(JsonView::Parse(text).ok(), expected) << text;
  }
  EXPECT_GT(valid, 1000);
}

TEST(JsonViewTest, NestingIsBounded) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(JsonView::Parse(nested(kMaxJsonDepth)).ok());
  for (const size_t depth : {kMaxJsonDepth + 1, 1'000'000}) {
    EXPECT_THAT(JsonView::Parse(nested(depth)).status().ToString(),
                HasSubstr("more than 512 deep"));
  }
}

TEST(JsonViewTest, MembersKeepTheirBytes) {
  const JsonView view =
      JsonView::Parse(
          "\xEF\xBB\xBF { \"z\" : { \"b\":1.0 , \"a\":[ ] } ,\r\n"
          R"("n\u0061me":"a\"\u00f1", "twice":1, "twice": 2e0 })"
          "\n")
          .value();
  EXPECT_EQ(view.Find("z"), R"({ "b":1.0 , "a":[ ] })");
  EXPECT_EQ(view.FindString("name"), "a\"ñ");
  EXPECT_EQ(view.Find("twice"), "2e0");
  EXPECT_EQ(view.FindString("twice"), std::nullopt);
  EXPECT_FALSE(view.Has("b"));
}

}  // namespace
}  // namespace sidehare
