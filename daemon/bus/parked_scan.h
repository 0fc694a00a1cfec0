#ifndef SIDEHARE_DAEMON_BUS_PARKED_SCAN_H_
#define SIDEHARE_DAEMON_BUS_PARKED_SCAN_H_

#include <cstdint>
#include <memory>

#include "daemon/bus/bus.h"
#include "sidehare/v1/admin.pb.h"

// Listing, replaying and purging one queue's parked messages.
namespace sidehare {

// The call's stream. It must not call the scan from inside these.
class ParkedSink {
 public:
  virtual ~ParkedSink() = default;
  // False while responses wait to be written. ParkedScan::Resume follows.
  virtual bool CanSend() const = 0;
  virtual void SendListed(v1::ListParkedResponse /*response*/) {}
  virtual void SendTotal(uint64_t /*total*/) {}
  virtual void Finish(absl::Status status) = 0;
};

// Destroying it ends the scan early. A copy that is on its way is still
// followed by the removal of its original.
class ParkedScan {
 public:
  class Visitor;

  explicit ParkedScan(std::shared_ptr<Visitor> visitor);
  ~ParkedScan();

  void Resume();

 private:
  std::shared_ptr<Visitor> visitor_;
};

using StartedScan = absl::StatusOr<std::unique_ptr<ParkedScan>>;

// `sink` must outlive the result.
StartedScan StartScan(Bus& bus, const v1::ListParkedRequest& request,
                      ParkedSink& sink);
StartedScan StartScan(Bus& bus, const v1::ReplayParkedRequest& request,
                      ParkedSink& sink);
StartedScan StartScan(Bus& bus, const v1::PurgeParkedRequest& request,
                      ParkedSink& sink);

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BUS_PARKED_SCAN_H_
