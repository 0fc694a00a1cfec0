#include "daemon/transport/memory/exchanges.h"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/model/argument_names.h"
#include "daemon/model/topic.h"
#include "daemon/model/topology.h"
#include "daemon/transport/memory/queue_rules.h"

namespace sidehare::memory {
namespace {

constexpr const char* kTypes[] = {"direct", "fanout", "topic", "headers"};

absl::Status NoSuchExchange(absl::string_view name) {
  return absl::NotFoundError(
      absl::StrCat("no exchange ", Quoted(name),
                   " in the in-memory transport; declare it first"));
}

const std::string* AlternateOf(const v1::Exchange& exchange) {
  const auto found = exchange.arguments().find(kAlternateExchange);
  return found == exchange.arguments().end() ? nullptr
                                             : &found->second.string_value();
}

absl::Status CheckSupported(const v1::Exchange& exchange) {
  const std::string subject = "exchange " + Quoted(exchange.name());
  if (std::ranges::count(kTypes, exchange.type()) == 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        subject, ": the in-memory transport has no type ",
        Quoted(exchange.type()), "; write direct, topic, fanout or headers"));
  }
  for (const auto& [name, value] : exchange.arguments()) {
    if (name != kAlternateExchange) return UnsupportedArgument(subject, name);
  }
  return absl::OkStatus();
}

// What two definitions differ in, or null.
const char* Difference(const v1::Exchange& a, const v1::Exchange& b) {
  if (a.type() != b.type()) return "type";
  if (a.durable() != b.durable()) return "durable";
  if (a.auto_delete() != b.auto_delete()) return "auto_delete";
  if (a.internal() != b.internal()) return "internal";
  const std::string* first = AlternateOf(a);
  const std::string* second = AlternateOf(b);
  const bool same = first && second ? *first == *second : first == second;
  return same ? nullptr : kAlternateExchange;
}

std::optional<absl::string_view> AsText(const v1::Value& value) {
  if (value.has_string_value()) return value.string_value();
  if (value.has_bytes_value()) return value.bytes_value();
  return std::nullopt;
}

std::optional<long double> AsNumber(const v1::Value& value) {
  if (value.has_double_value()) return value.double_value();
  return AsInteger(value);
}

// The broker compares values, whatever their width or kind of string.
bool SameValue(const v1::Value& a, const v1::Value& b) {
  if (AsText(a)) return AsText(a) == AsText(b);
  if (AsNumber(a)) return AsNumber(a) == AsNumber(b);
  return google::protobuf::util::MessageDifferencer::Equals(a, b);
}

bool HasHeader(const RawProperties& properties, const std::string& name,
               const v1::Value& wanted) {
  if (wanted.kind_case() == v1::Value::KIND_NOT_SET) {
    return properties.Find(name) != nullptr;
  }
  const std::optional<v1::Value> value = properties.FindValue(name);
  return value && SameValue(wanted, *value);
}

bool HeadersMatch(const Arguments& wanted, const RawProperties& properties) {
  absl::string_view mode = "all";
  if (const auto found = wanted.find("x-match"); found != wanted.end()) {
    mode = found->second.string_value();
  }
  const bool any = absl::StartsWith(mode, "any");
  const bool with_x = absl::EndsWith(mode, "with-x");
  for (const auto& [name, value] : wanted) {
    if (name == "x-match" || (!with_x && absl::StartsWith(name, "x-")))
      continue;
    if (HasHeader(properties, name, value) == any) return any;
  }
  return !any;
}

}  // namespace

Exchanges::LinksByKey& Exchanges::Exchange::LinksLike(const std::string& key) {
  const bool literal = definition.type() == "direct" ||
                       (definition.type() == "topic" &&
                        key.find_first_of("*#") == std::string::npos);
  return literal ? exact : tested;
}

void Exchanges::Exchange::Match(
    const std::vector<std::string>& keys, const RawProperties& properties,
    std::vector<const Destination*>& matches) const {
  for (const std::string& key : keys) {
    const auto found = exact.find(key);
    if (found == exact.end()) continue;
    for (const Link& link : found->second) matches.push_back(&link.destination);
  }
  const bool by_topic = definition.type() == "topic";
  const bool by_headers = definition.type() == "headers";
  for (const auto& entry : tested) {
    if (by_topic && std::ranges::none_of(keys, [&](const std::string& key) {
          return TopicMatches(entry.first, key);
        })) {
      continue;
    }
    for (const Link& link : entry.second) {
      if (!by_headers || HeadersMatch(link.binding.arguments(), properties)) {
        matches.push_back(&link.destination);
      }
    }
  }
}

Exchanges::Exchanges() {
  const auto add = [this](const std::string& name, const char* type) {
    v1::Exchange& exchange = exchanges_[name].definition;
    exchange.set_name(name);
    exchange.set_type(type);
    exchange.set_durable(true);
  };
  for (const char* type : kTypes) add(absl::StrCat("amq.", type), type);
  add("amq.match", "headers");
  add("", "direct");
}

absl::Status Exchanges::Declare(const v1::Exchange& exchange) {
  const auto found = exchanges_.find(exchange.name());
  if (!exchange.auto_setup()) {
    return found == exchanges_.end() ? NoSuchExchange(exchange.name())
                                     : absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckSupported(exchange));
  if (found == exchanges_.end()) {
    exchanges_[exchange.name()].definition = exchange;
  } else if (const char* what =
                 Difference(found->second.definition, exchange)) {
    return Conflict("exchange", exchange.name(), what);
  }
  return absl::OkStatus();
}

absl::Status Exchanges::Delete(const std::string& name, bool force) {
  if (name.empty() || absl::StartsWith(name, "amq.")) {
    return absl::PermissionDeniedError(absl::StrCat(
        "exchange ", Quoted(name), " is built in, and cannot be deleted"));
  }
  const auto found = exchanges_.find(name);
  if (found == exchanges_.end()) return absl::OkStatus();
  if (!force && found->second.has_links()) {
    return absl::FailedPreconditionError(
        absl::StrCat("exchange ", Quoted(name),
                     " is in use; remove its bindings, or force it"));
  }
  for (const LinksByKey* links_by_key :
       {&found->second.exact, &found->second.tested}) {
    for (const auto& [key, links] : *links_by_key) {
      for (const Link& link : links) ForgetFeed(link.destination, link.binding);
    }
  }
  exchanges_.erase(found);
  UnbindAll({Destination::Kind::kExchange, name});
  return absl::OkStatus();
}

absl::Status Exchanges::Bind(const Destination& destination,
                             const v1::Binding& binding) {
  if (destination.kind == Destination::Kind::kExchange &&
      !Has(destination.name)) {
    return NoSuchExchange(destination.name);
  }
  const auto source = exchanges_.find(binding.exchange());
  if (source == exchanges_.end()) return NoSuchExchange(binding.exchange());
  std::vector<Link>& links =
      source->second.LinksLike(binding.key())[binding.key()];
  if (std::ranges::none_of(links, [&](const Link& link) {
        return link.destination == destination &&
               SameBinding(link.binding, binding);
      })) {
    links.push_back({destination, binding});
    feeds_[destination].push_back(binding);
  }
  return absl::OkStatus();
}

void Exchanges::Unbind(const Destination& destination,
                       const v1::Binding& binding) {
  ForgetFeed(destination, binding);
  if (RemoveLink(destination, binding)) {
    UnbindAll({Destination::Kind::kExchange, binding.exchange()});
  }
}

void Exchanges::UnbindAll(const Destination& destination) {
  // An auto-delete exchange that goes takes the bindings to it along.
  std::vector<Destination> gone = {destination};
  while (!gone.empty()) {
    const auto feeds = feeds_.extract(gone.back());
    gone.pop_back();
    if (feeds.empty()) continue;
    for (const v1::Binding& binding : feeds.mapped()) {
      if (RemoveLink(feeds.key(), binding)) {
        gone.push_back({Destination::Kind::kExchange, binding.exchange()});
      }
    }
  }
}

bool Exchanges::RemoveLink(const Destination& destination,
                           const v1::Binding& binding) {
  const auto source = exchanges_.find(binding.exchange());
  if (source == exchanges_.end()) return false;
  Exchange& exchange = source->second;
  LinksByKey& links_by_key = exchange.LinksLike(binding.key());
  const auto links = links_by_key.find(binding.key());
  if (links == links_by_key.end()) return false;
  std::erase_if(links->second, [&](const Link& link) {
    return link.destination == destination &&
           SameBinding(link.binding, binding);
  });
  if (links->second.empty()) links_by_key.erase(links);
  if (!exchange.definition.auto_delete() || exchange.has_links()) return false;
  exchanges_.erase(source);
  return true;
}

void Exchanges::ForgetFeed(const Destination& destination,
                           const v1::Binding& binding) {
  const auto feeds = feeds_.find(destination);
  if (feeds == feeds_.end()) return;
  std::erase_if(feeds->second, [&](const v1::Binding& feed) {
    return SameBinding(feed, binding);
  });
  if (feeds->second.empty()) feeds_.erase(feeds);
}

absl::Status Exchanges::CheckPublishable(const std::string& name) const {
  const auto found = exchanges_.find(name);
  if (found == exchanges_.end()) return NoSuchExchange(name);
  if (!found->second.definition.internal()) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat("exchange ", Quoted(name),
                   " is internal; publish to an exchange that feeds it"));
}

std::vector<std::string> Exchanges::Route(
    const std::string& exchange, const std::vector<std::string>& keys,
    const RawProperties& properties) const {
  std::vector<std::string> queues;
  std::vector<const std::string*> waiting = {&exchange};
  absl::flat_hash_set<absl::string_view> seen;
  const auto reach = [&](const std::string& name) {
    if (name != exchange && seen.insert(name).second) waiting.push_back(&name);
  };
  while (!waiting.empty()) {
    const auto found = exchanges_.find(*waiting.back());
    waiting.pop_back();
    if (found == exchanges_.end()) continue;
    if (found->first.empty()) {
      queues.insert(queues.end(), keys.begin(), keys.end());
      continue;
    }
    std::vector<const Destination*> matches;
    found->second.Match(keys, properties, matches);
    for (const Destination* match : matches) {
      if (match->kind == Destination::Kind::kQueue) {
        queues.push_back(match->name);
      } else {
        reach(match->name);
      }
    }
    if (!matches.empty()) continue;
    if (const std::string* alternate = AlternateOf(found->second.definition)) {
      reach(*alternate);
    }
  }
  std::ranges::sort(queues);
  queues.erase(std::unique(queues.begin(), queues.end()), queues.end());
  return queues;
}

}  // namespace sidehare::memory
