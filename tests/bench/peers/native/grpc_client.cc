// A lean application of the daemon. Its parts are headers, since each file that
// includes gRPC takes many seconds to compile.

#include <string>

#include "tests/bench/peers/native/grpc_calls.h"
#include "tests/bench/peers/native/grpc_receiver.h"
#include "tests/bench/peers/native/grpc_sender.h"
#include "tests/bench/peers/native/grpc_servers.h"
#include "tests/bench/peers/native/load.h"

namespace sidehare::bench {
namespace {

Result RunOnce(const Settings& settings, Calls& calls, const std::string& body,
               uint64_t count) {
  const std::string& api = settings.api;
  const v1::PatternKind pattern = PatternOf(settings);
  if (settings.mode == "consume") {
    if (pattern != v1::PATTERN_KIND_UNSPECIFIED) {
      return Receiver<v1::ListenResponse>(settings, calls, body, count).Run();
    }
    return Receiver<v1::ConsumeResponse>(settings, calls, body, count).Run();
  }
  Sender sender(settings, calls, body, count);
  if (settings.mode == "request") {
    if (pattern == v1::PATTERN_KIND_QUERY) return sender.Queries();
    return api == "unary" ? sender.Requests() : sender.RequestStream();
  }
  if (settings.mode != "publish") Die("no such --mode");
  if (api == "unary") return sender.Unary();
  if (api == "as-event") return sender.UnaryAsEvent();
  if (api == "batch") return sender.Batches();
  if (pattern == v1::PATTERN_KIND_EVENT) return sender.Events();
  if (pattern == v1::PATTERN_KIND_NOTIFICATION) return sender.Notifications();
  if (pattern == v1::PATTERN_KIND_COMMAND) return sender.Commands();
  if (!api.empty()) Die("no such --api");
  return sender.Stream();
}

void Run(const Settings& settings) {
  if (settings.mode == "serve") return Serve(settings);
  Calls calls(settings);
  const std::string body = Body(settings.size);
  AnswerDriver(
      [&](uint64_t count) { return RunOnce(settings, calls, body, count); });
}

}  // namespace
}  // namespace sidehare::bench

int main(int argc, char** argv) {
  sidehare::bench::Run(sidehare::bench::ParseSettings(argc, argv));
}
