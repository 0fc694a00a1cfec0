#include "daemon/config/load.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/config/sections.h"
#include "daemon/model/helper_queues.h"

namespace sidehare {
namespace {

constexpr char kValidator[] = "validator";
constexpr char kDefaultBus[] = "default";

void ReadNamespace(const Field& field, std::string& name_space) {
  if (!field.Name(name_space)) return;
  field.Check(ValidateQueue(WaitQueue(name_space, kWaitLevelsMs.back())));
}

void ReadLog(const Field& field, LogConfig& log) {
  Section keys(field);
  // In the order of LogLevel.
  const std::vector<absl::string_view> levels = {"debug", "info", "warn",
                                                 "error"};
  std::string level(levels[static_cast<size_t>(log.level)]);
  keys.Key("level", "The least that is logged.").Choice(level, levels);
  log.level = static_cast<LogLevel>(
      std::ranges::find(levels, absl::string_view(level)) - levels.begin());
  std::string format = "text";
  keys.Key("format", "How a line is written.").Choice(format, {"text", "json"});
  log.format = format == "json" ? LogFormat::kJson : LogFormat::kText;
}

bool CheckName(const Field& field, absl::string_view what,
               absl::string_view name) {
  if (name.empty())
    field.Error(absl::StrCat("the ", what, " is empty; write one"));
  return !name.empty() && field.Check(ValidateName(what, name));
}

bool CheckReference(const Field& field, absl::string_view what,
                    const std::vector<absl::string_view>& known,
                    absl::string_view name) {
  if (std::ranges::binary_search(known, name)) return true;
  field.ErrorUnknown(absl::StrCat("there is no ", what, " ", Shown(name)), name,
                     known);
  return false;
}

std::vector<absl::string_view> With(
    std::vector<absl::string_view> names,
    std::initializer_list<absl::string_view> more) {
  names.insert(names.end(), more);
  std::ranges::sort(names);
  return names;
}

void CheckFailureTransport(const Field& field, const Config& config) {
  const auto is = [](TransportKind kind) {
    return [kind](const auto& entry) { return entry.second.kind == kind; };
  };
  if (CheckReference(field, "transport", NamesOf(config.transports),
                     config.failure_transport) &&
      is(TransportKind::kMemory)(
          *config.transports.find(config.failure_transport)) &&
      std::ranges::any_of(config.transports, is(TransportKind::kAmqp))) {
    field.Warn(
        "is in-memory, so messages that it takes from the broker are lost when "
        "the daemon exits; name a transport with a broker");
  }
}

void ReadTransports(Section& keys, Config& config) {
  const Field failure = keys.Key("failure_transport",
                                 "Takes the messages that run out of retries. "
                                 "Default: <queue>.parked, beside the queue.");
  const bool has_failure_transport = failure.Name(config.failure_transport);
  const Field transports =
      keys.Key("transports", "Brokers and in-memory transports, by name.");
  if (!transports.given()) {
    transports.Error(
        "at least one is needed; add `transports: {amqp: {dsn: "
        "\"amqp://localhost\"}}`");
  }
  transports.Map([&](const std::string& name, const Field& field) {
    if (name == kSyncTransport) {
      return field.Error(
          "`sync` is built in and needs no declaration; remove it, or rename "
          "it");
    }
    CheckName(field, "transport name", name);
    TransportConfig& transport = config.transports[name];
    transport.name = name;
    ReadTransport(field,
                  {.name_space = config.name_space,
                   .takes_failures = has_failure_transport &&
                                     name == config.failure_transport},
                  transport);
  });
  if (has_failure_transport) CheckFailureTransport(failure, config);

  const std::vector<absl::string_view> names = NamesOf(config.transports);
  ReadReference(
      keys.Key("default_transport",
               "For what `routing` does not cover. Default: the only one."),
      "transport", names, config.default_transport);
  if (names.size() == 1) config.default_transport = std::string(names.front());
}

void ReadRouting(const Field& field, Config& config) {
  const std::vector<absl::string_view> targets =
      With(NamesOf(config.transports), {kSyncTransport});
  field.Map([&](const std::string& type, const Field& route) {
    CheckName(route, "message type", type);
    ReadReference(route, "transport", targets, config.routing[type]);
  });
}

void ReadRemoteMiddleware(const Field& field, RemoteMiddlewareConfig& remote) {
  if (!field.given()) field.Error("has no address; add one, or remove it");
  Section keys(field);
  const Field place = keys.RequiredKey(
      "address", "Its MiddlewareService: unix:PATH or HOST:PORT.");
  if (ListenAddress address; ReadAddress(place, address)) {
    remote.address = address.ToString();
    if (!address.IsLocal()) {
      place.Warn(
          "is beyond loopback, and messages go to middleware without TLS; use "
          "a Unix socket or 127.0.0.1");
    }
  }
  keys.Key("timeout", "For one call.")
      .Time(remote.timeout, kMinTimeout, kMaxTimeout);
}

// Returns the field of the validator's schemas.
Field ReadMiddleware(const Field& field, MiddlewareConfig& middleware) {
  Section keys(field);
  const Section logger(keys.Key("logger", "Built in, with no settings."));
  const Section tracing(keys.Key("tracing", "Built in, with no settings."));
  Section validator(keys.Key(kValidator, "Built in: checks JSON bodies."));
  Field schemas = validator.Key("schemas", "Message type to JSON Schema file.");
  schemas.Map([&](const std::string& type, const Field& schema) {
    CheckName(schema, "message type", type);
    schema.File(middleware.schemas[type], Field::FileKind::kRequired);
  });
  keys.OtherKeys([&](const std::string& name, const Field& remote) {
    CheckName(remote, "middleware name", name);
    ReadRemoteMiddleware(remote, middleware.remote[name]);
  });
  return schemas;
}

void ReadBuses(Section& keys, Config& config) {
  const Field schemas =
      ReadMiddleware(keys.Key("middleware", "Settings, by middleware name."),
                     config.middleware);
  const std::vector<absl::string_view> known = With(
      NamesOf(config.middleware.remote), {"logger", "tracing", kValidator});
  bool validates = false;
  keys.Key("buses", "Chains of middleware, by name.")
      .Map([&](const std::string& name, const Field& field) {
        CheckName(field, "bus name", name);
        std::vector<std::string>& steps = config.buses[name];
        Section bus(field);
        bus.Key("middleware",
                "logger, validator, tracing, or a name under `middleware`; run "
                "in order.")
            .List([&](const Field& step) {
              ReadReference(step, "middleware", known, steps.emplace_back());
              validates = validates || steps.back() == kValidator;
            });
      });
  if (schemas.given() && !validates) {
    schemas.Warn(
        "no bus runs the validator, so nothing is checked; add it to a bus's "
        "`middleware`");
  }
  const Field default_bus =
      keys.Key("default_bus", "For calls that name none.");
  if (default_bus.Name(config.default_bus) &&
      config.default_bus != kDefaultBus) {
    CheckReference(default_bus, "bus", NamesOf(config.buses),
                   config.default_bus);
  }
  config.buses.try_emplace(config.default_bus);
}

Config ReadConfig(const Field& root) {
  Config config;
  Section keys(root);
  keys.AllowExtensions();
  ReadNamespace(
      keys.Key("namespace",
               "Starts the names of the queues that hold retries and delays."),
      config.name_space);
  ReadServer(keys.Key("server", "How applications reach the daemon."),
             config.server);
  ReadLog(keys.Key("log", "Lines go to standard error."), config.log);
  ReadTransports(keys, config);
  ReadRouting(
      keys.Key("routing",
               "Message type, or topic pattern, to a transport or sync."),
      config);
  ReadBuses(keys, config);
  ReadReactiveCommons(keys.Key("reactive_commons",
                               "Events, commands, queries and notifications."),
                      config);
  return config;
}

// Stops soon after the limit, which ParseYaml then reports.
absl::StatusOr<std::string> ReadText(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 16384> block{};
  while (file && text.size() <= kMaxConfigBytes) {
    file.read(block.data(), block.size());
    text.append(block.data(), file.gcount());
  }
  if (file.is_open() && !file.bad()) return text;
  const int error = errno;
  return absl::Status(absl::ErrnoToStatusCode(error),
                      absl::StrCat(path, ": cannot read the configuration: ",
                                   std::generic_category().message(error)));
}

}  // namespace

bool ReadReference(const Field& field, absl::string_view what,
                   const std::vector<absl::string_view>& known,
                   std::string& out) {
  return field.Name(out) && CheckReference(field, what, known, out);
}

Shape ConfigShape() {
  Document document{Findings("")};
  Shape shape;
  ReadConfig(Field(document, nullptr, &shape));
  return shape;
}

absl::StatusOr<Config> ParseConfig(const std::string& text,
                                   const std::string& path) {
  std::error_code ignored;
  Document document{Findings(path),
                    std::filesystem::absolute(path, ignored).parent_path()};
  const std::shared_ptr<const YamlNode> tree =
      ParseYaml(text, document.findings);
  if (tree == nullptr) return document.findings.ToStatus();
  Config config = ReadConfig(Field(document, tree.get()));
  RETURN_IF_ERROR(document.findings.ToStatus());
  config.warnings = document.findings.Warnings();
  return config;
}

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  return ParseConfig(text, path);
}

}  // namespace sidehare
