#include "tests/bench/peers/native/grpc_servers.h"

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <cstdlib>
#include <iostream>
#include <limits>
#include <memory>
#include <thread>

#include "sidehare/v1/messaging.grpc.pb.h"
#include "sidehare/v1/middleware.grpc.pb.h"

namespace sidehare::bench {
namespace {

// Serves one method on one thread, from a completion queue: gRPC's cheapest.
template <typename Service, typename Request, typename Response>
void ServeMethod(const Settings& settings, auto accept,
                 Response (*answer)(const Request&)) {
  struct Call {
    grpc::ServerContext context;
    Request request;
    grpc::ServerAsyncResponseWriter<Response> writer{&context};
    bool answered = false;
  };

  Service service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(settings.address, grpc::InsecureServerCredentials());
  builder.RegisterService(&service);
  const auto events = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (server == nullptr) Die("cannot listen at --address");

  const auto await_call = [&] {
    Call* const call = std::make_unique<Call>().release();
    (service.*accept)(&call->context, &call->request, &call->writer,
                      events.get(), events.get(), call);
  };
  await_call();
  SayReady();
  std::thread([] {
    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    std::_Exit(0);
  }).detach();

  void* tag = nullptr;
  for (bool ok = false; events->Next(&tag, &ok);) {
    std::unique_ptr<Call> call(static_cast<Call*>(tag));
    if (!ok || std::exchange(call->answered, true)) continue;
    call->writer.Finish(answer(call->request), grpc::Status::OK, tag);
    std::ignore = call.release();
    await_call();
  }
}

v1::PublishResponse Confirm(const v1::PublishRequest&) {
  v1::PublishResponse response;
  response.set_message_id(std::string(36, '0'));
  return response;
}

v1::ProcessResponse PassAll(const v1::ProcessRequest& request) {
  v1::ProcessResponse response;
  for (int i = 0; i < request.messages_size(); ++i) response.add_verdicts();
  return response;
}

}  // namespace

void Serve(const Settings& settings) {
  if (settings.api == "bare") {
    using Service = v1::MessagingService::AsyncService;
    ServeMethod<Service>(settings, &Service::RequestPublish, Confirm);
  } else if (settings.api == "middleware") {
    using Service = v1::MiddlewareService::AsyncService;
    ServeMethod<Service>(settings, &Service::RequestProcess, PassAll);
  } else {
    Die("--api must be bare or middleware");
  }
}

}  // namespace sidehare::bench
