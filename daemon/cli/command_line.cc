#include "daemon/cli/command_line.h"

#include <CLI/CLI.hpp>
#include <map>
#include <memory>

#include "absl/strings/ascii.h"
#include "daemon/base/text.h"
#include "daemon/cli/io.h"
#include "daemon/cli/options.h"
#include "sidehare/version.h"

namespace sidehare::cli {
namespace {

constexpr int kUsageError = 2;

// Without CLI11's lists of the options that each one needs or excludes.
class PlainFormatter : public CLI::Formatter {
 public:
  PlainFormatter() { column_width(28); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_expected_min() == 0 ? "" : " " + option->get_type_name();
  }
};

class CommandLine {
 public:
  explicit CommandLine(Invocation& given) : given_(given) {
    app_.set_version_flag("--version", "sidehare " SIDEHARE_VERSION);
    app_.formatter(std::make_shared<PlainFormatter>());
    app_.require_subcommand(0, 1);
    app_.footer("`sidehare COMMAND --help` lists a command's options.");
    AddFileCommands();
    AddMessageCommands();
    AddPatternCommands();
    AddAdminCommands();
    // Last, so that help lists them last.
    for (const auto& [command, action] : actions_) {
      if (std::holds_alternative<DaemonCommand>(action)) {
        Options(command, given_).Connection();
      }
    }
  }

  Action Parse(int argc, const char* const* argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::Success& request) {
      return ExitCode{app_.exit(request)};
    } catch (const CLI::ParseError& error) {
      Note(std::string(error.what()) + "\nRun with --help for the usage.");
      return ExitCode{kUsageError};
    }
    for (const auto& [command, action] : actions_) {
      if (command->parsed()) return action;
    }
    Note(app_.help());
    return ExitCode{kUsageError};
  }

 private:
  CLI::App* AddGroup(const char* name, const char* help) {
    return app_.add_subcommand(name, help)->group(heading_)->footer("");
  }

  Options Add(const char* name, Action action, const char* help,
              CLI::App* parent = nullptr) {
    CLI::App* command =
        parent == nullptr
            ? AddGroup(name, help)
            : parent->add_subcommand(name, help)->group("Commands");
    actions_[command] = action;
    return {command, given_};
  }

  void AddFileCommands() {
    heading_ = "The daemon and its file";
    Add("run", Run, "Run the daemon").Config();
    Add("check", Check, "Check a file, without connecting").Config();

    Options definitions =
        Add("definitions", PrintDefinitions,
            "Print what a file needs, for rabbitmqctl import_definitions");
    definitions.Config();
    definitions.Text("--transport", "NAME", given_.definitions.transport,
                     "With several brokers: one transport of the one to print");
    definitions.Repeated("--event", "NAME", given_.definitions.events,
                         "Bind this Reactive Commons event. Repeatable");
    definitions
        ->add_flag_callback(
            "--no-permissions",
            [this] { given_.definitions.permissions = false; },
            "Leave the user's permissions as they are")
        ->excludes(definitions.Text("--user", "NAME", given_.definitions.user,
                                    "Who gets the permissions. Default: the "
                                    "file's user"));

    Add("graph", PrintGraph, "Draw a file's topology as Mermaid").Config();
    Add("schema", PrintSchema, "Print the file's JSON Schema, for editors");
  }

  void AddMessageCommands() {
    heading_ = "Messages";
    Options publish = Add("publish", Publish,
                          "Publish an argument, a file or lines of input");
    publish.Message("Default: each line of standard input is a message");
    v1::Message& message = given_.properties;
    publish.Text("--correlation-id", "ID", *message.mutable_correlation_id(),
                 "The correlation_id property");
    publish.Text("--reply-to", "QUEUE", *message.mutable_reply_to(),
                 "The reply_to property");
    publish.Time("--delay", given_.delay, "Deliver it after this long");
    publish->add_flag("--allow-unroutable", given_.allow_unroutable,
                      "Succeed even if no queue takes it");
    publish.Time("--timeout", given_.timeout,
                 "The longest wait for a confirm. Default: 60s", false);
    publish->footer("Example: sidehare publish -t order.created '{\"id\": 7}'");

    Options consume =
        Add("consume", Consume, "Print a queue's messages, and ack them");
    CLI::Option* queue = consume.Text("QUEUE", "", given_.queue, "The queue");
    CLI::Option* exchange =
        consume.Text("-e,--exchange", "NAME", given_.exchange,
                     "Instead, print copies of what this exchange routes");
    exchange->excludes(queue);
    consume
        .Repeated("-k,--key", "KEY", given_.keys,
                  "A binding key. Repeatable. Default: #")
        ->needs(exchange);
    consume.Text("--offset", "OFFSET", given_.offset,
                 "In a stream: first, last, next, a number or a time");
    consume.Transport();
    consume.Bus();
    consume.Deliveries();
    consume->callback([this] {
      if (!given_.queue && !given_.exchange) {
        throw CLI::RequiredError("QUEUE or --exchange");
      }
    });
    consume->footer("Example: sidehare consume orders --count 10 --json");

    Options request =
        Add("request", Request, "Send a request, and print the reply");
    request.Message("Default: empty");
    request.Time("--timeout", given_.timeout, kReplyTimeoutHelp, false);
    request.Json("Print the reply's properties too, as JSON");
  }

  void AddPatternCommands() {
    heading_ = "Reactive Commons";
    Add("emit", Emit, "Emit a domain event").Envelope("The event's name");
    Add("notify", Notify, "Emit a notification").Envelope("Its name");

    Options command = Add("command", Command, "Send a command");
    command.Text("TARGET", "", given_.target, "The application")->required();
    command.Envelope("The command's name");
    command.Time("--delay", given_.delay, "Deliver it after this long");

    Options query = Add("query", Query, "Send a query, and print the reply");
    query.Text("TARGET", "", given_.target, "The application")->required();
    query.Envelope("The resource");
    query.Time("--timeout", given_.timeout, kReplyTimeoutHelp, false);

    Options listen = Add("listen", Listen,
                         "Print what comes for this application, and ack it");
    listen
        ->add_option_function<std::string>(
            "KIND",
            [this](const std::string& text) { given_.kind = KindOf(text); },
            "event, notification, command or query")
        ->type_name("")
        ->required();
    listen.Text("NAME", "", given_.names, "Names or topic patterns")
        ->required();
    listen.Text("--reply", "JSON", given_.reply, "The answer to each query");
    listen.Deliveries();
    listen->footer("Example: sidehare listen event 'order.*'");
  }

  void AddAdminCommands() {
    heading_ = "Operations";
    Options status =
        Add("status", ShowStatus, "Show transports, consumers and problems");
    status.Time("--interval", given_.interval, "Default: 1s", false)
        ->needs(status->add_flag("-w,--watch", given_.watch,
                                 "Show rates, until Ctrl-C"));
    status.Json();

    Options health =
        Add("health", Health, "Exit with 0 if the daemon is ready");
    health->add_flag("--live", given_.live,
                     "Only ask that it answers, whatever its broker does");
    health->callback([&wait = given_.connect.wait] {
      wait = wait.value_or(client::Duration::zero());
    });

    CLI::App* queue = AddGroup("queue", "Inspect, empty or delete a queue");
    Options info =
        Add("info", QueueInfo, "Count messages and consumers", queue);
    info.Queue("The queue");
    info.Json();
    Add("purge", PurgeQueue, "Delete its ready messages", queue)
        .Queue("The queue");
    Options remove = Add("delete", DeleteQueue, "Delete the queue", queue);
    remove.Queue("The queue");
    remove->add_flag("--force", given_.force,
                     "Even if it has messages or consumers");

    CLI::App* parked =
        AddGroup("parked", "List, replay or delete failed messages");
    Options list =
        Add("list", ListParked, "Print them, and leave them parked", parked);
    list.Queue("The queue that they failed in; \"\" for those without one");
    list.Count("-n,--limit", "Print the oldest N. Default: 100");
    list.Json();
    Add("replay", ReplayParked, "Return them to their queue", parked)
        .Selection();
    Add("purge", PurgeParked, "Delete them", parked).Selection();
  }

  static v1::PatternKind KindOf(const std::string& text) {
    v1::PatternKind kind = v1::PATTERN_KIND_UNSPECIFIED;
    v1::PatternKind_Parse("PATTERN_KIND_" + absl::AsciiStrToUpper(text), &kind);
    if (kind != v1::PATTERN_KIND_UNSPECIFIED) return kind;
    throw CLI::ValidationError(
        "KIND", Quoted(text) + " is not event, notification, command or query");
  }

  static constexpr char kReplyTimeoutHelp[] =
      "The longest wait for the reply. Default: reply_timeout";

  Invocation& given_;
  CLI::App app_{
      "Sidehare holds an application's RabbitMQ connections, and serves it "
      "over gRPC.",
      "sidehare"};
  const char* heading_ = "";
  std::map<CLI::App*, Action> actions_;
};

}  // namespace

Action ParseCommandLine(int argc, const char* const* argv, Invocation& given) {
  return CommandLine(given).Parse(argc, argv);
}

}  // namespace sidehare::cli
