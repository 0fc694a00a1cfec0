// Debian's gRPC is not built with TSan, which therefore cannot see that an
// operation starts before its tag comes out of the completion queue. These take
// the place of gRPC's own functions, and tell it that and no more.

#include <dlfcn.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

namespace {

template <typename Function>
Function* Original(Function* /*ours*/, const char* symbol) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)

// Internal to gRPC, which calls it for every kind of operation.
bool grpc_cq_begin_op(grpc_completion_queue* queue, void* tag) {
  static auto* const original = Original(
      grpc_cq_begin_op, "_Z16grpc_cq_begin_opP21grpc_completion_queuePv");
  __tsan_release(tag);
  return original(queue, tag);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* queue,
                                      gpr_timespec deadline, void* reserved) {
  static auto* const original =
      Original(grpc_completion_queue_next, "grpc_completion_queue_next");
  const grpc_event event = original(queue, deadline, reserved);
  if (event.type == GRPC_OP_COMPLETE) __tsan_acquire(event.tag);
  return event;
}

// NOLINTEND(readability-identifier-naming)
