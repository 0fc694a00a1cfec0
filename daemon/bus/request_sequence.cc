#include "daemon/bus/request_sequence.h"

#include <utility>

#include "daemon/base/text.h"
#include "daemon/bus/requester.h"
#include "daemon/bus/stamp.h"
#include "daemon/bus/values.h"

namespace sidehare {
namespace {

// For its tag and length in a response.
constexpr size_t kAnswerOverheadBytes = 8;

}  // namespace

RequestSequence::RequestSequence(Bus& bus, Caller caller, Task on_answers)
    : bus_(bus),
      caller_(Uncharged(std::move(caller))),
      on_answers_(bus.loop(), std::move(on_answers)) {}

RequestSequence::~RequestSequence() {
  lifetime_.Reset();
  for (auto& [number, abandon] : open_) abandon();
}

void RequestSequence::Submit(v1::RequestStreamRequest request) {
  for (v1::Question& question : *request.mutable_questions()) {
    const uint64_t number = ++last_number_;
    // Listed first, because the answer may come before Request returns.
    open_[number];
    Task abandon =
        Request(bus_, std::move(*question.mutable_publish()), caller_,
                lifetime_.Guard([this, number, id = question.id()](
                                    absl::StatusOr<v1::Message> reply) {
                  OnAnswer(number, id, std::move(reply));
                }));
    if (const auto open = open_.find(number); open != open_.end()) {
      open->second = std::move(abandon);
    }
  }
}

void RequestSequence::OnAnswer(uint64_t number, uint64_t id,
                               absl::StatusOr<v1::Message> reply) {
  open_.erase(number);
  // Replies cannot be slowed, so those to a client that does not read must go.
  if (reply.ok() && !WantsMore() &&
      answer_bytes_ > bus_.config().server.max_buffered) {
    reply = absl::UnknownError(
        "the reply was dropped: this stream's unread answers fill "
        "server.max_buffered; read them sooner");
  }
  v1::Answer& answer = answers_.emplace_back();
  answer.set_id(id);
  if (reply.ok()) {
    *answer.mutable_reply() = *std::move(reply);
  } else {
    answer.set_code(reply.status().raw_code());
    answer.set_reason(
        ToUtf8(CutUtf8(reply.status().message(), kMaxReasonBytes)));
  }
  answer_bytes_ += answer.ByteSizeLong() + kAnswerOverheadBytes;
  on_answers_.Schedule();
}

std::optional<v1::RequestStreamResponse> RequestSequence::TakeAnswers() {
  if (answers_.empty()) return std::nullopt;
  v1::RequestStreamResponse response;
  for (size_t total = 0; !answers_.empty(); answers_.pop_front()) {
    const size_t bytes =
        answers_.front().GetCachedSize() + kAnswerOverheadBytes;
    if (total > 0 && total + bytes > kResponseTargetBytes) break;
    total += bytes;
    answer_bytes_ -= bytes;
    *response.add_answers() = std::move(answers_.front());
  }
  return response;
}

bool RequestSequence::WantsMore() const {
  return answer_bytes_ < 4 * kResponseTargetBytes;
}

}  // namespace sidehare
