#include "daemon/base/log.h"
#include "daemon/middleware/middleware.h"

namespace sidehare {
namespace {

class Logger final : public ImmediateMiddleware {
  absl::Status Handle(const std::string& bus, const Passage& passage,
                      v1::Message& message) override {
    if (!LogEnabled(LogLevel::kInfo)) return absl::OkStatus();
    const LogField bus_name("bus", bus);
    const LogField type("type", message.type());
    const LogField id("message_id", message.message_id());
    const LogField bytes("bytes", message.body().size());
    if (passage.direction == Passage::Direction::kPublish) {
      Log(LogLevel::kInfo, "publishing", {bus_name, type, id, bytes});
    } else {
      Log(LogLevel::kInfo, "delivering",
          {bus_name, type, id, bytes, {"queue", passage.queue}});
    }
    return absl::OkStatus();
  }
};

}  // namespace

std::shared_ptr<Middleware> NewLogger() { return std::make_shared<Logger>(); }

}  // namespace sidehare
