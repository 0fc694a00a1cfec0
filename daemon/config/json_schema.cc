#include "daemon/config/json_schema.h"

#include <nlohmann/json.hpp>

#include "daemon/config/shape.h"

namespace sidehare {
namespace {

using Json = nlohmann::ordered_json;
using Kind = Shape::Kind;

// What the parser takes for each kind of value, in its usual spellings.
constexpr char kDefinitions[] = R"json({
  "variable": {"type": "string", "pattern": "\\$\\{.+\\}"},
  "text": {"type": ["string", "number", "boolean"]},
  "flag": {"anyOf": [
    {"type": "boolean"},
    {"enum": ["true", "false", "yes", "no", "on", "off"]},
    {"$ref": "#/definitions/variable"}]},
  "quotedNumber": {"anyOf": [
    {"type": "string", "pattern": "^[0-9]+(\\.[0-9]+)?$"},
    {"$ref": "#/definitions/variable"}]},
  "duration": {"anyOf": [
    {"type": "string", "pattern": "^([0-9.]+(ns|us|ms|s|m|h))+$"},
    {"enum": [0, "0"]},
    {"$ref": "#/definitions/variable"}]},
  "size": {"anyOf": [
    {"type": "string", "pattern": "^[0-9.]+ ?(B|[KMG]iB?)?$"},
    {"type": "integer", "minimum": 1},
    {"$ref": "#/definitions/variable"}]},
  "fileMode": {"anyOf": [
    {"type": "string", "pattern": "^(0o?)?[67][0-7][0-7]$"},
    {"type": "integer"},
    {"$ref": "#/definitions/variable"}]}
})json";

Json Reference(const std::string& name) {
  return {{"$ref", "#/definitions/" + name}};
}

// Draft 7 ignores a description beside "$ref", so a lone one is wrapped too.
Json AnyOf(const std::vector<Json>& choices) { return {{"anyOf", choices}}; }

Json Describe(const Shape& shape);

Json DescribeMap(const Shape& shape) {
  Json schema = {{"type", Json::array({"object", "null"})}};
  for (const Shape& key : shape.keys) {
    schema["properties"][key.key] = Describe(key);
    if (key.required) schema["required"].push_back(key.key);
  }
  schema["additionalProperties"] =
      shape.item ? Describe(*shape.item) : Json(false);
  return schema;
}

Json DescribeList(const Shape& shape) {
  const Json item = Describe(*shape.item);
  return AnyOf(
      {{{"type", Json::array({"array", "null"})}, {"items", item}}, item});
}

Json DescribeNumber(const Shape& shape, const char* type) {
  return AnyOf(
      {{{"type", type}, {"minimum", shape.min}, {"maximum", shape.max}},
       Reference("quotedNumber")});
}

Json DescribeValue(const Shape& shape) {
  switch (shape.kind) {
    case Kind::kText:
      return AnyOf({Reference("text")});
    case Kind::kFlag:
      return AnyOf({Reference("flag")});
    case Kind::kDuration:
      return AnyOf({Reference("duration")});
    case Kind::kSize:
      return AnyOf({Reference("size")});
    case Kind::kFileMode:
      return AnyOf({Reference("fileMode")});
    case Kind::kInteger:
      return DescribeNumber(shape, "integer");
    case Kind::kReal:
      return DescribeNumber(shape, "number");
    case Kind::kChoice:
      return AnyOf({{{"enum", shape.choices}}, Reference("variable")});
    case Kind::kArguments:
      return {{"type", Json::array({"object", "null"})}};
    case Kind::kList:
      return DescribeList(shape);
    case Kind::kMap:
      break;
  }
  return DescribeMap(shape);
}

Json Describe(const Shape& shape) {
  Json schema = Json::object();
  if (!shape.description.empty()) schema["description"] = shape.description;
  if (!shape.default_value.empty()) {
    const bool is_text = shape.kind != Kind::kFlag &&
                         shape.kind != Kind::kInteger &&
                         shape.kind != Kind::kReal;
    schema["default"] =
        is_text ? Json(shape.default_value) : Json::parse(shape.default_value);
  }
  schema.update(DescribeValue(shape));
  return schema;
}

}  // namespace

std::string ConfigJsonSchema() {
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", "Sidehare configuration"}};
  schema.update(Describe(ConfigShape()));
  schema["type"] = "object";
  schema["required"].push_back("transports");
  schema["patternProperties"]["^x-"]["description"] = "Holds YAML anchors.";
  schema["definitions"] = Json::parse(kDefinitions);
  return schema.dump(2) + "\n";
}

}  // namespace sidehare
