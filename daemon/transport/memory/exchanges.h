#ifndef SIDEHARE_DAEMON_TRANSPORT_MEMORY_EXCHANGES_H_
#define SIDEHARE_DAEMON_TRANSPORT_MEMORY_EXCHANGES_H_

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "daemon/wire/raw_properties.h"
#include "sidehare/v1/topology.pb.h"

namespace sidehare::memory {

// What a binding leads to.
struct Destination {
  enum class Kind : uint8_t { kQueue, kExchange };

  auto operator<=>(const Destination&) const = default;

  Kind kind;
  std::string name;
};

// Exchanges and bindings, and where they take a message. Knows queues only by
// name. The default exchange and the amq.* ones are there from the start.
class Exchanges {
 public:
  Exchanges();

  // Without its bindings.
  absl::Status Declare(const v1::Exchange& exchange);
  absl::Status Delete(const std::string& name, bool force);
  bool Has(const std::string& name) const { return exchanges_.contains(name); }

  absl::Status Bind(const Destination& destination, const v1::Binding& binding);
  void Unbind(const Destination& destination, const v1::Binding& binding);
  // Removes every binding that leads to `destination`.
  void UnbindAll(const Destination& destination);

  absl::Status CheckPublishable(const std::string& name) const;

  // Each queue once. The default exchange names queues that may not exist.
  std::vector<std::string> Route(const std::string& exchange,
                                 const std::vector<std::string>& keys,
                                 const RawProperties& properties) const;

 private:
  struct Link {
    Destination destination;
    v1::Binding binding;
  };
  using LinksByKey = absl::flat_hash_map<std::string, std::vector<Link>>;

  struct Exchange {
    bool has_links() const { return !exact.empty() || !tested.empty(); }
    LinksByKey& LinksLike(const std::string& key);
    // Appends the destinations of its own bindings that match.
    void Match(const std::vector<std::string>& keys,
               const RawProperties& properties,
               std::vector<const Destination*>& matches) const;

    v1::Exchange definition;
    // Those that match if their key equals the routing key, and the others.
    LinksByKey exact;
    LinksByKey tested;
  };

  // Removes the link from its exchange, and that too if it is auto-delete and
  // has no more. Returns whether it removed the exchange.
  bool RemoveLink(const Destination& destination, const v1::Binding& binding);
  void ForgetFeed(const Destination& destination, const v1::Binding& binding);

  std::map<std::string, Exchange> exchanges_;
  // The same bindings, by where they lead.
  std::map<Destination, std::vector<v1::Binding>> feeds_;
};

}  // namespace sidehare::memory

#endif  // SIDEHARE_DAEMON_TRANSPORT_MEMORY_EXCHANGES_H_
