#include "daemon/middleware/json_schema.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace sidehare {
namespace {

using ::testing::HasSubstr;

// Empty if it passes.
std::string Fault(const std::string& schema, const std::string& body) {
  const auto compiled = JsonSchema::Compile(schema);
  return std::string(compiled.ok() ? (*compiled)->Check(body).message()
                                   : compiled.status().message());
}

TEST(JsonSchemaTest, EachKeywordPassesTheGoodAndIsNamedForTheBad) {
  struct Case {
    std::string rule, schema, good, bad;
  };
  for (
      const Case& c : std::vector<Case>{
          {"type", R"({"type":"integer"})", "1.0", "1.5"},
          {"type", R"({"type":["number","null"]})", "null", R"("1")"},
          {"enum", R"({"enum":[1,{"a":[2]}]})", R"({"a":[2]})", "true"},
          {"const", R"({"const":null})", "null", "0"},
          {"minimum", R"({"minimum":1})", R"("0")", "0.5"},
          {"exclusiveMaximum", R"({"exclusiveMaximum":1})", "0", "1"},
          {"exclusiveMinimum", R"({"minimum":1,"exclusiveMinimum":true})", "2",
           "1"},
          {"multipleOf", R"({"multipleOf":0.01})", "19.99", "19.995"},
          {"multipleOf", R"({"multipleOf":2})", "-4", "9007199254740993"},
          {"maxLength", R"({"maxLength":2})", R"("éé")", R"("\u0000ab")"},
          {"minLength", R"({"minLength":2})", "1", R"("é")"},
          {"pattern", R"({"pattern":"\\u00e9\\\\u0041"})", R"("xé\\u0041")",
           R"("éA")"},
          {"format", R"({"format":"date-time"})",
           R"("2024-02-29T10:00:00.5+01:00")", R"("2024-02-30T10:00:00Z")"},
          {"format", R"({"format":"uuid"})", "{}", R"("1-2")"},
          {"required", R"({"required":["a"]})", "[]", "{}"},
          {"maxProperties", R"({"maxProperties":0})", "[1]", R"({"a":1})"},
          {"additionalProperties",
           R"({"properties":{"a":{}},"patternProperties":{"^x-":{}},"additionalProperties":false})",
           R"({"a":1,"x-b":1})", R"({"b":1})"},
          {"type", R"({"patternProperties":{"^x-":{"type":"null"}}})",
           R"({"a":1})", R"({"x-a":1})"},
          {"propertyNames", R"({"propertyNames":{"maxLength":1}})",
           R"({"a":1})", R"({"ab":1})"},
          {"dependencies", R"({"dependencies":{"a":["b"]}})", R"({"b":1})",
           R"({"a":1})"},
          {"minProperties", R"({"dependentSchemas":{"a":{"minProperties":2}}})",
           "{}", R"({"a":1})"},
          {"additionalItems", R"({"items":[{}],"additionalItems":false})",
           "[1]", "[1,2]"},
          {"const", R"({"prefixItems":[{"const":1}],"items":{"const":2}})",
           "[1,2]", "[1,1]"},
          {"minItems", R"({"minItems":1})", "{}", "[]"},
          {"contains", R"({"contains":{"const":2}})", "[1,2]", "[1]"},
          {"uniqueItems", R"({"uniqueItems":true})", R"([1,"1"])",
           R"([{"a":1,"b":2},{"b":2,"a":1.0}])"},
          {"maximum", R"({"allOf":[{"minimum":1},{"maximum":2}]})", "2", "3"},
          {"anyOf", R"({"anyOf":[{"const":1},{"const":2}]})", "2", "3"},
          {"oneOf", R"({"oneOf":[{"minimum":1},{"minimum":2}]})", "1", "2"},
          {"not", R"({"not":{"const":1}})", "2", "1"},
          {"const",
           R"({"if":{"minimum":5},"then":{"const":6},"else":{"const":1}})", "6",
           "2"},
          {"type",
           R"({"$ref":"#/$defs/a%20b","$defs":{"a b":{"type":"array","items":{"$ref":"#"}}}})",
           "[[]]", "[[1]]"},
          {"minimum", R"({"$ref":"#/$defs/a","minimum":1,"$defs":{"a":{}}})",
           "1", "0"},
          {"maximum",
           R"({"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/a","minimum":1,"a":{"maximum":5}})",
           "0", "6"},
      }) {
    EXPECT_EQ(Fault(c.schema, c.good), "") << c.schema;
    EXPECT_THAT(Fault(c.schema, c.bad), HasSubstr("rule \"" + c.rule + '"'))
        << c.schema;
  }
}

TEST(JsonSchemaTest, NamesThePathAndTheRuleButNotTheValue) {
  const std::string schema = R"({"properties": {"a/b": {"items": {
      "anyOf": [{"properties": {"card": false}}, {}],
      "required": ["card"], "properties": {"card": {"pattern": "^x"}}}}}})";
  EXPECT_EQ(Fault(schema, R"({"a/b": [{"card": "x"}, {"card": "secret"}]})"),
            R"(breaks the schema's rule "pattern" at "/a~1b/1/card")");
  EXPECT_EQ(Fault(schema, R"({"a/b": [{}]})"),
            R"(breaks the schema's rule "required" ("card") at "/a~1b/0")");
}

TEST(JsonSchemaTest, RefusesASchemaThatItCannotHonour) {
  for (const char* schema :
       {R"({"$ref":"other.json"})", R"({"$ref":"https://schemas.invalid/a"})",
        R"({"$ref":"#/nowhere"})", R"({"$ref":"#"})", R"({"$ref":1})",
        R"({"allOf":[{"not":{"$ref":"#"}}]})", R"({"pattern":"(?!a)b"})",
        R"({"patternProperties":{"(":{}}})", R"({"type":"text"})",
        R"({"required":true})", R"({"required":[{}]})", R"({"items":1})",
        R"({"multipleOf":0})", R"({"maxLength":-1})", R"({"enum":1})",
        R"({"unevaluatedProperties":false})", "[]"}) {
    EXPECT_THAT(Fault(schema, "{}"), HasSubstr("has a fault in")) << schema;
  }
}

TEST(JsonSchemaTest, LongStringsAndListsNeitherCrashNorStall) {
  const std::string text = '"' + std::string(2 << 20, '1') + "!\"";
  EXPECT_THAT(Fault(R"({"pattern":"^(1+)+$"})", text), HasSubstr("pattern"));
  EXPECT_THAT(Fault(R"({"format":"date"})", text), HasSubstr("format"));
  EXPECT_EQ(
      Fault(R"({"patternProperties":{"^(1+)+$":false}})", "{" + text + ":1}"),
      "");
  std::string list = "[0";
  for (int i = 1; i < 300'000; ++i) list += "," + std::to_string(i);
  list += "]";
  EXPECT_EQ(Fault(R"({"uniqueItems":true,"items":{"type":"integer"}})", list),
            "");
  EXPECT_THAT(Fault(R"({"items":{"type":"null"}})", list), HasSubstr("\"/0\""));
}

TEST(JsonSchemaTest, NestingAndWorkAreBounded) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  const std::string recursive = R"({"items":{"$ref":"#"}})";
  EXPECT_EQ(Fault(recursive, nested(128)), "");
  EXPECT_THAT(Fault(recursive, nested(129)), HasSubstr("more than 128 deep"));
  EXPECT_THAT(
      Fault(R"({"oneOf":[)" + recursive + "," + recursive + "]}", nested(100)),
      HasSubstr("too long"));
}

}  // namespace
}  // namespace sidehare
