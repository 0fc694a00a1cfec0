#include <CLI/CLI.hpp>
#include <iostream>
#include <string>

#include "absl/status/status.h"
#include "daemon/base/event_loop.h"
#include "daemon/base/log.h"
#include "daemon/base/status_macros.h"
#include "daemon/config/load.h"
#include "daemon/middleware/chain.h"
#include "daemon/server/run.h"
#include "sidehare/version.h"

namespace sidehare {
namespace {

absl::Status Run(const std::string& path) {
  absl::Status status = RunDaemon(path);
  FlushLog();
  return status;
}

absl::Status Check(const std::string& path) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(path));
  for (const std::string& warning : config.warnings) {
    std::cerr << "warning: " << warning << '\n';
  }
  EventLoop loop;
  RETURN_IF_ERROR(BuildChains(loop, config).status());
  std::cout << path << " is valid\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace sidehare

int main(int argc, char** argv) {
  CLI::App app("Sidehare holds an application's RabbitMQ connections.",
               "sidehare");
  app.set_version_flag("--version", "sidehare " SIDEHARE_VERSION);
  app.require_subcommand(1);

  std::string path;
  CLI::App* run = app.add_subcommand("run", "Run the daemon");
  CLI::App* check = app.add_subcommand(
      "check", "Check a configuration file, without connecting");
  for (CLI::App* command : {run, check}) {
    command->add_option("-c,--config", path, "The configuration file")
        ->type_name("FILE")
        ->required();
  }
  CLI11_PARSE(app, argc, argv);

  const absl::Status status =
      run->parsed() ? sidehare::Run(path) : sidehare::Check(path);
  if (status.ok()) return 0;
  std::cerr << status.message() << '\n';
  return 1;
}
