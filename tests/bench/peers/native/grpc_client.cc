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
  if (settings.mode == "consume") {
    if (api == "events") {
      return Receiver<v1::ListenResponse>(settings, calls, body, count).Run();
    }
    return Receiver<v1::ConsumeResponse>(settings, calls, body, count).Run();
  }
  Sender sender(settings, calls, body, count);
  if (settings.mode == "request") {
    return api == "unary" ? sender.Requests() : sender.RequestStream();
  }
  if (settings.mode != "publish") Die("no such --mode");
  if (api == "unary") return sender.Unary();
  if (api == "as-event") return sender.UnaryAsEvent();
  if (api == "batch") return sender.Batches();
  if (api == "events") return sender.Events();
  if (!api.empty())
    Die("--api must be unary, as-event, batch, events, or empty to stream");
  return sender.Stream();
}

void Run(const Settings& settings) {
  if (settings.mode == "serve") return Serve(settings);
  Calls calls(settings.address);
  const std::string body = Body(settings.size);
  AnswerDriver(
      [&](uint64_t count) { return RunOnce(settings, calls, body, count); });
}

}  // namespace
}  // namespace sidehare::bench

int main(int argc, char** argv) {
  sidehare::bench::Run(sidehare::bench::ParseSettings(argc, argv));
}
