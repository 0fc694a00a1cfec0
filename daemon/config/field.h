#ifndef SIDEHARE_DAEMON_CONFIG_FIELD_H_
#define SIDEHARE_DAEMON_CONFIG_FIELD_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "daemon/base/time.h"
#include "daemon/config/findings.h"
#include "daemon/config/shape.h"
#include "daemon/config/yaml_tree.h"

// The code that reads the configuration declares each key once, with
// Section::Key and one of Field's readers. Run over a file, it fills a Config.
// Run with no file, the same calls record a Shape, which gives the JSON Schema.
// So a key must be declared whatever the file holds.
namespace sidehare {

// What all the fields of one file share.
struct Document {
  Findings findings;
  // Absolute.
  std::string folder;
  size_t variable_budget = kMaxExpandedConfigBytes;
};

// One place in the file, which may be absent.
class Field {
 public:
  using Visitor = absl::FunctionRef<void(const Field&)>;
  using NamedVisitor =
      absl::FunctionRef<void(const std::string&, const Field&)>;

  // The top of a file. With `shape`, and no `node`, it records instead.
  Field(Document& document, const YamlNode* node, Shape* shape = nullptr)
      : document_(&document), node_(node), shape_(shape) {}

  // Null if the file lacks it.
  const YamlNode* node() const { return node_; }
  // Written, and more than an empty section or list.
  bool given() const;
  bool recording() const { return shape_ != nullptr; }
  // The same place, as if the file lacked it.
  Field Absent() const;

  // For an absent field, these name the line of the nearest that is there.
  void Error(absl::string_view text) const;
  void Warn(absl::string_view text) const;
  // In the whole file so far: lets a check be skipped if its input was wrong.
  size_t error_count() const { return document_->findings.error_count(); }
  // Reports a status that is not OK, and returns whether it was.
  bool Check(const absl::Status& status) const;
  // `what` is such as "unknown key".
  void ErrorUnknown(absl::string_view what, absl::string_view name,
                    const std::vector<absl::string_view>& known) const;

  // Each of these returns whether it set `out`. It does not if the field is
  // absent, or is wrong, which it reports. `out` comes in as the default.
  bool Text(std::string& out) const;
  // Not empty, and at most 255 bytes.
  bool Name(std::string& out) const;
  bool Choice(std::string& out,
              const std::vector<absl::string_view>& choices) const;
  bool Flag(bool& out) const;
  bool Integer(uint32_t& out, uint32_t min, uint32_t max) const;
  bool Real(double& out, int min, int max) const;
  bool Time(Duration& out, Duration min, Duration max) const;
  bool Size(size_t& out, size_t min, size_t max) const;
  bool FileMode(uint32_t& out) const;
  // Resolves the path. A secret need not exist where the file is checked, so a
  // missing one is a warning; any other missing file is an error.
  enum class FileKind : uint8_t { kSecret, kRequired };
  bool File(std::string& out, FileKind kind = FileKind::kSecret) const;

  // A lone value counts as a list of one.
  void List(Visitor visit) const;
  // For names that the user chooses, in byte order.
  void Map(NamedVisitor visit) const;

  // Against the file's folder.
  std::string Resolve(const std::string& path) const;
  // For readers beyond these: null unless recording.
  Shape* Record(Shape::Kind kind) const;

 private:
  friend class Section;

  Field Child(const YamlNode::Child& child) const;
  Field Placeholder() const;
  // The entries, or none if this is not a map, which it reports.
  const std::vector<YamlNode::Child>& Entries() const;
  void VisitNamed(const std::vector<const YamlNode::Child*>& entries,
                  NamedVisitor visit) const;
  std::optional<std::string> Expand(absl::string_view text) const;
  std::optional<std::string> Scalar() const;
  // A scalar without the space around it.
  std::optional<std::string> Word() const;
  // Says that the value is wrong, without showing one from the environment.
  bool Refuse(absl::string_view fault) const;

  Document* document_;
  const YamlNode* node_;
  Shape* shape_;
  std::string path_;
  int line_ = 1;
};

// A map with fixed keys. On destruction it reports those that nobody asked for.
class Section {
 public:
  explicit Section(const Field& field);
  Section(const Section&) = delete;
  Section& operator=(const Section&) = delete;
  ~Section();

  // `key` must outlive this. The description is for editors.
  Field Key(absl::string_view key, absl::string_view description);
  // Must be there if the section has any key.
  Field RequiredKey(absl::string_view key, absl::string_view description);

  // Takes all other keys as names that the user chooses.
  void OtherKeys(Field::NamedVisitor visit);
  // Lets keys that start with "x-" hold anchors.
  void AllowExtensions() { extensions_ = true; }

 private:
  std::vector<const YamlNode::Child*> Unclaimed() const;

  Field field_;
  const std::vector<YamlNode::Child>& entries_;
  std::vector<absl::string_view> known_;
  bool open_ended_ = false;
  bool extensions_ = false;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_FIELD_H_
