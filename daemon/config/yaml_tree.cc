#include "daemon/config/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <istream>
#include <optional>
#include <streambuf>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace sidehare {
namespace {

using Kind = YamlNode::Kind;

// What a value costs the expansion limit besides its text.
constexpr size_t kValueBytes = 32;
// yaml-cpp yields empty documents without end after a stray comma.
constexpr int kMaxDocuments = 8;

// Throwing is the only way to stop yaml-cpp's parser.
struct Refusal : YAML::Exception {
  using Exception::Exception;
};

int LineOf(const YAML::Mark& mark) { return std::max(mark.line, 0) + 1; }

constexpr char kNoBreakSpace[] = "\u00a0";
constexpr char kNoBreakSpaceMend[] =
    "replace the file's no-break spaces (U+00A0) with plain ones";

// Text copied from a web page has them for indentation and after punctuation,
// where YAML takes them into an unquoted value.
bool HasNoBreakSpaceForLayout(absl::string_view text) {
  return absl::StartsWith(text, kNoBreakSpace) ||
         absl::EndsWith(text, kNoBreakSpace) ||
         absl::StartsWith(text, absl::StrCat("-", kNoBreakSpace)) ||
         absl::StrContains(text, absl::StrCat(":", kNoBreakSpace)) ||
         absl::StrContains(text, absl::StrCat(kNoBreakSpace, "#"));
}

// Builds from events, since yaml-cpp's own tree hides duplicate keys and can
// hold cycles.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Findings& findings) : findings_(findings) {}

  std::shared_ptr<const YamlNode> root() const { return root_; }
  // Grows with each value.
  size_t bytes() const { return bytes_; }
  // Of the latest value.
  int line() const { return line_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    anchors_.clear();
    if (++documents_ > kMaxDocuments) {
      throw Refusal(mark, "a stray \",\" or \"---\"; remove it");
    }
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    Begin(mark, "", anchor, {});
    End();
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag,
                YAML::anchor_t anchor, const std::string& text) override {
    if (tag == "?" && HasNoBreakSpaceForLayout(text)) {
      throw Refusal(mark, absl::StrCat(kNoBreakSpaceMend,
                                       ", or put this value in quotes"));
    }
    Begin(mark, tag, anchor,
          {.kind = Kind::kScalar,
           .text = text,
           .quoted = tag == "!" || absl::EndsWith(tag, ":str")});
    End();
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto it = anchors_.find(anchor);
    if (it == anchors_.end()) {
      throw Refusal(mark, "an alias is inside what it refers to; move it out");
    }
    Charge(mark, it->second.bytes, it->second.nesting);
    Attach(mark, it->second);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag,
                       YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    Begin(mark, tag, anchor, {.kind = Kind::kList});
  }
  void OnSequenceEnd() override { End(); }

  void OnMapStart(const YAML::Mark& mark, const std::string& tag,
                  YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    Begin(mark, tag, anchor, {.kind = Kind::kMap});
  }
  void OnMapEnd() override { End(); }

 private:
  struct Built {
    std::shared_ptr<const YamlNode> node;
    size_t bytes = 0;
    size_t nesting = 0;
  };

  struct Open {
    YamlNode node;
    YAML::Mark mark;
    YAML::anchor_t anchor = YAML::NullAnchor;
    size_t bytes_before = 0;
    size_t nesting = 0;
    // A map's key that waits for its value, which is the key's own node so far.
    std::optional<YamlNode::Child> key;
    absl::flat_hash_map<std::string, int> key_lines;
    std::vector<std::shared_ptr<const YamlNode>> merged;
  };

  void Error(int line, absl::string_view text) {
    std::string path;
    for (const Open& open : open_) {
      if (open.key) path = KeyPath(path, open.key->key);
    }
    findings_.Error(line, path, text);
  }

  void Charge(const YAML::Mark& mark, size_t bytes, size_t nesting) {
    bytes_ += bytes;
    line_ = LineOf(mark);
    if (bytes_ > kMaxExpandedConfigBytes) {
      throw Refusal(mark,
                    "with any aliases written out, the values take more than "
                    "32MiB; use fewer values, or fewer aliases within aliases");
    }
    if (open_.size() + nesting > kMaxConfigNesting) {
      throw Refusal(mark, "values are nested more than 32 deep; flatten them");
    }
  }

  void CheckTag(const YAML::Mark& mark, absl::string_view tag) {
    if (tag.empty() || tag == "?" || tag == "!") return;
    if (absl::ConsumePrefix(&tag, "tag:yaml.org,2002:")) {
      for (const char* known : {"str", "int", "float", "bool", "map", "seq"}) {
        if (tag == known) return;
      }
    }
    Error(LineOf(mark),
          "a value that starts with \"!\" is a YAML tag, which has no meaning "
          "here; put it in quotes, or write ${NAME} for a variable");
  }

  void Begin(const YAML::Mark& mark, absl::string_view tag,
             YAML::anchor_t anchor, YamlNode node) {
    CheckTag(mark, tag);
    const size_t before = bytes_;
    Charge(mark, kValueBytes + node.text.size(), 1);
    node.has_anchor = anchor != YAML::NullAnchor;
    open_.push_back({std::move(node), mark, anchor, before});
  }

  void End() {
    Open open = std::move(open_.back());
    open_.pop_back();
    // A map's own keys win over merged ones, and an earlier merge over a later.
    for (const auto& source : open.merged) {
      for (const YamlNode::Child& child : source->children) {
        if (open.key_lines.emplace(child.key, child.line).second) {
          open.node.children.push_back(child);
        }
      }
    }
    const Built built = {std::make_shared<YamlNode>(std::move(open.node)),
                         bytes_ - open.bytes_before, open.nesting + 1};
    if (open.anchor != YAML::NullAnchor) anchors_[open.anchor] = built;
    Attach(open.mark, built);
  }

  void Attach(const YAML::Mark& mark, const Built& built) {
    if (open_.empty()) return SetRoot(mark, built.node);
    Open& parent = open_.back();
    parent.nesting = std::max(parent.nesting, built.nesting);
    if (parent.node.kind == Kind::kList) {
      parent.node.children.push_back({"", LineOf(mark), built.node});
    } else if (!parent.key) {
      parent.key = {built.node->text, LineOf(mark), built.node};
    } else {
      AddEntry(parent, *parent.key, built.node);
      parent.key.reset();
    }
  }

  void SetRoot(const YAML::Mark& mark, std::shared_ptr<const YamlNode> node) {
    if (node->kind == Kind::kNull) return;
    if (root_->kind != Kind::kNull) {
      throw Refusal(mark,
                    "a second YAML document starts here; remove the \"---\" "
                    "before it, or mend the indentation");
    }
    root_ = std::move(node);
  }

  void AddEntry(Open& map, const YamlNode::Child& key,
                const std::shared_ptr<const YamlNode>& value) {
    if (key.value->kind != Kind::kScalar) {
      return Error(key.line,
                   "a key is empty, null, a list or a map; put it in quotes");
    }
    if (key.key == "<<" && !key.value->quoted) {
      if (value->kind != Kind::kList) return Merge(map, key.line, value);
      for (const auto& item : value->children) Merge(map, key.line, item.value);
      return;
    }
    const auto [first, added] = map.key_lines.emplace(key.key, key.line);
    if (!added) {
      return Error(key.line, absl::StrCat("duplicate key, first on line ",
                                          first->second, "; keep one of them"));
    }
    map.node.children.push_back({key.key, key.line, value});
  }

  void Merge(Open& map, int line, std::shared_ptr<const YamlNode> source) {
    if (source->kind != Kind::kMap) {
      return Error(line, "only maps can be merged; write \"<<: *anchor\"");
    }
    map.merged.push_back(std::move(source));
  }

  Findings& findings_;
  std::shared_ptr<const YamlNode> root_ = std::make_shared<YamlNode>();
  std::vector<Open> open_;
  absl::flat_hash_map<YAML::anchor_t, Built> anchors_;
  size_t bytes_ = 0;
  int line_ = 1;
  int documents_ = 0;
};

// Ends the text early if the parser reads far without yielding a value. It
// holds all of a [ ] or { } that could be a key, at over 200 bytes a character.
class PacedText final : public std::streambuf {
 public:
  PacedText(std::string text, const TreeBuilder& builder)
      : text_(std::move(text)), builder_(builder) {
    // yaml-cpp does not know that a lone CR ends a line.
    if (!absl::StrContains(text_, '\n'))
      std::ranges::replace(text_, '\r', '\n');
  }

  bool cut() const { return cut_; }

 private:
  static constexpr size_t kBlockBytes = size_t{4} << 10;
  static constexpr size_t kMaxReadAhead = size_t{512} << 10;

  int_type underflow() override {
    if (std::exchange(built_, builder_.bytes()) != builder_.bytes())
      last_value_at_ = read_;
    if (read_ == text_.size()) return traits_type::eof();
    cut_ = cut_ || read_ - last_value_at_ > kMaxReadAhead;
    if (cut_) return traits_type::eof();
    char* next = text_.data() + read_;
    read_ = std::min(read_ + kBlockBytes, text_.size());
    setg(text_.data(), next, text_.data() + read_);
    return traits_type::to_int_type(*next);
  }

  std::string text_;
  const TreeBuilder& builder_;
  size_t read_ = 0;
  size_t built_ = 0;
  size_t last_value_at_ = 0;
  bool cut_ = false;
};

// The likely mend for a syntax error on a line.
absl::string_view SyntaxMend(absl::string_view text, int line_number) {
  absl::string_view line;
  for (const absl::string_view each : absl::StrSplit(text, '\n')) {
    line = each;
    if (--line_number == 0) break;
  }
  if (absl::StrContains(line, '\t')) return "indent with spaces, not tabs";
  if (absl::StartsWith(line, "```")) return "remove the Markdown fence";
  if (absl::StrContains(text, kNoBreakSpace)) return kNoBreakSpaceMend;
  if (absl::StrContains(line, "\\ud8") || absl::StrContains(line, "\\uD8")) {
    return "YAML has no surrogate pairs, so write the character itself";
  }
  if (absl::StartsWith(text, "//") || absl::StrContains(text, "\n//") ||
      absl::StrContains(text, " // ")) {
    return "start a comment with #, not //";
  }
  if (absl::StrContains(line, "${")) {
    return "inside [ ] or { }, put a value with ${NAME} in quotes";
  }
  if (absl::StrContains(line, '*')) {
    return "put a value that starts with * in quotes, and define an anchor "
           "before its alias";
  }
  return "check the indentation, brackets and quotes here and just above, and "
         "put a value with \": \" or \"#\" in quotes";
}

}  // namespace

std::shared_ptr<const YamlNode> ParseYaml(const std::string& text,
                                          Findings& findings) {
  if (text.size() > kMaxConfigBytes) {
    findings.Error(1, "",
                   "the file is larger than 4MiB; check that it is the "
                   "configuration, and use anchors for what repeats");
    return nullptr;
  }
  TreeBuilder builder(findings);
  PacedText paced(text, builder);
  std::istream stream(&paced);
  int line = 0;
  std::string fault;
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const Refusal& refusal) {
    line = LineOf(refusal.mark);
    fault = refusal.msg;
  } catch (const YAML::Exception& error) {
    line = LineOf(error.mark);
    // What follows a colon is from the file, and may be part of a password.
    fault = absl::StrCat(
        "not valid YAML: ", error.msg.substr(0, error.msg.find(':')), "; ",
        SyntaxMend(text, line));
  }
  if (paced.cut()) {
    line = builder.line();
    fault =
        "one value, comment, [ ] or { } is longer than 512KiB; shorten it, or "
        "write it as indented lines";
  }
  if (fault.empty()) return builder.root();
  findings.Error(line, "", fault);
  return nullptr;
}

}  // namespace sidehare
