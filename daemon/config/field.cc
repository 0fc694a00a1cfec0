#include "daemon/config/field.h"

#include <algorithm>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/text.h"
#include "daemon/config/variables.h"

namespace sidehare {

using Kind = YamlNode::Kind;

bool Field::given() const {
  return node_ != nullptr &&
         (node_->kind == Kind::kScalar || !node_->children.empty());
}

Field Field::Absent() const {
  Field absent = *this;
  absent.node_ = nullptr;
  return absent;
}

void Field::Error(absl::string_view text) const {
  document_->findings.Error(line_, path_, text);
}

void Field::Warn(absl::string_view text) const {
  document_->findings.Warn(line_, path_, text);
}

bool Field::Check(const absl::Status& status) const {
  if (!status.ok()) Error(status.message());
  return status.ok();
}

void Field::ErrorUnknown(absl::string_view what, absl::string_view name,
                         const std::vector<absl::string_view>& known) const {
  if (document_->findings.full()) return Error(what);
  Error(absl::StrCat(what, "; ", Suggestion(name, known)));
}

Shape* Field::Record(Shape::Kind kind) const {
  if (recording()) shape_->kind = kind;
  return shape_;
}

Field Field::Child(const YamlNode::Child& child) const {
  Field field(*document_, child.value.get());
  field.path_ = KeyPath(path_, child.key);
  field.line_ = child.line;
  return field;
}

Field Field::Placeholder() const {
  shape_->item = std::make_unique<Shape>();
  return {*document_, nullptr, shape_->item.get()};
}

std::optional<std::string> Field::Expand(absl::string_view text) const {
  absl::StatusOr<std::string> expanded =
      ExpandVariables(text, document_->variable_budget);
  if (!Check(expanded.status())) return std::nullopt;
  if (!IsUtf8(*expanded) || absl::StrContains(*expanded, '\0')) {
    Error("is not UTF-8 text; save the file, and set variables, as UTF-8");
    return std::nullopt;
  }
  if (absl::StartsWith(text, "\u201c") || absl::StartsWith(text, "\u2018")) {
    Error("starts with a typographic quote; use a straight one (\")");
    return std::nullopt;
  }
  return *std::move(expanded);
}

std::optional<std::string> Field::Scalar() const {
  if (node_ == nullptr) return std::nullopt;
  if (node_->kind == Kind::kScalar) return Expand(node_->text);
  Error(node_->kind == Kind::kNull
            ? "has no value; write one, or remove it (\"#\" and \"null\" need "
              "quotes)"
            : "is a list or a map; write a single value, in quotes if it has "
              "brackets or \": \"");
  return std::nullopt;
}

void Field::List(Visitor visit) const {
  if (Record(Shape::Kind::kList) != nullptr) return visit(Placeholder());
  if (!given()) return;
  if (node_->kind != Kind::kList) return visit(*this);
  for (size_t i = 0; i < node_->children.size(); ++i) {
    Field item = Child(node_->children[i]);
    item.path_ = absl::StrCat(path_, "[", i, "]");
    visit(item);
  }
}

const std::vector<YamlNode::Child>& Field::Entries() const {
  static const std::vector<YamlNode::Child> kNone;
  Record(Shape::Kind::kMap);
  if (!given()) return kNone;
  if (node_->kind == Kind::kMap) return node_->children;
  Error(absl::StrCat(
      path_.empty() ? "the file " : "",
      node_->kind == Kind::kList ? "is a list" : "is a single value",
      "; write it as \"key: value\" lines, with a space after each colon"));
  return kNone;
}

void Field::VisitNamed(const std::vector<const YamlNode::Child*>& entries,
                       NamedVisitor visit) const {
  if (recording()) return visit("", Placeholder());
  std::map<std::string, const YamlNode::Child*> named;
  for (const YamlNode::Child* entry : entries) {
    const Field field = Child(*entry);
    std::optional<std::string> name = field.Expand(entry->key);
    if (!name) continue;
    const auto [first, added] = named.emplace(*std::move(name), entry);
    if (!added) {
      field.Error(absl::StrCat("with variables replaced, it repeats line ",
                               first->second->line, "; keep one of them"));
    }
  }
  for (const auto& [name, entry] : named) visit(name, Child(*entry));
}

void Field::Map(NamedVisitor visit) const { Section(*this).OtherKeys(visit); }

Section::Section(const Field& field)
    : field_(field), entries_(field.Entries()) {}

Section::~Section() {
  if (open_ended_) return;
  const std::vector<const YamlNode::Child*> unknown = Unclaimed();
  // Inside { }, a comma in a password makes keys of the pieces.
  if (std::ranges::any_of(unknown, [](const YamlNode::Child* entry) {
        return absl::StrContains(entry->key, '@');
      })) {
    field_.Error(
        "has part of a URI as a key; put the URI in quotes, after \"dsn: \"");
    return;
  }
  for (const YamlNode::Child* entry : unknown) {
    if (extensions_ && absl::StartsWith(entry->key, "x-")) continue;
    field_.Child(*entry).ErrorUnknown(
        extensions_ && entry->value->has_anchor
            ? "unknown key (one that only holds an anchor must start with x-)"
            : "unknown key",
        entry->key, known_);
  }
}

std::vector<const YamlNode::Child*> Section::Unclaimed() const {
  std::vector<const YamlNode::Child*> unclaimed;
  for (const YamlNode::Child& entry : entries_) {
    if (std::ranges::count(known_, absl::string_view(entry.key)) == 0) {
      unclaimed.push_back(&entry);
    }
  }
  return unclaimed;
}

Field Section::Key(absl::string_view key, absl::string_view description) {
  known_.push_back(key);
  for (const YamlNode::Child& entry : entries_) {
    if (entry.key == key) return field_.Child(entry);
  }
  Field absent = field_.Child({std::string(key), field_.line_});
  if (field_.recording()) {
    absent.shape_ = &field_.shape_->keys.emplace_back(Shape{
        .key = std::string(key), .description = std::string(description)});
  }
  return absent;
}

Field Section::RequiredKey(absl::string_view key,
                           absl::string_view description) {
  Field field = Key(key, description);
  if (field.recording()) field.shape_->required = true;
  if (field.node() == nullptr && !entries_.empty()) {
    field.Error(absl::StrCat("is missing; add it. ", description));
  }
  return field;
}

void Section::OtherKeys(Field::NamedVisitor visit) {
  open_ended_ = true;
  field_.VisitNamed(Unclaimed(), visit);
}

}  // namespace sidehare
