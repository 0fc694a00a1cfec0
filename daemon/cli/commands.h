#ifndef SIDEHARE_DAEMON_CLI_COMMANDS_H_
#define SIDEHARE_DAEMON_CLI_COMMANDS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/cli/definitions.h"
#include "daemon/cli/render.h"
#include "sidehare/client.h"

// What each command does. command_line.cc explains the arguments, and has
// checked their form.
namespace sidehare::cli {

using client::Client;

struct ConnectArguments {
  std::string address;
  std::string token_file;
  bool use_tls = false;
  client::Tls tls;
  std::optional<client::Duration> wait;
};

// All commands' arguments; each reads those that it has options for.
struct Invocation {
  ConnectArguments connect;
  std::string config_path;
  DefinitionsOptions definitions;

  std::string transport;
  std::string bus;
  std::optional<std::string> queue;
  std::optional<std::string> exchange;
  std::optional<std::string> key;
  std::vector<std::string> keys;

  // What to send.
  std::optional<std::string> body;
  std::optional<std::string> file;
  v1::Message properties;
  std::vector<std::string> headers;
  std::optional<client::Duration> ttl;
  std::optional<client::Duration> delay;
  std::optional<client::Duration> timeout;
  bool allow_unroutable = false;

  // The patterns.
  std::string target;
  v1::Envelope envelope;
  v1::PatternKind kind = v1::PATTERN_KIND_UNSPECIFIED;
  std::vector<std::string> names;
  std::optional<std::string> reply;

  // 0 for no limit.
  uint32_t count = 0;
  std::optional<std::string> offset;
  std::vector<std::string> ids;
  Format format = Format::kText;
  bool force = false;
  bool watch = false;
  std::optional<client::Duration> interval;
  bool live = false;
};

absl::StatusOr<std::unique_ptr<Client>> Connect(const Invocation& given);

// file_commands.cc
absl::Status Run(const Invocation& given);
absl::Status Check(const Invocation& given);
absl::Status PrintDefinitions(const Invocation& given);
absl::Status PrintGraph(const Invocation& given);
absl::Status PrintSchema(const Invocation& given);

// send_commands.cc
absl::Status Publish(Client& client, const Invocation& given);
absl::Status Request(Client& client, const Invocation& given);
absl::Status Emit(Client& client, const Invocation& given);
absl::Status Notify(Client& client, const Invocation& given);
absl::Status Command(Client& client, const Invocation& given);
absl::Status Query(Client& client, const Invocation& given);

// receive_commands.cc
absl::Status Consume(Client& client, const Invocation& given);
absl::Status Listen(Client& client, const Invocation& given);

// admin_commands.cc
absl::Status ShowStatus(Client& client, const Invocation& given);
absl::Status Health(Client& client, const Invocation& given);
absl::Status QueueInfo(Client& client, const Invocation& given);
absl::Status PurgeQueue(Client& client, const Invocation& given);
absl::Status DeleteQueue(Client& client, const Invocation& given);
absl::Status ListParked(Client& client, const Invocation& given);
absl::Status ReplayParked(Client& client, const Invocation& given);
absl::Status PurgeParked(Client& client, const Invocation& given);

// Such as "1 message".
inline std::string Messages(uint64_t count) {
  return std::to_string(count) + (count == 1 ? " message" : " messages");
}

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_COMMANDS_H_
