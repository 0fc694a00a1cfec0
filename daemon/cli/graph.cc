#include "daemon/cli/graph.h"

#include <map>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "daemon/cli/file_topology.h"
#include "daemon/cli/io.h"
#include "daemon/model/argument_names.h"
#include "sidehare/json.h"

namespace sidehare::cli {
namespace {

// Mermaid reads a label as its own syntax, then Markdown, then HTML. Its entity
// codes pass through all three as text.
std::string Escaped(absl::string_view text) {
  std::string result;
  for (const char byte : Printable(text)) {
    const bool plain = absl::ascii_isalnum(byte) ||
                       !absl::ascii_isascii(byte) ||
                       (byte == '-' && !result.empty()) ||
                       (byte == '.' && !result.ends_with("www"));
    if (plain) {
      result += byte;
    } else {
      absl::StrAppend(&result, "#", static_cast<int>(byte), ";");
    }
    // It finds $$formulas$$ even in entities, unless a word joiner parts them.
    if (byte == '$') result += "#8288;";
  }
  return result;
}

std::string Label(absl::string_view name, absl::string_view kind) {
  return absl::StrCat("\"", Escaped(name), "<br/><i>", Escaped(kind), "</i>\"");
}

std::string QueueKind(const v1::Queue& queue) {
  if (IsTemporary(queue))
    return queue.exclusive() ? "exclusive" : "auto-delete";
  return queue.type().empty() ? "queue" : queue.type();
}

// One transport. Its nodes are numbered, so that no name becomes an id.
class Subgraph {
 public:
  Subgraph(std::string id, const v1::Topology& topology) : id_(std::move(id)) {
    for (const v1::Exchange& exchange : topology.exchanges()) {
      ExchangeNode(exchange.name(), exchange.type());
    }
    for (const v1::Queue& queue : topology.queues()) {
      QueueNode(queue.name(), QueueKind(queue));
    }
    for (const v1::Exchange& exchange : topology.exchanges()) Connect(exchange);
    for (const v1::Queue& queue : topology.queues()) Connect(queue);
  }

  // These two add the node if it is new, and return its id.
  std::string ExchangeNode(const std::string& name,
                           absl::string_view kind = "exchange") {
    return Node(exchanges_, name, "{{",
                Label(name.empty() ? "amq.default" : name, kind), "}}");
  }
  std::string QueueNode(const std::string& name,
                        absl::string_view kind = "queue") {
    return Node(queues_, name, "[", Label(name, kind), "]");
  }

  const std::string& lines() const { return lines_; }

 private:
  std::string Node(std::map<std::string, std::string>& known,
                   const std::string& name, const char* open,
                   const std::string& label, const char* close) {
    const auto [entry, is_new] = known.try_emplace(
        name, absl::StrCat(id_, "n", exchanges_.size() + queues_.size()));
    if (is_new) {
      absl::StrAppend(&lines_, "    ", entry->second, open, label, close, "\n");
    }
    return entry->second;
  }

  void Edge(const std::string& from, const char* arrow,
            const std::string& label, const std::string& to) {
    absl::StrAppend(&lines_, "    ", from, " ", arrow,
                    label.empty() ? "" : "|\"" + label + "\"|", " ", to, "\n");
  }

  void Bind(const v1::Binding& binding, const std::string& to) {
    std::vector<std::string> parts;
    if (!binding.key().empty()) parts.push_back(Escaped(binding.key()));
    const nlohmann::json arguments = client::TableToJson(binding.arguments());
    for (const auto& [name, value] : arguments.items()) {
      parts.push_back(Escaped(absl::StrCat(name, "=", value.dump())));
    }
    Edge(ExchangeNode(binding.exchange()), "-->", absl::StrJoin(parts, "<br/>"),
         to);
  }

  void Connect(const v1::Exchange& exchange) {
    const std::string node = ExchangeNode(exchange.name());
    for (const v1::Binding& binding : exchange.bindings()) Bind(binding, node);
    if (const std::string* alternate =
            TextArgument(exchange.arguments(), kAlternateExchange)) {
      Edge(node, "-.->", "unroutable", ExchangeNode(*alternate));
    }
  }

  void Connect(const v1::Queue& queue) {
    const std::string node = QueueNode(queue.name());
    for (const v1::Binding& binding : queue.bindings()) Bind(binding, node);
    const std::string* exchange =
        TextArgument(queue.arguments(), kDeadLetterExchange);
    if (exchange == nullptr) return;
    const std::string* key = TextArgument(queue.arguments(), kDeadLetterKey);
    Edge(node, "-.->", "dead letters",
         exchange->empty() && key != nullptr ? QueueNode(*key)
                                             : ExchangeNode(*exchange));
  }

  const std::string id_;
  // Names to ids.
  std::map<std::string, std::string> exchanges_;
  std::map<std::string, std::string> queues_;
  std::string lines_;
};

}  // namespace

std::string MermaidGraph(const Config& config) {
  std::string text = "flowchart LR\n";
  // For each transport, where a routed message enters it.
  std::map<std::string, std::string> entries;
  for (const auto& [name, transport] : config.transports) {
    const std::string id = absl::StrCat("t", entries.size());
    Subgraph subgraph(id, FileTopology(config, transport));
    entries[name] = transport.default_exchange.empty()
                        ? id
                        : subgraph.ExchangeNode(transport.default_exchange);
    absl::StrAppend(&text, "  subgraph ", id, "[\"", Escaped(name), "\"]\n",
                    subgraph.lines(), "  end\n");
  }
  int count = 0;
  for (const auto& [type, transport] : config.routing) {
    const auto [entry, is_sync] = entries.try_emplace(transport, "sync");
    if (is_sync) text += "  sync[\"sync\"]\n";
    absl::StrAppend(&text, "  m", count++, "([\"", Escaped(type), "\"]) --> ",
                    entry->second, "\n");
  }
  return text;
}

}  // namespace sidehare::cli
