#include "daemon/middleware/json_schema.h"

#include <uriparser/Uri.h>

#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/match.h"
#include "daemon/base/status_macros.h"
#include "daemon/middleware/json_text.h"
#include "daemon/middleware/schema_assertions.h"
#include "daemon/middleware/schema_walk.h"

namespace sidehare {
namespace {

using Json = nlohmann::json;
using schema::Node;
using schema::Walk;
using Nodes = std::vector<const Node*>;

constexpr const char* kUnsupported[] = {
    "$dynamicRef", "$recursiveRef",    "maxContains",
    "minContains", "unevaluatedItems", "unevaluatedProperties"};
// Alternatives within alternatives can take time exponential in the nesting.
constexpr int64_t kBaseSteps = 1'000'000;
constexpr int64_t kStepsPerByte = 32;

// Null if `source` lacks it.
const Json* Find(const Json& source, const char* keyword) {
  const auto found = source.find(keyword);
  return found == source.end() ? nullptr : &*found;
}

std::string DecodePercents(std::string text) {
  text.resize(uriUnescapeInPlaceA(text.data()) - text.data());
  return text;
}

class CompiledSchema final : public JsonSchema {
 public:
  explicit CompiledSchema(Json source) : source_(std::move(source)) {
    const Json* draft = Find(source_, "$schema");
    ref_stands_alone_ =
        draft != nullptr && absl::StrContains(draft->dump(), "/draft-0");
    root_ = Compile("false", source_);
    std::map<const Node*, bool> finished;
    for (const auto& [ignored, node] : nodes_) RefuseLoop(node, finished);
  }

  const absl::Status& status() const { return status_; }

  absl::Status Check(absl::string_view text) const override {
    ASSIGN_OR_RETURN(const Json document, ParseJson(text));
    Walk walk(kBaseSteps + (kStepsPerByte * std::ssize(text)));
    return walk.Verdict(walk.Passes(*root_, document));
  }

 private:
  // Compiling goes on, and the first fault is reported at the end.
  void Refuse(absl::string_view keyword, absl::string_view why) {
    status_.Update(absl::InvalidArgumentError(
        absl::StrCat("has a fault in ", Quoted(keyword), ": ", why)));
  }

  // `source` is a part of `source_`, and `keyword` is what holds it.
  const Node* Compile(const std::string& keyword, const Json& source) {
    const auto [entry, added] = nodes_.try_emplace(&source);
    Node& node = entry->second;
    if (!added) return &node;
    if (source.is_boolean()) {
      if (source.get<bool>()) return &node;
      node.rules.push_back(
          {Quoted(keyword), [](const Json&, Walk&) { return false; }});
    } else if (!source.is_object()) {
      Refuse(keyword, "a schema must be an object, true or false");
    } else {
      AddReference(source, node);
      if (ref_stands_alone_ && source.contains("$ref")) return &node;
      AddAssertions(source, node);
      AddMemberRules(source, node);
      AddItemRules(source, node);
      AddDependencies(source, node);
      AddAlternatives(source, node);
      AddConditions(source, node);
    }
    return &node;
  }

  // Null if `source` lacks it.
  const Node* CompileOne(const Json& source, const char* keyword) {
    const Json* inner = Find(source, keyword);
    return inner == nullptr ? nullptr : Compile(keyword, *inner);
  }

  // The value of `keyword`, or an empty one, which must have `type`.
  const Json& Container(const Json& source, const char* keyword,
                        Json::value_t type) {
    static const Json* const kNone = new Json(Json::object());
    const Json* found = Find(source, keyword);
    if (found == nullptr) return *kNone;
    if (found->type() == type) return *found;
    Refuse(keyword, absl::StrCat("it must be an ", Json(type).type_name()));
    return *kNone;
  }

  Nodes CompileList(const Json& source, const char* keyword) {
    Nodes nodes;
    for (const Json& item : Container(source, keyword, Json::value_t::array)) {
      nodes.push_back(Compile(keyword, item));
    }
    return nodes;
  }

  static void AddInPlace(const Node* other, Node& node) {
    node.in_place.push_back(other);
    node.rules.push_back({"", [other](const Json& value, Walk& walk) {
                            return walk.Passes(*other, value);
                          }});
  }

  void AddReference(const Json& source, Node& node) {
    const Json* reference = Find(source, "$ref");
    if (reference == nullptr) return;
    const std::string text =
        reference->is_string() ? reference->get<std::string>() : "";
    try {
      if (text.starts_with('#')) {
        const Json::json_pointer pointer(DecodePercents(text.substr(1)));
        return AddInPlace(Compile("$ref", source_.at(pointer)), node);
      }
    } catch (const Json::exception&) {
      // It is no pointer, or there is nothing where it points.
    }
    Refuse("$ref", Quoted(text) +
                       " is not in this file, and no other is read; copy it "
                       "in, and refer to it as \"#/$defs/NAME\"");
  }

  void AddAssertion(const std::string& keyword, const Json& argument,
                    std::string name, Node& node) {
    absl::StatusOr<Assertion> assertion = CompileAssertion(keyword, argument);
    if (!assertion.ok()) return Refuse(keyword, assertion.status().message());
    if (!*assertion) return;
    node.rules.push_back({std::move(name), [holds = *std::move(assertion)](
                                               const Json& value, Walk&) {
                            return holds(value);
                          }});
  }

  // One rule for each, so that the error can name the one that is missing.
  void AddRequired(const std::string& keyword, const Json& names, Node& node) {
    for (const Json& name : names) {
      AddAssertion("required", Json::array({name}),
                   absl::StrCat(Quoted(keyword), " (", name.dump(), ")"), node);
    }
  }

  void AddAssertions(const Json& source, Node& node) {
    AddRequired("required", Container(source, "required", Json::value_t::array),
                node);
    for (const auto& [keyword, argument] : source.items()) {
      if (std::ranges::count(kUnsupported, keyword) != 0) {
        Refuse(keyword, "it is not supported; say the same without it");
      } else if (argument.is_boolean() && (keyword == "exclusiveMinimum" ||
                                           keyword == "exclusiveMaximum")) {
        // Draft 4 has the number in the other keyword.
        const char* bound =
            keyword.ends_with("Minimum") ? "minimum" : "maximum";
        if (!argument.get<bool>()) continue;
        AddAssertion(keyword, source.value(bound, Json()), Quoted(keyword),
                     node);
      } else if (keyword != "required") {
        AddAssertion(keyword, argument, Quoted(keyword), node);
      }
    }
  }

  void AddMemberRules(const Json& source, Node& node) {
    constexpr auto kObject = Json::value_t::object;
    std::map<std::string, const Node*> named;
    for (const auto& [name, inner] :
         Container(source, "properties", kObject).items()) {
      named[name] = Compile("properties", inner);
    }
    std::vector<std::pair<TextTest, const Node*>> patterns;
    for (const auto& [pattern, inner] :
         Container(source, "patternProperties", kObject).items()) {
      absl::StatusOr<TextTest> test = CompilePattern(pattern);
      if (!test.ok())
        return Refuse("patternProperties", test.status().message());
      patterns.emplace_back(*test, Compile("patternProperties", inner));
    }
    const Node* others = CompileOne(source, "additionalProperties");
    const Node* names = CompileOne(source, "propertyNames");
    if (named.empty() && patterns.empty() && !others && !names) return;

    const auto passes = [=](const std::string& name, const Json& member,
                            Walk& walk) {
      if (names && !walk.Tries(*names, Json(name))) return false;
      const auto found = named.find(name);
      bool matched = found != named.end();
      if (matched && !walk.PassesAt(name, *found->second, member)) return false;
      for (const auto& [matches, inner] : patterns) {
        if (!matches(name)) continue;
        if (!walk.PassesAt(name, *inner, member)) return false;
        matched = true;
      }
      return matched || !others || walk.PassesAt(name, *others, member);
    };
    // Each of its other failures has a rule of its own.
    node.rules.push_back(
        {Quoted("propertyNames"), [passes](const Json& value, Walk& walk) {
           return !value.is_object() ||
                  std::ranges::all_of(value.get_ref<const Json::object_t&>(),
                                      [&](const auto& member) {
                                        return passes(member.first,
                                                      member.second, walk);
                                      });
         }});
  }

  void AddItemRules(const Json& source, Node& node) {
    const Json* items = Find(source, "items");
    // Before 2020-12, `items` could be what `prefixItems` is now.
    const bool old_tuple = items != nullptr && items->is_array();
    const Nodes first =
        CompileList(source, old_tuple ? "items" : "prefixItems");
    const Node* rest =
        CompileOne(source, old_tuple ? "additionalItems" : "items");
    if (!first.empty() || rest != nullptr) {
      node.rules.push_back(
          {"", [first, rest](const Json& value, Walk& walk) {
             for (size_t i = 0; value.is_array() && i < value.size(); ++i) {
               const Node* inner = i < first.size() ? first[i] : rest;
               if (inner == nullptr) break;
               if (!walk.PassesAt(i, *inner, value[i])) return false;
             }
             return true;
           }});
    }
    if (const Node* wanted = CompileOne(source, "contains")) {
      node.rules.push_back(
          {Quoted("contains"), [wanted](const Json& value, Walk& walk) {
             return !value.is_array() ||
                    std::any_of(value.begin(), value.end(),
                                [&](const Json& item) {
                                  return walk.Tries(*wanted, item);
                                });
           }});
    }
  }

  void AddDependencies(const Json& source, Node& node) {
    for (const char* keyword :
         {"dependencies", "dependentRequired", "dependentSchemas"}) {
      for (const auto& entry :
           Container(source, keyword, Json::value_t::object).items()) {
        const Json& needs = entry.value();
        if (needs.is_array()) AddRequired(keyword, needs, nodes_[&needs]);
        const Node* then = Compile(keyword, needs);
        node.in_place.push_back(then);
        node.rules.push_back(
            {"", [name = entry.key(), then](const Json& value, Walk& walk) {
               return !value.contains(name) || walk.Passes(*then, value);
             }});
      }
    }
  }

  void AddAlternatives(const Json& source, Node& node) {
    for (const Node* part : CompileList(source, "allOf"))
      AddInPlace(part, node);
    for (const bool only_one : {false, true}) {
      const char* keyword = only_one ? "oneOf" : "anyOf";
      if (!source.contains(keyword)) continue;
      const Nodes choices = CompileList(source, keyword);
      node.in_place.insert(node.in_place.end(), choices.begin(), choices.end());
      node.rules.push_back(
          {Quoted(keyword), [choices, only_one](const Json& value, Walk& walk) {
             const auto fits = [&](const Node* choice) {
               return walk.Tries(*choice, value);
             };
             return only_one ? std::ranges::count_if(choices, fits) == 1
                             : std::ranges::any_of(choices, fits);
           }});
    }
  }

  void AddConditions(const Json& source, Node& node) {
    if (const Node* forbidden = CompileOne(source, "not")) {
      node.in_place.push_back(forbidden);
      node.rules.push_back(
          {Quoted("not"), [forbidden](const Json& value, Walk& walk) {
             return !walk.Tries(*forbidden, value);
           }});
    }
    const Node* test = CompileOne(source, "if");
    if (test == nullptr) return;
    const Node* then = CompileOne(source, "then");
    const Node* otherwise = CompileOne(source, "else");
    for (const Node* part : {test, then, otherwise}) {
      if (part != nullptr) node.in_place.push_back(part);
    }
    node.rules.push_back({"", [=](const Json& value, Walk& walk) {
                            const Node* branch =
                                walk.Tries(*test, value) ? then : otherwise;
                            return !branch || walk.Passes(*branch, value);
                          }});
  }

  void RefuseLoop(const Node& node, std::map<const Node*, bool>& finished) {
    const auto [entry, added] = finished.try_emplace(&node, false);
    if (!added) {
      if (!entry->second) Refuse("$ref", "it leads back to itself without end");
      return;
    }
    for (const Node* next : node.in_place) RefuseLoop(*next, finished);
    entry->second = true;
  }

  const Json source_;
  // Up to draft 7, the keywords beside a $ref do not count.
  bool ref_stands_alone_ = false;
  std::map<const Json*, Node> nodes_;
  const Node* root_ = nullptr;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<JsonSchema>> JsonSchema::Compile(
    absl::string_view text) {
  ASSIGN_OR_RETURN(Json source, ParseJson(text));
  auto schema = std::make_unique<CompiledSchema>(std::move(source));
  RETURN_IF_ERROR(schema->status());
  return schema;
}

}  // namespace sidehare
