#ifndef SIDEHARE_DAEMON_BASE_CALLBACK_H_
#define SIDEHARE_DAEMON_BASE_CALLBACK_H_

#include <memory>
#include <utility>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace sidehare {

using Task = absl::AnyInvocable<void()>;
using Done = absl::AnyInvocable<void(absl::Status)>;
template <typename T>
using DoneWith = absl::AnyInvocable<void(absl::StatusOr<T>)>;

// Runs a task when it is destroyed. Shared, it joins several operations.
class Finally {
 public:
  explicit Finally(Task task) : task_(std::move(task)) {}
  Finally(const Finally&) = delete;
  Finally& operator=(const Finally&) = delete;
  ~Finally() { task_(); }

 private:
  Task task_;
};

// A member that lets its owner hand out callbacks that may outlive it.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  // Wraps `callback` so that it does nothing after Reset() or destruction.
  template <typename Callback>
  auto Guard(Callback callback) const {
    return [alive = std::weak_ptr<char>(alive_),
            callback = std::move(callback)](auto&&... arguments) mutable {
      if (alive.expired()) return;
      callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  void Reset() { alive_ = std::make_shared<char>(); }

 private:
  std::shared_ptr<char> alive_ = std::make_shared<char>();
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_CALLBACK_H_
