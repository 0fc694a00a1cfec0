#ifndef SIDEHARE_TESTS_CONFORMANCE_DRIVERS_CPP_TRANSLATE_H_
#define SIDEHARE_TESTS_CONFORMANCE_DRIVERS_CPP_TRANSLATE_H_

#include <nlohmann/json.hpp>
#include <optional>

#include "sidehare/client.h"

// Between the JSON of tests/conformance/README.md and the client's types.
namespace sidehare::conformance {

using Json = nlohmann::json;

std::optional<client::Duration> ReadMs(const Json& object, const char* name);
client::Options ReadOptions(const Json& command);
v1::Message ReadBody(const Json& object);
v1::PublishRequest ReadPublish(const Json& message);
v1::Topology ReadTopology(const Json& topology);
v1::ConsumeRequest ReadConsume(const Json& command);
v1::ListenRequest ReadListen(const Json& command);
// Throws if that is the outcome.
client::Outcome ReadOutcome(const Json& outcome);

Json Describe(const v1::Message& message);
Json Describe(const v1::Delivery& delivery);

}  // namespace sidehare::conformance

#endif  // SIDEHARE_TESTS_CONFORMANCE_DRIVERS_CPP_TRANSLATE_H_
