#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "tests/unit/config/helpers.h"

namespace sidehare {
namespace {

std::string Name(const std::string& value) {
  return Parsed(WithTop("namespace: " + value)).name_space;
}

TEST(SyntaxTest, AllErrorsComeAtOnceInTheOrderOfTheFile) {
  const std::vector<std::string> lines =
      absl::StrSplit(Errors(R"(default_bus: nope
transports:
  amqp:
    options:
      prefech: 5
      ack_timeout: 30
      auto_setup: true
      auto_setup: false
    dsn: ${SIDEHARE_UNSET_A}${SIDEHARE_UNSET_B}
)"),
                     '\n');
  EXPECT_THAT(
      lines,
      ElementsAre(
          "config/t.yaml:1: default_bus: there is no bus \"nope\"; remove it",
          "config/t.yaml:5: transports.amqp.options.prefech: unknown key; did "
          "you mean \"prefetch\"?",
          "config/t.yaml:6: transports.amqp.options.ack_timeout: \"30\" has no "
          "unit; write a duration such as \"30s\"",
          "config/t.yaml:8: transports.amqp.options.auto_setup: duplicate key, "
          "first on line 7; keep one of them",
          HasSubstr(":9: transports.amqp.dsn: the environment does not set "
                    "SIDEHARE_UNSET_A, SIDEHARE_UNSET_B;")));
}

TEST(SyntaxTest, FilesAsPeopleSaveThemGiveTheSameResult) {
  const std::string clean =
      "transports:\n  amqp:\n    dsn: amqp://h\n    options:\n      prefetch: "
      "7\n      auto_setup: false\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) utf16 += {c, '\0'};
  for (const std::string& text :
       {clean, "\xef\xbb\xbf" + clean, utf16, "---\n" + clean + "---\n",
        clean + "server:\nlog: {}\nrouting: ~\nreactive_commons:\n",
        absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(clean, {{"\n", "\r"}}),
        absl::StrReplaceAll(clean, {{"7", "'7'"}, {"false", "False"}}),
        absl::StrReplaceAll(clean, {{"false", "off"}})}) {
    const TransportConfig transport = Transport(text);
    EXPECT_EQ(transport.defaults.prefetch, 7) << text;
    EXPECT_FALSE(transport.auto_setup) << text;
    EXPECT_EQ(transport.connection.addresses.at(0).host, "h") << text;
  }
}

TEST(SyntaxTest, KeysThatLookLikeOtherTypesAreNames) {
  EXPECT_THAT(
      Transport(WithOptions("queues: {on: , 123: , 1.50: , 'null': }")).queues,
      ElementsAre(testing::Key("1.50"), testing::Key("123"),
                  testing::Key("null"), testing::Key("on")));
}

TEST(SyntaxTest, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  const QueueSettings settings =
      Transport(
          "x-a: &a {prefetch: 1, ack_timeout: 1s}\nx-b: &b {ack_timeout: 2s, "
          "retry_strategy: {max_retries: 9}}\n" +
          WithOptions("queues: {q: {prefetch: 3, <<: [*a, *b]}}"))
          .SettingsFor("q");
  EXPECT_EQ(settings.prefetch, 3);
  EXPECT_EQ(settings.ack_timeout, std::chrono::seconds(1));
  EXPECT_EQ(settings.retry.max_retries, 9);
}

TEST(SyntaxTest, VariablesAreReplacedOnceAndNeverReadAsYaml) {
  const ScopedVariable set("SET", "a: ${SET} #");
  const ScopedVariable empty("EMPTY", "");
  const ScopedVariable unset("UNSET", nullptr);
  EXPECT_EQ(Name("x${SET}y"), "xa: ${SET} #y");
  EXPECT_EQ(Name("x${EMPTY}"), "x");
  EXPECT_EQ(Name("${EMPTY:-a}${UNSET:-b}"), "ab");
  EXPECT_EQ(Name("${UNSET:-${UNSET:-c}d}e"), "cde");
  EXPECT_EQ(Name("${SET:-${UNSET}}e"), "a: ${SET} #e");
  EXPECT_EQ(Name("$${SET}$x}$"), "${SET}$x}$");
  EXPECT_TRUE(Transport(WithOptions("queues: {'q${UNSET:-1}': }"))
                  .queues.contains("q1"));
}

TEST(SyntaxTest, NoBreakSpaceInQuotesOrBetweenWordsIsText) {
  const auto queues =
      Transport(WithOptions("queues: {'\u00a0a': , a\u00a0b: }")).queues;
  EXPECT_TRUE(queues.contains("\u00a0a") && queues.contains("a\u00a0b"));
}

TEST(SyntaxTest, MistakesGetAMessageThatNamesTheCause) {
  ExpectOneErrorEach({
      {"", ":1: transports: at least one is needed"},
      {"transports:\n\tamqp:\n\t\tdsn: amqp://h\n", "not tabs"},
      {WithTop("---\nlog: {}"), ":3: a second YAML document"},
      {",", "stray"},
      {"```yaml\n" + WithTop("```"), "Markdown fence"},
      {"transports:\u00a0\n  amqp:\n    dsn: amqp://h\n", "no-break spaces"},
      {WithTop("log:\n\u00a0\u00a0level: info"), ":3: replace the file's no-b"},
      {WithTop("log:\u00a0{}"), "no-break spaces"},
      {WithTop("namespace: a\u00a0"), "no-break spaces"},
      {WithTop("namespace: a\u00a0# b"), "no-break spaces"},
      {WithTop("x-keys: [a,\u00a0b]"), "no-break spaces"},
      {WithTop("x-keys:\n  -\u00a0a"), "no-break spaces"},
      {WithTop(R"(namespace: "\ud83d\udc07")"), "write the character itself"},
      {"// a\n{\n  \"transports\": {\n    \"a\": {}}}", "comment with #"},
      {WithTop("log: debug"), ":2: log: is a single value"},
      {WithTop("log: [a]"), "is a list"},
      {WithTop("namespace:"), "has no value"},
      {WithTop("namespace: [a]"), "write a single value"},
      {WithTop("namespace: !env NS"), "YAML tag"},
      {WithTop("namespace: ${NS"), "no variable"},
      {WithTop("namespace: ${NS:-a"), "no variable"},
      {WithTop("namespace: caf\xe9"), "not UTF-8"},
      {WithTop("namespace: “a”"), "typographic quote"},
      {WithTop("common: &c {}"), "must start with x-"},
      {WithTop("log: {<<: 1}"), "only maps can be merged"},
      {WithTop("log: {level: loud}"), "debug, info, warn, error"},
      {WithTop("routing: {~: amqp}"), "put it in quotes"},
      {WithTop("routing:\n  *.created: amqp"), "starts with * in quotes"},
      {WithTop("routing: {a: amqp, '${UNSET_:-a}': amqp}"), "repeats line 2"},
      {WithTop("\"a\\nb\": 1"), R"("a\nb": unknown key)"},
      {WithOptions("prefetch: ${N}"), "${NAME} in quotes"},
      {WithOptions("prefetch: 65536"), "from 1 to 65535"},
      {WithOptions("auto_setup: maybe"), "neither true nor false"},
      {WithOptions("ack_timeout: 2 hours"), "not a duration"},
      {WithOptions("ack_timeout: -1s"), "out of range"},
      {WithOptions("reconnect: {multiplier: nan}"), "a number from 1"},
      {WithTop("server: {max_buffered: 16MB}"), "not a size"},
  });
}

TEST(SyntaxTest, FilesPastALimitAreRefused) {
  std::string aliases = "x-0: &a0 [a, a, a, a, a, a, a, a]\n";
  std::string chain = "x-0: &a0 []\n";
  for (int i = 1; i < 40; ++i) {
    const std::string before = absl::StrCat("*a", i - 1);
    absl::StrAppend(&aliases, "x-", i, ": &a", i, " [", before, ", ", before,
                    "]\n");
    absl::StrAppend(&chain, "x-", i, ": &a", i, " [", before, "]\n");
  }
  ExpectOneErrorEach({
      {WithTop("#" + std::string(4 << 20, 'x')), "larger than 4MiB"},
      {"x-a: " + std::string(10000, '['), "nested more than 32"},
      {"x-a: " + std::string(3 << 20, '['), "longer than 512KiB"},
      {WithTop("#" + std::string(1 << 20, 'x') + "\nlog: {}"),
       "longer than 512KiB"},
      {chain, "nested more than 32"},
      {aliases, "more than 32MiB"},
      {"x-a: &a [*a]", "inside what it refers to"},
  });
}

TEST(SyntaxTest, TenThousandQueuesAreWithinTheLimits) {
  std::string text =
      "transports:\n amqp:\n  dsn: amqp://h\n  options:\n   queues:\n";
  for (int i = 0; i < 10000; ++i) {
    absl::StrAppend(
        &text, "    q", i,
        ": {type: quorum, bindings: [{exchange: events, key: k}]}\n");
  }
  EXPECT_EQ(Transport(text).topology.queues_size(), 10000);
}

TEST(SyntaxTest, VariablesCannotGrowTheFileWithoutLimit) {
  const ScopedVariable big("BIG", std::string(100000, 'x').c_str());
  std::string value;
  for (int i = 0; i < 400; ++i) value += "${BIG}";
  EXPECT_THAT(Errors(WithTop("namespace: " + value)),
              HasSubstr("variables add more than 32MiB"));
}

TEST(SyntaxTest, ErrorsPastTwoHundredAreCounted) {
  std::string keys;
  for (int i = 0; i < 250; ++i) absl::StrAppend(&keys, "k", i, ": 1\n");
  EXPECT_THAT(Errors(WithTop(keys)), testing::EndsWith(": 50 more errors"));
}

TEST(SyntaxTest, UnreadableOrEndlessFileIsNamed) {
  EXPECT_THAT(LoadConfig("absent.yaml").status().ToString(),
              HasSubstr("absent.yaml: cannot read the configuration: No such"));
  EXPECT_THAT(LoadConfig("config").status().ToString(),
              HasSubstr("Is a directory"));
  EXPECT_THAT(LoadConfig("/dev/zero").status().ToString(),
              HasSubstr("larger than 4MiB"));
}

}  // namespace
}  // namespace sidehare
