#include <re2/re2.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "daemon/middleware/middleware.h"

namespace sidehare {
namespace {

constexpr char kParent[] = "traceparent";
constexpr char kState[] = "tracestate";
// W3C Trace Context asks that 512 be carried, and allows dropping the rest.
constexpr size_t kMaxContextBytes = 4096;

bool IsHeaderText(const std::string& text) {
  return !text.empty() && text.size() <= kMaxContextBytes &&
         std::ranges::all_of(text, [](unsigned char c) {
           return absl::ascii_isprint(c) || c == '\t';
         });
}

bool IsTraceparent(const std::string& text) {
  static const LazyRE2 kForm = {
      "[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}(-.*)?"};
  // Version ff, a zero id, or more fields than version 00 has.
  static const LazyRE2 kForbidden = {"ff.*|..-0{32}.*|.{35}-0{16}.*|00.{53}.+"};
  return IsHeaderText(text) && RE2::FullMatch(text, *kForm) &&
         !RE2::FullMatch(text, *kForbidden);
}

// A context that is not valid is dropped, as the standard says, and never costs
// a message.
class Tracing final : public Middleware {
  void Process(const std::string& /*bus*/, Passage& passage,
               Task done) override {
    const TraceContext& trace = passage.trace;
    if (passage.direction != Passage::Direction::kPublish ||
        !IsTraceparent(trace.traceparent)) {
      return done();
    }
    const bool has_state = IsHeaderText(trace.tracestate);
    for (Passage::Item& item : passage.items) {
      if (!item.status.ok()) continue;
      auto& headers = *item.message->mutable_headers();
      // The call's state does not belong with the message's own parent.
      if (headers.contains(kParent)) continue;
      headers[kParent].set_string_value(trace.traceparent);
      if (has_state && !headers.contains(kState)) {
        headers[kState].set_string_value(trace.tracestate);
      }
    }
    done();
  }
};

}  // namespace

std::shared_ptr<Middleware> NewTracing() { return std::make_shared<Tracing>(); }

}  // namespace sidehare
