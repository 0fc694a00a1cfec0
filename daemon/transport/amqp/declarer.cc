#include "daemon/transport/amqp/declarer.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace sidehare::amqp {
namespace {

constexpr Backoff kRetryBackoff = {.delay = std::chrono::milliseconds(250),
                                   .max_delay = std::chrono::seconds(3)};
// Keeps a status small whatever the size of the topology.
constexpr int kMaxProblems = 100;

}  // namespace

struct Declarer::Step : Declaration {
  Claim* claim = nullptr;
  bool queued = false;
  // On this connection.
  bool tried = false;
  // A binding that this user may not make. It may well exist, and AMQP has no
  // way to ask.
  bool unverified = false;
  absl::Status status;
  // For a queue that was there: if it is missing, it stays so until then.
  TimePoint not_before;
};

class Declarer::Claim : public std::enable_shared_from_this<Claim> {
 public:
  Claim(Declarer& declarer, uint64_t number, Kind kind, v1::Topology topology)
      : declarer(declarer),
        number(number),
        kind(kind),
        topology(std::move(topology)) {}
  ~Claim() { declarer.Forget(*this); }

  Declarer& declarer;
  const uint64_t number;
  const Kind kind;
  const v1::Topology topology;
  std::vector<Step> steps;
  bool abandoned = false;
};

Declarer::Declarer(EventLoop& loop, const std::string& transport,
                   TopologyCalls& calls)
    : transport_(transport),
      calls_(calls),
      retry_(loop),
      settling_(loop),
      pump_(loop, [this] { Pump(); }) {}

void Declarer::OnUp() {
  up_ = true;
  retries_ = 0;
  RepairAll();
}

void Declarer::OnDown() {
  up_ = false;
  busy_ = false;
  connection_.Reset();
  retry_.Cancel();
  settling_.Cancel();
  std::exchange(todo_, {}).clear();
  for (const auto& [number, claim] : claims_) {
    for (Step& step : claim->steps) step.queued = step.tried = false;
  }
}

std::shared_ptr<Declarer::Claim> Declarer::Hold(Kind kind,
                                                v1::Topology topology) {
  std::shared_ptr<Claim> claim = NewClaim(kind, std::move(topology));
  for (Step& step : claim->steps) Enqueue(step);
  return claim;
}

std::shared_ptr<Declarer::Claim> Declarer::Adopt(v1::Topology topology) {
  std::shared_ptr<Claim> claim = NewClaim(Kind::kRequired, std::move(topology));
  for (Step& step : claim->steps) step.tried = up_;
  return claim;
}

std::shared_ptr<Declarer::Claim> Declarer::NewClaim(Kind kind,
                                                    v1::Topology topology) {
  auto claim =
      std::make_shared<Claim>(*this, ++last_claim_, kind, std::move(topology));
  claims_[claim->number] = claim.get();
  for (const Declaration& declaration : ListDeclarations(claim->topology)) {
    claim->steps.push_back({declaration, claim.get()});
  }
  for (Step& step : claim->steps) {
    IndexFor(step)[step.name()].push_back(&step);
  }
  return claim;
}

void Declarer::Forget(Claim& claim) {
  claims_.erase(claim.number);
  for (Step& step : claim.steps) {
    Index& index = IndexFor(step);
    const auto entry = index.find(step.name());
    if (entry == index.end()) continue;
    std::erase_if(entry->second,
                  [&](const Step* other) { return other->claim == &claim; });
    if (!entry->second.empty()) continue;
    index.erase(entry);
    const bool consumers =
        claim.kind == Kind::kConsumer || claim.kind == Kind::kBackground;
    if (up_ && consumers && step.queue != nullptr && step.queue->exclusive() &&
        step.auto_setup()) {
      calls_.DeleteQueue(step.name(), /*exclusive=*/true, /*force=*/true,
                         [](const absl::StatusOr<uint64_t>&) {});
    }
  }
}

void Declarer::AfterPending(Task task) {
  if (!up_) return;
  todo_.emplace_back(std::move(task));
  pump_.Schedule();
}

void Declarer::DeclareOnce(v1::Topology topology, Done done) {
  auto outcome = std::make_shared<absl::Status>(
      absl::UnavailableError("the connection to the broker was lost"));
  // Answers also if OnDown drops it.
  auto answer = std::make_unique<Finally>(
      [outcome, done = std::move(done)]() mutable { done(*outcome); });
  AfterPending([claim = Hold(Kind::kOnce, std::move(topology)), outcome,
                answer = std::move(answer)] {
    const std::vector<absl::Status> failures = Failures(*claim);
    *outcome = failures.empty() ? absl::OkStatus() : failures.front();
  });
}

bool Declarer::RepairQueue(absl::string_view name) {
  const auto entry = queues_.find(name);
  if (entry == queues_.end()) return false;
  bool ours = false;
  for (Step* step : entry->second) {
    if (step->claim->kind == Kind::kOnce) continue;
    ours |= step->auto_setup();
    // An auto-delete exchange goes with its last binding.
    if (step->binding != nullptr) {
      const auto source = exchanges_.find(step->binding->exchange());
      if (source != exchanges_.end()) Enqueue(*source->second.front());
    }
    Enqueue(*step);
  }
  return ours;
}

void Declarer::RepairAll() {
  EnqueueWhere([](Step&) { return true; });
}

std::vector<absl::Status> Declarer::Failures(const Claim& claim) {
  std::vector<absl::Status> failures;
  for (const Step& step : claim.steps) {
    if (!step.status.ok() && !step.unverified) failures.push_back(step.status);
  }
  return failures;
}

const Declarer::Step* Declarer::FindStep(const Index& index,
                                         absl::string_view name,
                                         const Claim* own) {
  const auto entry = index.find(name);
  if (entry == index.end()) return nullptr;
  const Step* required = nullptr;
  for (const Step* step : entry->second) {
    if (step->binding != nullptr) continue;
    if (step->claim == own) return step;
    if (step->claim->kind == Kind::kRequired) required = step;
  }
  return required;
}

absl::Status Declarer::QueueStatus(absl::string_view name,
                                   const Claim& own) const {
  const Step* const step = FindStep(queues_, name, &own);
  return step == nullptr ? absl::OkStatus() : step->status;
}

absl::Status Declarer::ExchangeStatus(absl::string_view name) const {
  const Step* const step = FindStep(exchanges_, name, nullptr);
  return step == nullptr ? absl::OkStatus() : step->status;
}

const v1::Queue* Declarer::FindQueue(absl::string_view name) const {
  const auto entry = queues_.find(name);
  return entry == queues_.end() ? nullptr : entry->second.front()->queue;
}

bool Declarer::DeclaresExchange(absl::string_view name) const {
  const auto entry = exchanges_.find(name);
  return entry != exchanges_.end() && entry->second.front()->auto_setup();
}

bool Declarer::Describe(v1::TransportStatus& status) const {
  bool untried = false;
  bool refused = false;
  for (const auto& [number, claim] : claims_) {
    const bool required = claim->kind == Kind::kRequired;
    if (!required && claim->kind != Kind::kConsumer) continue;
    for (const Step& step : claim->steps) {
      untried |= required && !step.tried;
      if (!step.tried || step.status.ok()) continue;
      refused |= required && !step.unverified;
      if (status.problems_size() >= kMaxProblems) continue;
      status.add_problems(absl::StrCat(
          step.status.message(),
          step.unverified ? "; make sure that the binding exists" : ""));
    }
  }
  if (untried) status.add_problems("declaring the topology");
  return !untried && !refused;
}

Declarer::Index& Declarer::IndexFor(const Step& step) {
  return step.queue != nullptr ? queues_ : exchanges_;
}

void Declarer::Enqueue(Step& step) {
  if (!up_ || std::exchange(step.queued, true)) return;
  const bool was_there = step.tried && step.status.ok();
  if (was_there && step.queue != nullptr && step.binding == nullptr &&
      step.auto_setup()) {
    step.not_before = Now() + kDeletionSettleTime;
  }
  todo_.emplace_back(StepRef{step.claim->weak_from_this(), &step});
  pump_.Schedule();
}

// One claim's binding may need another's exchange, so all bindings go last.
void Declarer::EnqueueWhere(absl::AnyInvocable<bool(Step&)> wanted) {
  for (const bool bindings : {false, true}) {
    for (const auto& [number, claim] : claims_) {
      if (claim->kind == Kind::kOnce) continue;
      for (Step& step : claim->steps) {
        if ((step.binding != nullptr) == bindings && wanted(step))
          Enqueue(step);
      }
    }
  }
}

void Declarer::Pump() {
  while (!busy_ && !todo_.empty()) {
    auto next = std::move(todo_.front());
    todo_.pop_front();
    if (Task* const task = std::get_if<Task>(&next)) {
      (*task)();
      continue;
    }
    const StepRef& ref = std::get<StepRef>(next);
    const std::shared_ptr<Claim> claim = ref.claim.lock();
    if (claim == nullptr || claim->abandoned) continue;
    Step& step = *ref.step;
    step.queued = false;

    // A key means something else to an exchange of another type. A queue that
    // conflicts is still bound, so that it misses nothing meanwhile.
    const Step* const source =
        step.binding == nullptr
            ? nullptr
            : FindStep(exchanges_, step.binding->exchange(), claim.get());
    if (source != nullptr && absl::IsFailedPrecondition(source->status)) {
      Record(step, absl::FailedPreconditionError(absl::StrCat(
                       step.ToString(), ": waits for that exchange")));
      continue;
    }
    busy_ = true;
    if (Now() >= step.not_before) return Declare(ref);
    calls_.GetQueue(
        step.name(), step.queue->exclusive(),
        connection_.Guard([this, ref, not_before = step.not_before](
                              const absl::StatusOr<QueueCounts>& found) {
          if (!absl::IsNotFound(found.status())) return Declare(ref);
          settling_.At(not_before, [this, ref] { Declare(ref); });
        }));
  }
}

void Declarer::Declare(const StepRef& ref) {
  Done done = connection_.Guard([this, ref](absl::Status status) {
    busy_ = false;
    if (const std::shared_ptr<Claim> alive = ref.claim.lock()) {
      Record(*ref.step, std::move(status));
    }
    Pump();
  });
  const std::shared_ptr<Claim> claim = ref.claim.lock();
  if (claim == nullptr) return done(absl::OkStatus());
  calls_.Declare(
      *ref.step, /*settle_for_existing=*/claim->kind != Kind::kOnce,
      connection_.Guard(
          [this, ref, done = std::move(done)](absl::Status status) mutable {
            // Once for a run of queues, and before anything can route to them.
            if (status.ok() && QueueFollows(ref))
              return done(std::move(status));
            calls_.SecureNewQueues(
                [status, done = std::move(done)]() mutable { done(status); });
          }));
}

bool Declarer::QueueFollows(const StepRef& ref) const {
  const StepRef* const next =
      todo_.empty() ? nullptr : std::get_if<StepRef>(&todo_.front());
  if (next == nullptr) return false;
  const std::shared_ptr<Claim> claim = next->claim.lock();
  return claim != nullptr && claim == ref.claim.lock() &&
         next->step->queue != nullptr && next->step->binding == nullptr;
}

void Declarer::Record(Step& step, absl::Status status) {
  const Kind kind = step.claim->kind;
  const absl::Status before = std::exchange(step.status, std::move(status));
  step.tried = true;
  if (kind == Kind::kOnce) {
    step.claim->abandoned = !step.status.ok();
    return;
  }
  step.unverified =
      step.binding != nullptr && absl::IsPermissionDenied(step.status);
  if (step.status != before && kind != Kind::kBackground) {
    if (step.status.ok()) {
      log_.Write(LogLevel::kInfo, "declared on a retry",
                 {{"transport", transport_}, {"subject", step.ToString()}});
    } else {
      log_.Write(LogLevel::kWarn, "declaration failed; will retry",
                 {{"transport", transport_}, {"error", step.status.message()}});
    }
  }
  if (step.status.ok()) {
    if (before.ok()) return;
    retries_ = 0;
    on_healed_();
  } else if (!step.unverified && kind != Kind::kBackground &&
             !retry_.pending()) {
    retry_.After(kRetryBackoff.After(++retries_), [this] {
      EnqueueWhere([](Step& failed) {
        return !failed.status.ok() && !failed.unverified;
      });
    });
  }
}

}  // namespace sidehare::amqp
