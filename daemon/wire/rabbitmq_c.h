#ifndef SIDEHARE_DAEMON_WIRE_RABBITMQ_C_H_
#define SIDEHARE_DAEMON_WIRE_RABBITMQ_C_H_

// rabbitmq-c moved its headers in 0.12. Only its stateless codec is used: its
// own I/O cannot batch, can block without limit and can drop frames.
#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/framing.h>
#else
#include <amqp.h>
#include <amqp_framing.h>
#endif

#include "absl/strings/string_view.h"

namespace sidehare {

// The library's struct is not const, but its encoder only reads.
inline amqp_bytes_t AsBytes(absl::string_view text) {
  return {text.size(), const_cast<char*>(text.data())};
}

inline absl::string_view AsView(amqp_bytes_t bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

// Holds the structs that the codec decodes into.
class Pool {
 public:
  Pool() { init_amqp_pool(&pool_, 4096); }
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { empty_amqp_pool(&pool_); }

  // Invalidates all that came from it.
  void Recycle() { recycle_amqp_pool(&pool_); }
  amqp_pool_t* get() { return &pool_; }

 private:
  amqp_pool_t pool_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_WIRE_RABBITMQ_C_H_
