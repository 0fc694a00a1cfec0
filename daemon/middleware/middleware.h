#ifndef SIDEHARE_DAEMON_MIDDLEWARE_MIDDLEWARE_H_
#define SIDEHARE_DAEMON_MIDDLEWARE_MIDDLEWARE_H_

#include <cstddef>
#include <map>
#include <memory>
#include <string>

#include "daemon/middleware/chain.h"

namespace sidehare {

// One step of a Chain. Several chains may share it.
class Middleware {
 public:
  virtual ~Middleware() = default;

  // Works on the items that are still OK. Passages are done in the order in
  // which they came. `bus`, `passage` and this live until `done` is called.
  virtual void Process(const std::string& bus, Passage& passage, Task done) = 0;
};

// Middleware that needs to wait for nothing.
class ImmediateMiddleware : public Middleware {
 public:
  void Process(const std::string& bus, Passage& passage, Task done) final {
    for (Passage::Item& item : passage.items) {
      if (item.status.ok()) item.status = Handle(bus, passage, *item.message);
    }
    done();
  }

 private:
  virtual absl::Status Handle(const std::string& bus, const Passage& passage,
                              v1::Message& message) = 0;
};

// Logs one line for each message, without its body or headers.
std::shared_ptr<Middleware> NewLogger();

// Copies a publish call's trace context into messages that have none.
std::shared_ptr<Middleware> NewTracing();

// Checks a body against the JSON Schema of its message's type. Without one, a
// body whose content type says JSON must be JSON. `schemas` has their paths.
absl::StatusOr<std::shared_ptr<Middleware>> NewValidator(
    const std::map<std::string, std::string>& schemas);

// Asks the application's MiddlewareService.
std::shared_ptr<Middleware> NewRemote(EventLoop& loop, const std::string& name,
                                      RemoteMiddlewareConfig config,
                                      size_t max_message_size);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_MIDDLEWARE_MIDDLEWARE_H_
