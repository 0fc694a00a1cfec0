// Drives the C++ client, as tests/conformance/README.md says.

#include <grpcpp/client_context.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <future>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "sidehare/admin.h"
#include "sidehare/patterns.h"
#include "tests/conformance/drivers/cpp/translate.h"

namespace sidehare::conformance {
namespace {

using client::Client;

struct Order {
  std::string sku;
  int quantity = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, sku, quantity)

template <typename T>
class Registry {
 public:
  void Put(int key, T value) {
    const std::lock_guard lock(mutex_);
    values_[key] = std::move(value);
  }
  T Get(int key) {
    const std::lock_guard lock(mutex_);
    return values_.at(key);
  }

 private:
  std::mutex mutex_;
  std::map<int, T> values_;
};

void Check(const absl::Status& status) {
  if (!status.ok()) throw absl::BadStatusOrAccess(status);
}

std::string CodeOf(const absl::Status& status) {
  return absl::StatusCodeToString(status.code());
}

class Driver {
 public:
  void Answer(const Json& command) {
    Json line = {{"id", command["id"]}};
    try {
      line["result"] = Perform(command);
    } catch (const absl::BadStatusOrAccess& failure) {
      line["error"] = {{"code", CodeOf(failure.status())},
                       {"message", std::string(failure.status().message())}};
    }
    Write(line);
  }

 private:
  using Settle = std::function<void(const Json& outcome)>;

  Json Perform(const Json& command) {
    const std::string op = command["op"];
    if (op == "connect") {
      clients_.Put(command["id"],
                   Client::Connect(ReadOptions(command)).value());
      return nullptr;
    }
    Client& client = *clients_.Get(command["client"]);
    if (op == "close") {
      client.Close();
    } else if (op == "flush") {
      client.Flush();
    } else if (op == "settle") {
      settlers_.Get(command["delivery"])(command["outcome"]);
    } else if (op == "stop") {
      const auto subscription = subscriptions_.Get(command["consumer"]);
      subscription->Stop();
      Check(subscription->Wait());
    } else if (op == "iterate") {
      Iterate(client, command);
    } else if (op == "consume" || op == "serve" || op == "listen") {
      subscriptions_.Put(command["id"], Subscribe(client, command).value());
    } else if (command.contains("messages")) {
      return PublishAll(client, command);
    } else {
      return Call(client, command);
    }
    return nullptr;
  }

  static Json Call(Client& client, const Json& command) {
    const std::string op = command["op"];
    const std::string target = command.value("target", "");
    const std::string name = command.value("name", "");
    const Json data = command.value("json", Json());
    const v1::Envelope envelope = client::JsonEnvelope(name, data);
    if (op == "emit_event") return client.EmitEvent(envelope).value();
    if (op == "emit_notification") {
      return client.EmitNotification(envelope).value();
    }
    if (op == "send_command") {
      return client.SendCommand(target, envelope).value();
    }
    if (op == "query") {
      return client::Query<Json>(client, target, name, data).value();
    }
    if (op == "publish") {
      return client.Publish(ReadPublish(command["message"])).value();
    }
    if (op == "request") {
      return Describe(client
                          .Request(ReadPublish(command["message"]),
                                   ReadMs(command, "timeout_ms"))
                          .value());
    }
    return Administer(client, command);
  }

  static Json Administer(Client& client, const Json& command) {
    if (command["op"] == "declare") {
      v1::DeclareRequest request;
      *request.mutable_topology() = ReadTopology(command["topology"]);
      const auto names = client.Declare(request).value().queue_names();
      return std::vector<std::string>(names.begin(), names.end());
    }
    if (command["op"] == "delete_queue") {
      v1::DeleteQueueRequest request;
      request.set_queue(command.value("queue", ""));
      request.set_force(true);
      return client.DeleteQueue(request).value().deleted_messages();
    }
    v1::GetQueueRequest request;
    v1::GetQueueResponse response;
    request.set_queue(command.value("queue", ""));
    Check(client::FromGrpc(
        v1::AdminService::Stub(client.channel())
            .GetQueue(client.NewContext().get(), request, &response)));
    return response.ready_messages();
  }

  Json PublishAll(Client& client, const Json& command) {
    std::vector<v1::PublishRequest> requests;
    for (const Json& message : command["messages"]) {
      requests.push_back(ReadPublish(message));
    }
    Json results = Json::array();
    if (command["op"] == "publish_many") {
      for (const auto& result : client.PublishMany(std::move(requests))) {
        results.push_back(CodeOf(result.status()));
      }
      return results;
    }
    std::vector<std::future<Client::Published>> futures;
    for (v1::PublishRequest& request : requests) {
      futures.push_back(client.PublishAsync(std::move(request)));
      Write({{"id", command["id"]}, {"event", "accepted"}});
    }
    for (auto& future : futures) {
      const Client::Published result = future.get();
      results.push_back({{"code", CodeOf(result.status())}});
      if (result.ok()) results.back()["id"] = *result;
    }
    return results;
  }

  absl::StatusOr<std::shared_ptr<client::Subscription>> Subscribe(
      Client& client, const Json& command) {
    const auto handle = [=, this, &client](const v1::Delivery& delivery) {
      Json outcome = AwaitOutcome(command, Describe(delivery));
      if (outcome.contains("publish")) {
        Check(client.Publish(ReadPublish(outcome["publish"])).status());
        client.Flush();
      }
      return outcome;
    };
    if (command["op"] == "consume") {
      return client.Consume(ReadConsume(command), [=](const v1::Delivery& it) {
        return ReadOutcome(handle(it));
      });
    }
    if (command["op"] == "serve") {
      return client.Serve(ReadConsume(command), [=](const v1::Delivery& it) {
        return std::get<v1::ReplyRequest>(ReadOutcome(handle(it)).call())
            .message();
      });
    }
    const auto listen = [=, this](const Order& order, const v1::Incoming& it) {
      return ReadOutcome(AwaitOutcome(command, {{"name", it.envelope().name()},
                                                {"source", it.source()},
                                                {"attempt", it.attempt()},
                                                {"json", order}}));
    };
    if (command["kind"] != "query") {
      return client::Listen<Order>(client, ReadListen(command), listen);
    }
    return client::Serve<Order, Json>(
        client, ReadListen(command),
        [=](const Order& order, const v1::Incoming& it) {
          const client::Outcome reply = listen(order, it);
          return client::ParseJson(
              std::get<v1::ReplyRequest>(reply.call()).message().body());
        });
  }

  void Iterate(Client& client, const Json& command) {
    std::thread([this, command,
                 receiver = client.Consume(ReadConsume(command)).value()] {
      for (auto& [delivery, receipt] : *receiver) {
        Announce(command, Describe(delivery),
                 [kept = std::make_shared<client::Receipt>(std::move(receipt))](
                     const Json& outcome) {
                   Check(kept->Settle(ReadOutcome(outcome)));
                 });
      }
    }).detach();
  }

  Json AwaitOutcome(const Json& command, Json event) {
    const auto coming = std::make_shared<std::promise<Json>>();
    std::future<Json> future = coming->get_future();
    Announce(command, std::move(event),
             [coming](const Json& outcome) { coming->set_value(outcome); });
    return command.contains("outcome") ? command["outcome"] : future.get();
  }

  void Announce(const Json& command, Json event, Settle settle) {
    const int number = ++deliveries_;
    settlers_.Put(number, std::move(settle));
    event["delivery"] = number;
    Write({{"id", command["id"]}, {"event", std::move(event)}});
  }

  void Write(const Json& line) {
    const std::lock_guard lock(output_);
    std::cout << line.dump() << '\n' << std::flush;
  }

  Registry<std::shared_ptr<Client>> clients_;
  Registry<std::shared_ptr<client::Subscription>> subscriptions_;
  Registry<Settle> settlers_;
  std::atomic<int> deliveries_ = 0;
  std::mutex output_;
};

}  // namespace
}  // namespace sidehare::conformance

// NOLINTNEXTLINE(bugprone-exception-escape): a bad command should end the run.
int main() {
  using sidehare::conformance::Json;
  std::cin.tie(nullptr);
  sidehare::conformance::Driver driver;
  for (std::string line; std::getline(std::cin, line);) {
    std::thread([&driver, command = Json::parse(line)] {
      driver.Answer(command);
    }).detach();
  }
  std::_Exit(0);
}
