#ifndef SIDEHARE_DAEMON_TRANSPORT_AMQP_KEPT_TOPOLOGY_H_
#define SIDEHARE_DAEMON_TRANSPORT_AMQP_KEPT_TOPOLOGY_H_

#include <map>
#include <memory>
#include <string>

#include "daemon/transport/amqp/declarer.h"

namespace sidehare::amqp {

// What has been declared at run time and must come back after a reconnect.
// Declaring the same thing again does not make it grow.
class KeptTopology {
 public:
  explicit KeptTopology(Declarer& declarer) : declarer_(declarer) {}

  // `topology` is in place on the broker.
  void Add(const v1::Topology& topology);

  void RemoveBinding(const v1::UnbindRequest& request);
  // With the bindings that it feeds.
  void RemoveExchange(const std::string& name);
  void RemoveQueue(const std::string& name) { queues_.erase(name); }

 private:
  template <typename Definition>
  struct Entry {
    Definition definition;
    std::shared_ptr<Declarer::Claim> claim;
  };

  template <typename Definition>
  void Merge(Definition added, Entry<Definition>& entry);
  template <typename Definition, typename Predicate>
  void Unbind(Entry<Definition>& entry, Predicate unwanted);
  template <typename Definition>
  void Hold(Entry<Definition>& entry);

  Declarer& declarer_;
  std::map<std::string, Entry<v1::Exchange>> exchanges_;
  std::map<std::string, Entry<v1::Queue>> queues_;
};

}  // namespace sidehare::amqp

#endif  // SIDEHARE_DAEMON_TRANSPORT_AMQP_KEPT_TOPOLOGY_H_
