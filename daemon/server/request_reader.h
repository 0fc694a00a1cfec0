#ifndef SIDEHARE_DAEMON_SERVER_REQUEST_READER_H_
#define SIDEHARE_DAEMON_SERVER_REQUEST_READER_H_

#include <optional>
#include <utility>

#include "daemon/server/rpc.h"

namespace sidehare {

// The life of a two-way stream: reads requests into a sequence for as long as
// that wants more, and ends the call when all have been read and answered.
template <typename Request, typename Response>
class RequestReader {
 public:
  RequestReader(RpcHost& host, BidiStream<Request, Response>& call)
      : host_(host), call_(call) {}
  virtual ~RequestReader() = default;

  void Resume() {
    WriteAnswers();
    if (ending_) {
      if (idle()) call_.Finish(*ending_);
    } else if (!call_.reading() && WantsMore()) {
      call_.Read([this](absl::StatusOr<Request> request) {
        host_.NoteActivity();
        const absl::Status status =
            request.ok() ? Submit(*std::move(request)) : request.status();
        if (!status.ok()) {
          ending_ = absl::IsOutOfRange(status) ? absl::OkStatus() : status;
        }
        Resume();
      });
    }
  }

 protected:
  BidiStream<Request, Response>& call() const { return call_; }

 private:
  // An error ends the stream, once the earlier requests are answered.
  virtual absl::Status Submit(Request request) = 0;
  virtual void WriteAnswers() {}
  virtual bool WantsMore() const = 0;
  virtual bool idle() const = 0;

  RpcHost& host_;
  BidiStream<Request, Response>& call_;
  // Set once no more requests will come.
  std::optional<absl::Status> ending_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_REQUEST_READER_H_
