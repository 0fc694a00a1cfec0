#ifndef SIDEHARE_DAEMON_BUS_ADMIN_H_
#define SIDEHARE_DAEMON_BUS_ADMIN_H_

#include "daemon/bus/bus.h"
#include "sidehare/v1/admin.pb.h"

// AdminService's changes of topology: each checks its request and finds the
// transport. `done` may run before the call returns.
namespace sidehare {

void Declare(Bus& bus, v1::DeclareRequest request,
             DoneWith<v1::DeclareResponse> done);
void Unbind(Bus& bus, v1::UnbindRequest request,
            DoneWith<v1::UnbindResponse> done);
void DeleteExchange(Bus& bus, v1::DeleteExchangeRequest request,
                    DoneWith<v1::DeleteExchangeResponse> done);
void DeleteQueue(Bus& bus, v1::DeleteQueueRequest request,
                 DoneWith<v1::DeleteQueueResponse> done);
void PurgeQueue(Bus& bus, v1::PurgeQueueRequest request,
                DoneWith<v1::PurgeQueueResponse> done);
void GetQueue(Bus& bus, v1::GetQueueRequest request,
              DoneWith<v1::GetQueueResponse> done);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_ADMIN_H_
