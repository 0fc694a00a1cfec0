#ifndef SIDEHARE_DAEMON_CLI_OPTIONS_H_
#define SIDEHARE_DAEMON_CLI_OPTIONS_H_

#include <CLI/CLI.hpp>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "daemon/base/text.h"
#include "daemon/cli/commands.h"

namespace sidehare::cli {

// Adds to one command the options that several have.
class Options {
 public:
  Options(CLI::App* app, Invocation& given) : app_(app), given_(given) {}

  CLI::App* operator->() const { return app_; }

  // For a path or a body, which may be any bytes.
  template <typename T>
  CLI::Option* Bytes(const char* name, const char* type, T& into,
                     const char* help) {
    return app_->add_option(name, into, help)->type_name(type);
  }

  template <typename T>
  CLI::Option* Text(const char* name, const char* type, T& into,
                    const char* help) {
    return Bytes(name, type, into, help)->check([](const std::string& text) {
      return IsUtf8(text) ? "" : "must be UTF-8";
    });
  }

  CLI::Option* Repeated(const char* name, const char* type,
                        std::vector<std::string>& into, const char* help) {
    return Text(name, type, into, help)->allow_extra_args(false);
  }

  CLI::Option* Time(const char* name, std::optional<client::Duration>& into,
                    const char* help, bool may_be_zero = true) {
    const auto parse = [=, &into](const std::string& text) {
      absl::Duration time;
      if (!absl::ParseDuration(text, &time) || time < absl::ZeroDuration() ||
          (time == absl::ZeroDuration() && !may_be_zero) ||
          time > absl::Hours(24 * 3650)) {
        throw CLI::ValidationError(
            name, Quoted(text) +
                      " will not do; write a time such as 500ms, "
                      "30s or 1h30m");
      }
      into =
          absl::ToChronoMilliseconds(absl::Ceil(time, absl::Milliseconds(1)));
    };
    return app_->add_option_function<std::string>(name, parse, help)
        ->type_name("TIME");
  }

  CLI::Option* Count(const char* name, const char* help) {
    return app_->add_option(name, given_.count, help)
        ->type_name("N")
        ->check(CLI::Range(1U, std::numeric_limits<uint32_t>::max())
                    .description(""));
  }

  CLI::Option* Json(const char* help = "Print JSON, one object a line") {
    return app_->add_flag_callback(
        "--json", [&given = given_] { given.format = Format::kJson; }, help);
  }

  void Transport() {
    Text("--transport", "NAME", given_.transport,
         "The transport, if the daemon cannot tell");
  }

  void Bus() {
    Text("--bus", "NAME", given_.bus, "The bus, if not the default");
  }

  void Config() {
    Bytes("-c,--config", "FILE", given_.config_path,
          "The configuration file. Required")
        ->required();
  }

  void Queue(const char* help) {
    Text("QUEUE", "", given_.queue, help)->required();
    Transport();
  }

  void Payload(const char* name, const char* help) {
    Bytes("-f,--file", "FILE", given_.file,
          "Send all of this file; - is standard input")
        ->excludes(Bytes(name, "", given_.body, help));
    Repeated("-H,--header", "NAME=TEXT", given_.headers,
             "A header; NAME:=JSON for other types. Repeatable");
  }

  void Message(const char* body_help) {
    Payload("BODY", body_help);
    v1::Message& message = given_.properties;
    Text("-t,--type", "TYPE", *message.mutable_type(),
         "Chooses the route, and is the default routing key");
    Text("-q,--queue", "NAME", given_.queue, "Send straight to this queue")
        ->excludes(Text("-e,--exchange", "NAME", given_.exchange,
                        "The exchange, if not the transport's"))
        ->excludes(Text("-k,--key", "KEY", given_.key, "The routing key"));
    Transport();
    Bus();
    Text("--id", "ID", *message.mutable_message_id(), "Default: a new UUID");
    Text("--content-type", "TYPE", *message.mutable_content_type(),
         "Such as application/json");
    Text("--content-encoding", "NAME", *message.mutable_content_encoding(),
         "Such as gzip");
    app_->add_option_function<uint32_t>(
            "--priority", [&message](uint32_t n) { message.set_priority(n); },
            "0 to 255")
        ->type_name("N");
    app_->add_flag_callback(
        "--transient", [&message] { message.set_transient(true); },
        "Let a restart of the broker lose it");
    Time("--ttl", given_.ttl, "Expire it after this long in a queue");
  }

  void Envelope(const char* name_help) {
    v1::Envelope& envelope = given_.envelope;
    Text("NAME", "", *envelope.mutable_name(), name_help);
    Payload("DATA", "Any JSON value. Default: null");
    Text("--id", "ID", *envelope.mutable_id(), "Default: a new UUID");
    const auto format = [&](const char* name, v1::EnvelopeFormat value,
                            const char* help) {
      return app_->add_flag_callback(
          name, [&envelope, value] { envelope.set_format(value); }, help);
    };
    CLI::Option* raw = format("--raw", v1::ENVELOPE_FORMAT_RAW,
                              "Send the data as the body, with no envelope");
    format("--cloud-event", v1::ENVELOPE_FORMAT_CLOUD_EVENT,
           "The data is a whole CloudEvent, which gives the name")
        ->excludes(raw);
    Text("--content-type", "TYPE", *envelope.mutable_content_type(),
         "Of a raw body")
        ->needs(raw);
  }

  void Deliveries() {
    Count("-n,--count", "Exit after this many. Default: run until Ctrl-C");
    app_->add_flag_callback(
            "--body", [&given = given_] { given.format = Format::kBody; },
            "Print only each body, and a newline")
        ->excludes(Json());
  }

  void Selection() {
    Queue("The queue that they failed in; \"\" for those without one");
    app_->add_flag("--all")
        ->description("All that are parked now, which is the default")
        ->excludes(Repeated("--id", "ID", given_.ids,
                            "Only the message with this id. Repeatable"))
        ->excludes(Count("-n,--limit", "Only the oldest N"));
  }

  void Connection() {
    ConnectArguments& connect = given_.connect;
    for (CLI::Option* option : {
             Bytes("-a,--address", "ADDRESS", connect.address,
                   "unix:PATH or HOST:PORT. Default: $SIDEHARE_ADDRESS, else\n"
                   "sidehare.sock in $XDG_RUNTIME_DIR or /run/sidehare"),
             Time("--wait", connect.wait,
                  "How long to wait for the daemon. Default: 2s; health: 0s"),
             Bytes("--token-file", "FILE", connect.token_file,
                   "Holds the bearer token"),
             app_->add_flag("--tls", connect.use_tls,
                            "Use TLS, as the next four also do"),
             Bytes("--ca-file", "FILE", connect.tls.ca_file, "The CA to trust"),
             Bytes("--cert-file", "FILE", connect.tls.cert_file,
                   "A client certificate"),
             Bytes("--key-file", "FILE", connect.tls.key_file, "Its key"),
             Bytes("--server-name", "NAME", connect.tls.server_name,
                   "The name in the daemon's certificate"),
         }) {
      option->group("Reaching the daemon");
    }
  }

 private:
  CLI::App* app_;
  Invocation& given_;
};

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_OPTIONS_H_
