#ifndef SIDEHARE_DAEMON_BASE_BYTE_BUDGET_H_
#define SIDEHARE_DAEMON_BASE_BYTE_BUDGET_H_

#include <cstddef>
#include <utility>

namespace sidehare {

// Counts bytes against a limit. Callers decide what to do when it is reached.
// It must outlive its leases.
class ByteBudget {
 public:
  // Gives its bytes back when it is destroyed.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept { *this = std::move(other); }
    Lease& operator=(Lease&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Lease() {
      if (budget_ != nullptr) budget_->used_ -= bytes_;
    }

   private:
    friend class ByteBudget;
    Lease(ByteBudget* budget, size_t bytes) : budget_(budget), bytes_(bytes) {}

    ByteBudget* budget_ = nullptr;
    size_t bytes_ = 0;
  };

  explicit ByteBudget(size_t limit) : limit_(limit) {}

  // Succeeds also past the limit.
  [[nodiscard]] Lease Take(size_t bytes) {
    used_ += bytes;
    return {this, bytes};
  }

  size_t limit() const { return limit_; }
  size_t used() const { return used_; }
  size_t available() const { return used_ < limit_ ? limit_ - used_ : 0; }

 private:
  size_t limit_;
  size_t used_ = 0;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_BYTE_BUDGET_H_
