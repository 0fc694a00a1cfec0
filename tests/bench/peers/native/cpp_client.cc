// Our C++ client, used as its README shows.

#include <future>
#include <memory>
#include <string>

#include "sidehare/client.h"
#include "tests/bench/peers/native/load.h"

namespace sidehare::bench {
namespace {

template <typename T>
T OrDie(absl::StatusOr<T> result) {
  if (!result.ok()) Die(result.status().ToString());
  return *std::move(result);
}

Result Publish(const Settings& settings, client::Client& daemon,
               uint64_t count) {
  const std::string body = Body(settings.size);
  for (uint64_t sent = 0; sent < count; ++sent) {
    v1::PublishRequest request =
        client::ToQueue(settings.queue, client::BytesMessage(body));
    if (settings.window == 1) {
      OrDie(daemon.Publish(std::move(request)));
    } else {
      daemon.PublishAsync(std::move(request), OrDie<std::string>);
    }
  }
  daemon.Flush();
  return {.messages = count};
}

Result Consume(const Settings& settings, client::Client& daemon,
               uint64_t count) {
  Result result;
  std::promise<void> done;
  v1::ConsumeRequest request = client::FromQueue(settings.queue);
  request.set_prefetch(settings.prefetch);
  const auto subscription =
      OrDie(daemon.Consume(request, [&](const v1::Delivery& delivery) {
        result.bytes += delivery.message().body().size();
        if (++result.messages == count) done.set_value();
      }));
  done.get_future().wait();
  return result;
}

void Run(const Settings& settings) {
  if (settings.mode != "publish" && settings.mode != "consume") {
    Die("--mode must be publish or consume");
  }
  const auto run = settings.mode == "publish" ? Publish : Consume;
  const std::unique_ptr<client::Client> daemon = OrDie(client::Client::Connect(
      {.address = settings.address, .max_buffered_messages = settings.window}));
  AnswerDriver([&](uint64_t count) { return run(settings, *daemon, count); });
}

}  // namespace
}  // namespace sidehare::bench

int main(int argc, char** argv) {
  sidehare::bench::Run(sidehare::bench::ParseSettings(argc, argv));
}
