#ifndef SIDEHARE_ADMIN_H_
#define SIDEHARE_ADMIN_H_

#include <grpcpp/channel.h>

#include "absl/status/status.h"
#include "sidehare/v1/admin.grpc.pb.h"

// The only public header that includes gRPC's:
//
//   v1::AdminService::Stub admin(client.channel());
//   FromGrpc(admin.GetQueue(client.NewContext().get(), request, &response));
namespace sidehare::client {

inline absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()),
          status.error_message()};
}

}  // namespace sidehare::client

#endif  // SIDEHARE_ADMIN_H_
