#include "daemon/bus/copy_store.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/log.h"
#include "daemon/base/text.h"
#include "daemon/model/helper_queues.h"
#include "daemon/wire/raw_properties.h"

namespace sidehare {
namespace {

// A wait may overshoot by this much, so that a delay which is itself a level
// takes one hop although a moment has passed.
constexpr int64_t kSlackMs = 10;
constexpr int64_t kUntouchedWaitMs = 1000;
// A declaration may leave a shorter wait, in a queue that is new too. And a
// queue that another daemon is still declaring refuses messages for a moment.
constexpr int kMaxRefusals = 6;
constexpr Backoff kRefusalBackoff = {.delay = std::chrono::milliseconds(20)};

v1::Topology TopologyOf(const v1::Queue& queue) {
  v1::Topology topology;
  *topology.add_queues() = queue;
  return topology;
}

std::string QueueFor(const std::string& name_space, int64_t due) {
  const int64_t left = due - UnixMillisNow();
  if (left <= 0) return DueQueueName(name_space);
  const auto longer = std::upper_bound(kWaitLevelsMs.begin() + 1,
                                       kWaitLevelsMs.end(), left + kSlackMs);
  return WaitQueueName(name_space, *std::prev(longer));
}

// Whether the broker takes the message from us with its `user_id`, if any.
bool KeepsUserId(const Transport& transport, const Content& content) {
  const absl::StatusOr<RawProperties> raw =
      RawProperties::Parse(content.properties);
  return raw.ok() && (!raw->user_id || transport.CheckUser(*raw->user_id) ==
                                           Transport::UserCheck::kAccepted);
}

}  // namespace

absl::StatusOr<std::optional<Stamp>> OpenCopy(const Transport& transport,
                                              Content& content) {
  absl::StatusOr<std::optional<Stamp>> found = RemoveStamp(content);
  if (!found.ok()) return found;
  if (const std::optional<Stamp>& stamp = *found;
      stamp && stamp->signer &&
      transport.CheckUser(*stamp->signer) != Transport::UserCheck::kAccepted) {
    DisownUserId(content);
  }
  return found;
}

ParkingPlace FindParkingPlace(const Bus& bus, Endpoint& origin,
                              const std::string& owner) {
  const Config& config = bus.config();
  std::string own = ParkedQueueName(owner.empty() ? config.name_space : owner);
  if (config.failure_transport.empty()) {
    return {&origin, std::move(own), false};
  }
  Endpoint* const failure = bus.endpoints().at(config.failure_transport).get();
  const auto& queues = failure->config.topology.queues();
  // What fails in the failure queue must not go round in it for ever.
  if (queues.empty() || (failure == &origin && queues[0].name() == owner)) {
    return {failure, std::move(own), true};
  }
  return {failure, queues[0].name(), true};
}

int64_t CopyStore::DueAfter(Duration delay) {
  // The clock's reading is rounded down.
  return UnixMillisNow() + CeilMillis(delay) + (delay.count() > 0 ? 1 : 0);
}

void CopyStore::Wait(const Content& original, Stamp stamp, TimePoint deadline,
                     Done done) {
  auto job = std::make_unique<Job>();
  job->queue = [this, due = stamp.due] {
    return QueueFor(bus_.config().name_space, due);
  };
  job->copy = [this, &original, stamp = std::move(stamp)]() mutable {
    return SignedCopy(original, stamp);
  };
  job->deadline = deadline;
  job->done = std::move(done);
  Put(std::move(job));
}

void CopyStore::WaitUntouched(const Content& content, Done done) {
  Put(std::make_unique<Job>(
      [this] {
        return WaitQueueName(bus_.config().name_space, kUntouchedWaitMs);
      },
      [this, &content] {
        Content copy = WithoutBrokerHistory(content);
        if (!KeepsUserId(*endpoint_.transport, copy)) DisownUserId(copy);
        return copy;
      },
      DefaultDeadline(), std::move(done)));
}

void CopyStore::Park(const Content& original, Stamp stamp, Done done) {
  stamp.due = 0;
  stamp.parked_at = UnixMillisNow();
  if (stamp.transport.empty()) stamp.transport = endpoint_.config.name;
  stamp.vhost = endpoint_.vhost();
  ParkingPlace place = FindParkingPlace(bus_, endpoint_, stamp.owner());
  CopyStore& store = *place.endpoint->copies;
  store.Put(std::make_unique<Job>(
      [queue = std::move(place.queue)] { return queue; },
      [&store, &original, stamp = std::move(stamp)]() mutable {
        return store.SignedCopy(original, stamp);
      },
      store.DefaultDeadline(),
      [this, done = std::move(done)](absl::Status status) mutable {
        if (status.ok()) ++endpoint_.counters.parked;
        done(std::move(status));
      }));
}

void CopyStore::Release(const Content& original, Stamp stamp, Done done) {
  const bool keep_user_id = KeepsUserId(*endpoint_.transport, original);
  stamp.signer = endpoint_.transport->user();
  endpoint_.transport->Publish(
      {.exchange = stamp.target_exchange,
       .routing_key = stamp.target_key,
       .content = ReleasedCopy(original, stamp, keep_user_id),
       .mandatory = !stamp.allow_unroutable,
       .deadline = DefaultDeadline()},
      std::move(done));
}

Content CopyStore::SignedCopy(const Content& original, Stamp& stamp) const {
  stamp.signer = endpoint_.transport->user();
  return StoredCopy(original, stamp);
}

void CopyStore::Put(JobPtr job) {
  auto& [queue, line] = *lines_.try_emplace(job->queue(), bus_.loop()).first;
  if (line.probing) return line.waiting.push_back(std::move(job));
  line.probing = !line.proven;
  Send(queue, line, std::move(job), line.probing);
}

// `queue` is the line's key, and so lasts as long as the line.
void CopyStore::Send(const std::string& queue, Line& line, JobPtr job,
                     bool probe) {
  Publication publication = {
      .routing_key = queue, .content = job->copy(), .deadline = job->deadline};
  endpoint_.transport->Publish(
      std::move(publication),
      [this, &queue, &line, probe,
       job = std::move(job)](absl::Status status) mutable {
        const bool missing = absl::IsFailedPrecondition(status);
        if ((!missing && !absl::IsResourceExhausted(status)) ||
            ++job->refusals > kMaxRefusals || Now() >= job->deadline) {
          if (probe) EndProbe(line, status.ok());
          return Finish(*job, queue, std::move(status));
        }
        line.proven = false;
        if (!probe) return Put(std::move(job));
        if (missing) return Declare(Definition(queue), line, std::move(job));
        const Duration pause = kRefusalBackoff.After(job->refusals);
        line.pause.After(pause,
                         [this, &queue, &line, job = std::move(job)]() mutable {
                           Send(queue, line, std::move(job), /*probe=*/true);
                         });
      });
}

v1::Queue CopyStore::Definition(const std::string& queue) const {
  const auto& own = endpoint_.config.topology.queues();
  if (endpoint_.config.name == bus_.config().failure_transport &&
      !own.empty() && own[0].name() == queue) {
    return own[0];
  }
  return HelperQueue(bus_.config().name_space, queue);
}

void CopyStore::Declare(const v1::Queue& queue, Line& line, JobPtr job) {
  Done declared = [this, &line, name = queue.name(),
                   job = std::move(job)](absl::Status status) mutable {
    if (!status.ok()) {
      EndProbe(line, /*proven=*/false);
      return Finish(*job, name, std::move(status));
    }
    line.waiting.push_front(std::move(job));
    EndProbe(line, /*proven=*/true);
  };
  if (!endpoint_.config.auto_setup || !queue.auto_setup()) {
    return declared(absl::PermissionDeniedError(
        "it does not exist, and auto_setup is off"));
  }
  endpoint_.transport->Declare(TopologyOf(queue), /*keep=*/false,
                               std::move(declared));
}

void CopyStore::EndProbe(Line& line, bool proven) {
  line.proven = proven;
  // Later, because a transport may answer at once and so lead back here.
  line.pause.After({}, [this, &line] {
    line.probing = false;
    while (!line.probing && !line.waiting.empty()) {
      JobPtr job = std::move(line.waiting.front());
      line.waiting.pop_front();
      Put(std::move(job));
    }
  });
}

void CopyStore::Finish(Job& job, const std::string& queue,
                       absl::Status status) {
  if (status.ok()) {
    problems_.erase(queue);
  } else if (!absl::IsUnavailable(status) &&
             !absl::IsDeadlineExceeded(status)) {
    const std::string problem = absl::StrCat(
        "cannot store messages in queue ", Quoted(queue), ": ",
        status.message(),
        absl::IsPermissionDenied(status)
            ? "; create it, with what `sidehare definitions` prints"
            : "");
    if (problems_.insert_or_assign(queue, problem).second) {
      Log(LogLevel::kWarn, "cannot store a copy",
          {{"transport", endpoint_.config.name}, {"error", problem}});
    }
    status = absl::Status(status.code(), problem);
  }
  job.done(std::move(status));
}

}  // namespace sidehare
