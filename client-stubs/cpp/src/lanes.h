#ifndef SIDEHARE_SRC_LANES_H_
#define SIDEHARE_SRC_LANES_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "src/publisher.h"

namespace sidehare::client {

// The `sync` message type whose handler this thread runs, if any.
inline thread_local std::string handled_sync_type;

// A publisher for the handlers of each `sync` message type, and the main one
// for all else. A handler's publishes would otherwise queue behind the one that
// waits for that handler. Thread-safe.
class Lanes {
 public:
  Lanes(std::shared_ptr<Connection> connection,
        std::shared_ptr<Declarations> declarations)
      : connection_(std::move(connection)),
        declarations_(std::move(declarations)),
        main_(connection_, declarations_) {}

  Publisher& Current() {
    if (handled_sync_type.empty()) return main_;
    const std::lock_guard lock(mutex_);
    if (closing_) return main_;
    return others_.try_emplace(handled_sync_type, connection_, declarations_)
        .first->second;
  }

  void Flush() {
    if (Publisher& lane = Current(); &lane != &main_) return lane.Flush();
    for (Publisher* lane : All()) lane->Flush();
  }

  void Close() {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    for (Publisher* lane : All()) lane->Close();
  }

 private:
  std::vector<Publisher*> All() {
    std::vector<Publisher*> all = {&main_};
    const std::lock_guard lock(mutex_);
    for (auto& [type, lane] : others_) all.push_back(&lane);
    return all;
  }

  const std::shared_ptr<Connection> connection_;
  const std::shared_ptr<Declarations> declarations_;
  Publisher main_;

  std::mutex mutex_;  // Guards what follows.
  std::map<std::string, Publisher> others_;
  bool closing_ = false;
};

}  // namespace sidehare::client

#endif  // SIDEHARE_SRC_LANES_H_
