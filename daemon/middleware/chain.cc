#include "daemon/middleware/chain.h"

#include <utility>

#include "daemon/base/status_macros.h"
#include "daemon/middleware/middleware.h"

namespace sidehare {

Chain::Chain(std::string bus, std::vector<std::shared_ptr<Middleware>> steps)
    : plan_(std::make_shared<const Plan>(
          Plan{std::move(bus), std::move(steps)})) {}

void Chain::Run(Passage& passage, Task done) const {
  RunFrom(0, plan_, passage, std::move(done));
}

void Chain::RunFrom(size_t step, std::shared_ptr<const Plan> plan,
                    Passage& passage, Task done) {
  if (step == plan->steps.size()) return done();
  plan->steps[step]->Process(
      plan->bus, passage,
      [step, plan, &passage, done = std::move(done)]() mutable {
        RunFrom(step + 1, plan, passage, std::move(done));
      });
}

absl::StatusOr<Chains> BuildChains(EventLoop& loop, const Config& config) {
  std::map<std::string, std::shared_ptr<Middleware>> by_name = {
      {"logger", NewLogger()}, {"tracing", NewTracing()}};
  ASSIGN_OR_RETURN(by_name["validator"],
                   NewValidator(config.middleware.schemas));
  for (const auto& [name, remote] : config.middleware.remote) {
    by_name[name] =
        NewRemote(loop, name, remote, config.server.max_message_size);
  }
  Chains chains;
  for (const auto& [bus, names] : config.buses) {
    std::vector<std::shared_ptr<Middleware>> steps;
    steps.reserve(names.size());
    for (const std::string& name : names) steps.push_back(by_name.at(name));
    chains.try_emplace(bus, bus, std::move(steps));
  }
  return chains;
}

}  // namespace sidehare
