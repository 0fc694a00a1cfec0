#include "daemon/transport/amqp/amqp_transport.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/model/helper_queues.h"
#include "daemon/transport/amqp/amqp_subscription.h"
#include "daemon/transport/amqp/connector.h"
#include "daemon/transport/amqp/declarer.h"
#include "daemon/transport/amqp/kept_topology.h"
#include "daemon/transport/amqp/publisher.h"
#include "daemon/transport/amqp/topology_calls.h"

namespace sidehare::amqp {
namespace {

class AmqpTransport : public Transport, private Connector::Listener {
 public:
  AmqpTransport(EventLoop& loop, TransportConfig config,
                absl::string_view name_space, ByteBudget& unsettled)
      : loop_(loop),
        config_(std::move(config)),
        unsettled_(unsettled),
        connector_(loop, config_, *this),
        calls_(loop, config_, connector_, ScratchQueue(name_space),
               [this](const std::string& queue) { OnMissing(queue); }),
        declarer_(loop, config_.name, calls_),
        publisher_(loop, connector_, declarer_),
        kept_(declarer_),
        waiting_timer_(loop) {
    maintained_[kFileOwner] =
        declarer_.Hold(Declarer::Kind::kRequired, config_.topology);
  }

  void Publish(Publication publication, Done done) override {
    publisher_.Publish(std::move(publication), std::move(done));
  }

  std::unique_ptr<Subscription> Subscribe(SubscribeOptions options,
                                          Subscriber& subscriber) override {
    return std::make_unique<AmqpSubscription>(
        AmqpSubscription::Context{loop_, connector_, declarer_, unsettled_,
                                  subscriptions_},
        std::move(options), subscriber);
  }

  void Declare(v1::Topology topology, bool keep, Done done) override {
    WhenUp([this, topology = std::move(topology), keep,
            done = std::move(done)](const absl::Status& up) mutable {
      if (!up.ok()) return done(up);
      declarer_.DeclareOnce(
          topology, [this, topology, keep,
                     done = std::move(done)](absl::Status status) mutable {
            if (status.ok() && keep) kept_.Add(topology);
            done(std::move(status));
          });
    });
  }

  void Unbind(v1::UnbindRequest request, Done done) override {
    calls_.Unbind(
        request, IsExclusive(request.queue()),
        [this, request, done = std::move(done)](absl::Status status) mutable {
          if (status.ok()) kept_.RemoveBinding(request);
          done(std::move(status));
        });
  }

  void DeleteExchange(std::string name, bool force, Done done) override {
    calls_.DeleteExchange(
        name, force,
        [this, name, done = std::move(done)](absl::Status status) mutable {
          if (status.ok()) kept_.RemoveExchange(name);
          done(std::move(status));
        });
  }

  void DeleteQueue(std::string name, bool force,
                   DoneWith<uint64_t> done) override {
    calls_.DeleteQueue(name, IsExclusive(name), force,
                       [this, name, done = std::move(done)](
                           absl::StatusOr<uint64_t> deleted) mutable {
                         if (deleted.ok()) kept_.RemoveQueue(name);
                         done(std::move(deleted));
                       });
  }

  void PurgeQueue(std::string name, DoneWith<uint64_t> done) override {
    calls_.PurgeQueue(name, IsExclusive(name), std::move(done));
  }

  void GetQueue(std::string name, DoneWith<QueueCounts> done) override {
    // After the declarations, so that a queue of the file is never missing.
    WhenUp([this, name = std::move(name),
            done = std::move(done)](const absl::Status& up) mutable {
      if (!up.ok()) return done(up);
      declarer_.DeclareOnce({}, [this, name, done = std::move(done)](
                                    const absl::Status& declared) mutable {
        if (!declared.ok()) return done(declared);
        calls_.GetQueue(name, IsExclusive(name), std::move(done));
      });
    });
  }

  void Maintain(const std::string& owner, v1::Topology topology) override {
    maintained_[owner] =
        declarer_.Hold(Declarer::Kind::kRequired, std::move(topology));
  }

  const v1::Queue* FindQueue(absl::string_view name) const override {
    return declarer_.FindQueue(name);
  }

  UserCheck CheckUser(absl::string_view user_id) const override {
    const std::string own = user();
    if (own.empty()) return UserCheck::kUnknown;
    return own == user_id ? UserCheck::kAccepted : UserCheck::kRefused;
  }

  std::string user() const override {
    if (config_.connection.external_auth) return "";
    if (connector_.up()) return connector_.publishing().username();
    return config_.connection.username_file.empty()
               ? connector_.address().username
               : "";
  }

  void Describe(v1::TransportStatus& status) const override {
    status.set_address(connector_.address().ToString());
    status.set_reconnects(std::max<uint64_t>(connector_.connects(), 1) - 1);
    if (!connector_.up()) {
      status.set_state(v1::TRANSPORT_STATE_CONNECTING);
      status.add_problems(connector_.problem());
      return;
    }
    status.set_state(declarer_.Describe(status)
                         ? v1::TRANSPORT_STATE_READY
                         : v1::TRANSPORT_STATE_DECLARING);
    if (const auto& reason = connector_.publishing().blocked()) {
      status.set_state(v1::TRANSPORT_STATE_BLOCKED);
      status.add_problems(
          absl::StrCat("the broker has blocked publishing: ", *reason));
    }
    std::set<std::string> timeouts;
    for (const AmqpSubscription* subscription : subscriptions_) {
      timeouts.insert(subscription->TimeoutProblem());
    }
    timeouts.erase("");
    status.mutable_problems()->Add(timeouts.begin(), timeouts.end());
  }

  void Close(Task done) override { connector_.Close(std::move(done)); }

 private:
  struct Waiting {
    TimePoint deadline;
    Done done;
  };

  // Publishes wait for every binding that an application has asked for, but
  // not for the daemon's own queues.
  void OnUp() override {
    declarer_.OnUp();
    calls_.OnUp();
    for (const bool background : {false, true}) {
      if (background) publisher_.OnUp();
      for (AmqpSubscription* subscription : Subscriptions()) {
        if (subscription->background() == background) subscription->Start();
      }
    }
    waiting_timer_.Cancel();
    for (Waiting& waiting : std::exchange(waiting_, {})) {
      waiting.done(absl::OkStatus());
    }
  }

  void OnDown(const absl::Status& why) override {
    publisher_.OnDown();
    declarer_.OnDown();
    calls_.OnDown();
    for (AmqpSubscription* subscription : Subscriptions()) {
      if (subscriptions_.contains(subscription)) subscription->OnDown(why);
    }
  }

  void OnFlow() override { publisher_.Resume(); }

  void OnMissing(const std::string& queue) {
    for (AmqpSubscription* each : subscriptions_) each->OnMissing(queue);
  }

  // A copy, since a subscriber may subscribe when it is called.
  std::vector<AmqpSubscription*> Subscriptions() const {
    return {subscriptions_.begin(), subscriptions_.end()};
  }

  bool IsExclusive(absl::string_view name) const {
    const v1::Queue* const queue = FindQueue(name);
    return queue != nullptr && queue->exclusive();
  }

  void WhenUp(Done done) {
    if (connector_.up()) return done(absl::OkStatus());
    waiting_.push_back({Now() + config_.publish_timeout, std::move(done)});
    if (!waiting_timer_.pending()) ExpireWaiting();
  }

  void ExpireWaiting() {
    if (waiting_.empty()) return;
    waiting_timer_.At(waiting_.front().deadline, [this] {
      Done done = std::move(waiting_.front().done);
      waiting_.pop_front();
      ExpireWaiting();
      done(absl::UnavailableError(connector_.problem()));
    });
  }

  EventLoop& loop_;
  const TransportConfig config_;
  ByteBudget& unsettled_;
  Connector connector_;
  TopologyCalls calls_;
  Declarer declarer_;
  Publisher publisher_;
  KeptTopology kept_;
  std::map<std::string, std::shared_ptr<Declarer::Claim>> maintained_;
  absl::flat_hash_set<AmqpSubscription*> subscriptions_;
  std::deque<Waiting> waiting_;
  Timer waiting_timer_;
};

}  // namespace
}  // namespace sidehare::amqp

namespace sidehare {

std::unique_ptr<Transport> NewAmqpTransport(EventLoop& loop,
                                            const TransportConfig& config,
                                            absl::string_view name_space,
                                            ByteBudget& unsettled) {
  return std::make_unique<amqp::AmqpTransport>(loop, config, name_space,
                                               unsettled);
}

}  // namespace sidehare
