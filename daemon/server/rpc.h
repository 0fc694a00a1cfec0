#ifndef SIDEHARE_DAEMON_SERVER_RPC_H_
#define SIDEHARE_DAEMON_SERVER_RPC_H_

#include <google/protobuf/descriptor.h>
#include <google/protobuf/unknown_field_set.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "daemon/server/rpc_host.h"

// gRPC's completion-queue API, as handlers that read plainly. It costs about
// half the CPU of the callback API. Handlers, and all here, run on the loop.
namespace sidehare {

// What every kind of call has.
class Call : public OpenCall {
 public:
  Caller caller() const { return CallerOf(context_); }

  // For a call served with Watch::kEnd: runs when it is over, finished or not.
  void OnEnd(Task task) {
    if (ended_) return task();
    on_end_ = std::move(task);
  }

 protected:
  void WatchEnd(std::shared_ptr<Call> self) {
    context_.AsyncNotifyWhenDone(end_.Then([self = std::move(self)](bool) {
      self->ended_ = true;
      if (self->on_end_ != nullptr) std::exchange(self->on_end_, nullptr)();
    }));
  }
  bool ended() const { return ended_; }

  grpc::ServerContext context_;

 private:
  template <typename CallType, typename Await, typename Handler>
  friend class Acceptor;

  Operation begin_;
  Operation end_;
  bool ended_ = false;
  Task on_end_;
};

// Watching for the end of a unary call costs an event more.
enum class Watch : uint8_t { kNothing, kEnd };

template <typename Request, typename Response>
class UnaryCall
    : public Call,
      public std::enable_shared_from_this<UnaryCall<Request, Response>> {
 public:
  Request& request() { return request_; }

  void Finish(const absl::StatusOr<Response>& result) {
    if (std::exchange(finished_, true)) return;
    Leave();
    void* const tag = finish_.Then([self = this->shared_from_this()](bool) {});
    if (result.ok()) {
      writer_.Finish(*result, grpc::Status::OK, tag);
    } else {
      writer_.FinishWithError(ToGrpc(result.status()), tag);
    }
  }

  DoneWith<Response> Finisher() {
    return
        [self = this->shared_from_this()](
            const absl::StatusOr<Response>& result) { self->Finish(result); };
  }

  template <typename Service, typename Method>
  void Await(Service& service, Method method, RpcHost& host, void* tag) {
    (service.*method)(&context_, &request_, &writer_, host.queue(),
                      host.queue(), tag);
  }

 private:
  bool is_stream() const final { return false; }
  void Abort(absl::Status status) final { Finish(std::move(status)); }

  Request request_;
  grpc::ServerAsyncResponseWriter<Response> writer_{&context_};
  bool finished_ = false;
  Operation finish_;
};

// The sending half of a stream. Writes queue up, and Finish follows them.
template <typename Response, typename Stream>
class StreamCall
    : public Call,
      public std::enable_shared_from_this<StreamCall<Response, Stream>> {
 public:
  void Write(Response response) {
    if (status_ || ended()) return;
    queue_.push_back(std::move(response));
    Pump();
  }

  // Only without a backlog. It has been serialised when this returns.
  void WriteNow(const Response& response) {
    if (!status_ && !finished_ && !ended()) StartWrite(response);
  }

  void Finish(absl::Status status) {
    if (status_) return;
    status_ = std::move(status);
    Pump();
  }

  // Responses that have not been written yet.
  size_t backlog() const { return queue_.size() + (write_.pending() ? 1 : 0); }

  // Keeps a handler's state until the call is over. Its Resume() is called
  // whenever the backlog has gone.
  template <typename State>
  void Keep(std::unique_ptr<State> state) {
    on_drained_ = [kept = state.get()] { kept->Resume(); };
    OnEnd([this, state = std::move(state)] { on_drained_ = nullptr; });
  }

 protected:
  Stream stream_{&context_};

 private:
  bool is_stream() const final { return true; }
  void Abort(absl::Status status) final { Finish(std::move(status)); }

  void Pump() {
    if (write_.pending() || finished_ || ended()) return;
    if (!queue_.empty()) {
      StartWrite(queue_.front());
      queue_.pop_front();
    } else if (status_) {
      finished_ = true;
      stream_.Finish(ToGrpc(*status_),
                     write_.Then([self = this->shared_from_this()](bool) {}));
    }
  }

  void StartWrite(const Response& response) {
    void* const tag = write_.Then([self = this->shared_from_this()](bool ok) {
      self->finished_ |= !ok;
      self->Pump();
      if (ok && self->backlog() == 0 && self->on_drained_ != nullptr) {
        self->on_drained_();
      }
    });
    stream_.Write(response, tag);
  }

  std::deque<Response> queue_;
  std::optional<absl::Status> status_;
  bool finished_ = false;
  Operation write_;
  Task on_drained_;
};

template <typename Request, typename Response>
class ServerStream
    : public StreamCall<Response, grpc::ServerAsyncWriter<Response>> {
 public:
  Request& request() { return request_; }

  template <typename Service, typename Method>
  void Await(Service& service, Method method, RpcHost& host, void* tag) {
    (service.*method)(&this->context_, &request_, &this->stream_, host.queue(),
                      host.queue(), tag);
  }

 private:
  Request request_;
};

template <typename Request, typename Response>
class BidiStream
    : public StreamCall<Response,
                        grpc::ServerAsyncReaderWriter<Response, Request>> {
 public:
  // One at a time. `next` gets OUT_OF_RANGE at the end of the requests, and
  // does not run once the call is over.
  void Read(DoneWith<Request> next) {
    // gRPC reports the end and a failed parse alike. Only a parse clears this.
    constexpr int kMark =
        google::protobuf::FieldDescriptor::kFirstReservedNumber;
    UnknownFields().AddVarint(kMark, 0);
    this->stream_.Read(
        &request_, read_.Then([this, self = this->shared_from_this(),
                               next = std::move(next)](bool ok) mutable {
          if (this->ended()) return;
          if (ok) return next(std::exchange(request_, {}));
          next(!UnknownFields().empty() &&
                       UnknownFields().field(0).number() == kMark
                   ? absl::OutOfRangeError("no more requests")
                   : absl::InvalidArgumentError(
                         "a request cannot be parsed: it has a string that is "
                         "not UTF-8, is nested too deep, or is no protobuf"));
        }));
  }
  bool reading() const { return read_.pending(); }

  template <typename Service, typename Method>
  void Await(Service& service, Method method, RpcHost& host, void* tag) {
    (service.*method)(&this->context_, &this->stream_, host.queue(),
                      host.queue(), tag);
  }

 private:
  google::protobuf::UnknownFieldSet& UnknownFields() {
    return *Request::GetReflection()->MutableUnknownFields(&request_);
  }

  Request request_;
  Operation read_;
};

// Keeps calls of one method awaited, and hands each to `Handler`.
template <typename CallType, typename Await, typename Handler>
class Acceptor
    : public std::enable_shared_from_this<Acceptor<CallType, Await, Handler>> {
 public:
  Acceptor(RpcHost& host, RpcKind kind, Watch watch, Await await,
           Handler handler)
      : host_(host),
        kind_(kind),
        watch_(watch),
        await_(std::move(await)),
        handler_(std::move(handler)) {}

  void AwaitOne() {
    auto call = std::make_shared<CallType>();
    if (watch_ == Watch::kEnd) call->WatchEnd(call);
    await_(*call,
           call->begin_.Then([self = this->shared_from_this(), call](bool ok) {
             // gRPC reports no end of a call that never began.
             if (!ok) return static_cast<void>(call->end_.Then(nullptr));
             self->AwaitOne();
             const absl::Status admitted =
                 self->host_.Admit(*call, self->kind_);
             if (!admitted.ok()) return call->Finish(admitted);
             self->handler_(*call);
           }));
  }

 private:
  RpcHost& host_;
  const RpcKind kind_;
  const Watch watch_;
  Await await_;
  Handler handler_;
};

// Serves the methods of one generated AsyncService. Each takes its
// Request<Name> member, and a handler of the matching kind of call.
template <typename Service>
class Methods {
 public:
  Methods(RpcHost& host, Service& service, RpcKind kind = RpcKind::kWork)
      : host_(host), service_(service), kind_(kind) {}

  template <typename Base, typename Request, typename Response,
            typename... Rest, typename Handler>
  void Serve(void (Base::*method)(grpc::ServerContext*, Request*,
                                  grpc::ServerAsyncResponseWriter<Response>*,
                                  Rest...),
             Handler handler, Watch watch = Watch::kNothing) {
    // Callers that come together need not wait for the loop one by one.
    constexpr int kAwaited = 16;
    Accept<UnaryCall<Request, Response>>(method, std::move(handler), watch,
                                         kAwaited);
  }

  template <typename Base, typename Request, typename Response,
            typename... Rest, typename Handler>
  void Serve(void (Base::*method)(grpc::ServerContext*, Request*,
                                  grpc::ServerAsyncWriter<Response>*, Rest...),
             Handler handler) {
    Accept<ServerStream<Request, Response>>(method, std::move(handler),
                                            Watch::kEnd, 1);
  }

  template <typename Base, typename Request, typename Response,
            typename... Rest, typename Handler>
  void Serve(void (Base::*method)(
                 grpc::ServerContext*,
                 grpc::ServerAsyncReaderWriter<Response, Request>*, Rest...),
             Handler handler) {
    Accept<BidiStream<Request, Response>>(method, std::move(handler),
                                          Watch::kEnd, 1);
  }

 private:
  template <typename CallType, typename Method, typename Handler>
  void Accept(Method method, Handler handler, Watch watch, int awaited) {
    auto await = [&host = host_, &service = service_, method](CallType& call,
                                                              void* tag) {
      call.Await(service, method, host, tag);
    };
    const auto acceptor =
        std::make_shared<Acceptor<CallType, decltype(await), Handler>>(
            host_, kind_, watch, await, std::move(handler));
    for (int i = 0; i < awaited; ++i) acceptor->AwaitOne();
  }

  RpcHost& host_;
  Service& service_;
  const RpcKind kind_;
};

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_SERVER_RPC_H_
