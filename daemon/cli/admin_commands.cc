#include <limits>
#include <set>
#include <thread>
#include <utility>

#include "absl/strings/str_cat.h"
#include "daemon/base/status_macros.h"
#include "daemon/base/text.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/io.h"
#include "daemon/cli/status_view.h"
#include "sidehare/admin.h"

namespace sidehare::cli {
namespace {

using Admin = v1::AdminService::Stub;

constexpr uint32_t kDefaultListLimit = 100;
constexpr Duration kProgressInterval = std::chrono::seconds(1);

template <typename Request>
Request AboutQueue(const Invocation& given) {
  Request request;
  request.set_transport(given.transport);
  request.set_queue(given.queue.value_or(""));
  return request;
}

template <typename Request, typename Response>
absl::StatusOr<Response> Call(
    Client& client,
    grpc::Status (Admin::*method)(grpc::ClientContext*, const Request&,
                                  Response*),
    const Request& request) {
  Admin admin(client.channel());
  Response response;
  RETURN_IF_ERROR(client::FromGrpc(
      (admin.*method)(client.NewContext().get(), request, &response)));
  return response;
}

template <typename Request, typename Response>
using StreamMethod = std::unique_ptr<grpc::ClientReader<Response>> (Admin::*)(
    grpc::ClientContext*, const Request&);

template <typename Request, typename Response, typename Take>
absl::Status ReadStream(Client& client, StreamMethod<Request, Response> method,
                        const Request& request, Take take) {
  Admin admin(client.channel());
  const auto context = client.NewContext();
  const auto stream = (admin.*method)(context.get(), request);
  absl::Status status;
  for (Response response; status.ok() && stream->Read(&response);) {
    status = take(response);
  }
  if (!status.ok()) context->TryCancel();
  status.Update(client::FromGrpc(stream->Finish()));
  return status;
}

// Replays or purges.
template <typename Request, typename Response>
absl::Status MoveParked(Client& client, const Invocation& given,
                        StreamMethod<Request, Response> method,
                        uint64_t (Response::*total_of)() const,
                        absl::string_view verb) {
  const std::set<std::string> ids(given.ids.begin(), given.ids.end());
  auto request = AboutQueue<Request>(given);
  v1::ParkedSelection& selection = *request.mutable_selection();
  selection.mutable_message_ids()->Add(ids.begin(), ids.end());
  selection.set_all(ids.empty());
  selection.set_limit(given.count);

  uint64_t total = 0;
  TimePoint next_report = Now() + kProgressInterval;
  absl::Status status =
      ReadStream(client, method, request, [&](const Response& response) {
        total = (response.*total_of)();
        if (Now() >= next_report) {
          Note(absl::StrCat(verb, " ", Messages(total), " so far"));
          next_report = Now() + kProgressInterval;
        }
        return absl::OkStatus();
      });
  if (status.ok() || total > 0) {
    status.Update(Print(absl::StrCat(verb, " ", Messages(total), "\n")));
  }
  if (total < ids.size() && (given.count == 0 || total < given.count)) {
    status.Update(absl::NotFoundError(
        "some of these ids are not parked; see `sidehare parked list`"));
  }
  return status;
}

std::string View(const v1::GetStatusResponse& status, const Invocation& given,
                 const std::optional<Earlier>& earlier) {
  return given.format == Format::kJson ? StatusAsJson(status, earlier)
                                       : StatusAsText(status, earlier);
}

absl::Status Watch(Client& client, const Invocation& given) {
  const absl::string_view before_frame = given.format == Format::kJson ? ""
                                         : PrintsToTerminal() ? "\x1b[H\x1b[J"
                                                              : "\n";
  std::optional<Earlier> earlier;
  for (TimePoint then;; std::this_thread::sleep_for(
           given.interval.value_or(std::chrono::seconds(1)))) {
    absl::StatusOr<v1::GetStatusResponse> status = client.GetStatus();
    if (!status.ok()) {
      Note(status.status().ToString());
      earlier.reset();
      continue;
    }
    const TimePoint now = Now();
    if (earlier) {
      earlier->ago = now - then;
      RETURN_IF_ERROR(
          Print(absl::StrCat(before_frame, View(*status, given, earlier))));
    }
    earlier = Earlier{*std::move(status)};
    then = now;
  }
}

}  // namespace

absl::Status ShowStatus(Client& client, const Invocation& given) {
  if (given.watch) return Watch(client, given);
  ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.GetStatus());
  return Print(View(status, given, std::nullopt));
}

absl::Status Health(Client& client, const Invocation& given) {
  // Connecting has shown that it answers.
  if (given.live) return Print("live\n");
  ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client.GetStatus());
  if (status.ready()) return Print("ready\n");
  std::string why = "not ready\n" + Problems(status);
  why.pop_back();
  return absl::UnavailableError(why);
}

absl::Status QueueInfo(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(
      const v1::GetQueueResponse queue,
      Call(client, &Admin::GetQueue, AboutQueue<v1::GetQueueRequest>(given)));
  return Print(Render(queue, given.format));
}

absl::Status PurgeQueue(Client& client, const Invocation& given) {
  ASSIGN_OR_RETURN(const v1::PurgeQueueResponse response,
                   Call(client, &Admin::PurgeQueue,
                        AboutQueue<v1::PurgeQueueRequest>(given)));
  return Print("deleted " + Messages(response.deleted_messages()) + "\n");
}

absl::Status DeleteQueue(Client& client, const Invocation& given) {
  auto request = AboutQueue<v1::DeleteQueueRequest>(given);
  request.set_force(given.force);
  ASSIGN_OR_RETURN(const v1::DeleteQueueResponse response,
                   client.DeleteQueue(request));
  return Print(absl::StrCat("deleted queue ",
                            Printable(Quoted(request.queue())), " with ",
                            Messages(response.deleted_messages()), "\n"));
}

absl::Status ListParked(Client& client, const Invocation& given) {
  auto request = AboutQueue<v1::ListParkedRequest>(given);
  request.set_limit(given.count == 0 ? kDefaultListLimit : given.count);
  request.set_max_response_bytes(std::numeric_limits<int32_t>::max());
  uint32_t listed = 0;
  RETURN_IF_ERROR(ReadStream(client, &Admin::ListParked, request,
                             [&](const v1::ListParkedResponse& parked) {
                               ++listed;
                               return Print(Render(parked, given.format));
                             }));
  if (listed == 0) Note("nothing is parked");
  if (listed == request.limit() && given.count == 0) {
    Note(absl::StrCat("these are the oldest ", listed, "; --limit shows more"));
  }
  return absl::OkStatus();
}

absl::Status ReplayParked(Client& client, const Invocation& given) {
  return MoveParked(client, given, &Admin::ReplayParked,
                    &v1::ReplayParkedResponse::replayed, "replayed");
}

absl::Status PurgeParked(Client& client, const Invocation& given) {
  return MoveParked(client, given, &Admin::PurgeParked,
                    &v1::PurgeParkedResponse::deleted, "deleted");
}

}  // namespace sidehare::cli
