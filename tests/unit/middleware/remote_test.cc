#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <mutex>

#include "absl/synchronization/notification.h"
#include "sidehare/v1/middleware.grpc.pb.h"
#include "tests/unit/middleware/fixture.h"

namespace sidehare {
namespace {

using Code = absl::StatusCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Does with each message what its body says.
class Application final : public v1::MiddlewareService::Service {
 public:
  Application(const std::string& address, EventLoop& loop) : loop_(loop) {
    server_ = grpc::ServerBuilder()
                  .AddListeningPort(address, grpc::InsecureServerCredentials())
                  .SetMaxReceiveMessageSize(-1)
                  .RegisterService(this)
                  .BuildAndStart();
  }
  ~Application() override {
    Release();
    server_->Shutdown();
  }

  bool AwaitHolding() {
    return loop_.RunUntil([this] { return holding_.HasBeenNotified(); });
  }
  void Release() {
    if (!released_.HasBeenNotified()) released_.Notify();
  }

  // Each as "bus direction count".
  std::vector<std::string> Calls() {
    const std::scoped_lock lock(mutex_);
    return calls_;
  }

 private:
  grpc::Status Process(grpc::ServerContext* /*context*/,
                       const v1::ProcessRequest* request,
                       v1::ProcessResponse* response) override {
    {
      const std::scoped_lock lock(mutex_);
      calls_.push_back(request->bus() + " " +
                       v1::Direction_Name(request->direction()) + " " +
                       std::to_string(request->messages_size()));
    }
    for (const v1::Message& message : request->messages()) {
      const std::string& body = message.body();
      if (body == "throw") return {grpc::StatusCode::INTERNAL, "oops"};
      if (body == "forget") continue;
      v1::Verdict& verdict = *response->add_verdicts();
      if (body == "refuse") verdict.set_refuse("no\nway");
      if (body.starts_with("edit"))
        verdict.mutable_replace()->set_body(body + "ed");
      if (body == "hold") {
        loop_.Post([this] { holding_.Notify(); });
        released_.WaitForNotification();
      }
    }
    return grpc::Status::OK;
  }

  EventLoop& loop_;
  absl::Notification holding_;
  absl::Notification released_;
  std::mutex mutex_;
  std::vector<std::string> calls_;
  std::unique_ptr<grpc::Server> server_;
};

class RemoteTest : public ChainTest {
 protected:
  RemoteTest() {
    config_.middleware.remote["app"] = {address_, std::chrono::seconds(10)};
    Build({"app", "tracing"});
    StartApplication();
  }

  void StartApplication() {
    application_ = std::make_unique<Application>(address_, loop_);
  }

  const std::string address_ = "unix:" + folder_ + "/app.sock";
  std::unique_ptr<Application> application_;
};

TEST_F(RemoteTest, EachVerdictAppliesToItsOwnMessage) {
  Batch batch({"pass", "failed before", "refuse", "edit"});
  batch.passage.items[1].status = absl::InvalidArgumentError("earlier");
  batch.messages[3].set_message_id("id");
  Pass(batch);
  EXPECT_EQ(batch.messages[0].body(), "pass");
  EXPECT_EQ(batch.reason(1), "earlier");
  EXPECT_EQ(batch.code(2), Code::kInvalidArgument);
  EXPECT_EQ(batch.reason(2), R"(middleware "app" refused it: "no\nway")");
  EXPECT_EQ(batch.messages[3].body(), "edited");
  EXPECT_EQ(batch.messages[3].message_id(), "id");
  EXPECT_THAT(application_->Calls(), ElementsAre("bus DIRECTION_PUBLISH 3"));
}

TEST_F(RemoteTest, WhatWaitsGoesInTheNextCallsInOrder) {
  Batch held({"hold"});
  Batch empty({});
  Batch one({"1"});
  Batch many(std::vector<std::string>(600, "m"));
  Batch delivery({"d"});
  delivery.passage.direction = Passage::Direction::kDeliver;
  Start(held);
  ASSERT_TRUE(application_->AwaitHolding());
  for (Batch* batch : {&empty, &one, &many, &delivery}) Start(*batch);
  application_->Release();
  Await(delivery);
  EXPECT_THAT(finished_, ElementsAre(&held, &empty, &one, &many, &delivery));
  EXPECT_THAT(
      application_->Calls(),
      ElementsAre("bus DIRECTION_PUBLISH 1", "bus DIRECTION_PUBLISH 500",
                  "bus DIRECTION_PUBLISH 101", "bus DIRECTION_DELIVER 1"));
}

TEST_F(RemoteTest, ALargeMessageGoesAloneAndMayNotOutgrowTheLimit) {
  const size_t limit = config_.server.max_message_size;
  Batch batch({"small", "edit" + std::string(limit - 6, 'x'),
               "edit" + std::string(limit - 5, 'x')});
  Pass(batch);
  EXPECT_EQ(batch.messages[1].body().size(), limit);
  EXPECT_THAT(batch.reason(2), HasSubstr("max_message_size"));
  EXPECT_EQ(application_->Calls().size(), 3);
}

TEST_F(RemoteTest, AFailedCallOrAWrongCountFailsAllItsMessages) {
  for (const auto& [body, reason] :
       {std::pair("throw", "INTERNAL: \"oops\""),
        std::pair("forget", "1 verdicts for 2 messages")}) {
    Batch batch({body, "edit"});
    Pass(batch);
    EXPECT_EQ(batch.code(1), Code::kUnavailable);
    EXPECT_THAT(batch.reason(1), HasSubstr(reason));
    EXPECT_EQ(batch.messages[1].body(), "edit");
  }
}

TEST_F(RemoteTest, ABacklogDoesNotWaitOutATimeoutForEachBatch) {
  config_.middleware.remote["app"].timeout = std::chrono::milliseconds(300);
  Build({"app"});
  std::vector<std::string> bodies(2000, "m");
  bodies[0] = "hold";
  Batch batch(bodies);
  Pass(batch);
  EXPECT_THAT(batch.reason(1999), HasSubstr("no answer in 300ms"));
}

TEST_F(RemoteTest, TheFirstCallAfterTheApplicationReturnsSucceeds) {
  for (int round = 0; round < 3; ++round) {
    application_.reset();
    Batch lost({"1"});
    Pass(lost);
    EXPECT_EQ(lost.code(), Code::kUnavailable);
    StartApplication();
    Batch found({"2"});
    Pass(found);
    EXPECT_EQ(found.reason(), "");
  }
}

TEST_F(RemoteTest, PassagesFinishAfterTheirChainIsDestroyed) {
  Batch held({"hold"});
  Batch waiting({"edit"});
  Start(held);
  ASSERT_TRUE(application_->AwaitHolding());
  Start(waiting);
  chains_.clear();
  application_->Release();
  Await(waiting);
  EXPECT_TRUE(held.done);
  EXPECT_EQ(waiting.messages[0].body(), "edited");
}

TEST_F(RemoteTest, DestroyingTheLoopCancelsACallInFlight) {
  Batch held({"hold"});
  config_.middleware.remote["app"].timeout = std::chrono::hours(1);
  const auto witness = std::make_shared<int>();
  {
    EventLoop loop;
    BuildChains(loop, config_)->at("bus").Run(held.passage, [witness] {});
    bool started = false;
    loop.Post([&] { started = true; });
    ASSERT_TRUE(loop.RunUntil([&] { return started; }));
    ASSERT_TRUE(application_->AwaitHolding());
  }
  EXPECT_EQ(witness.use_count(), 1);
}

}  // namespace
}  // namespace sidehare
