#ifndef SIDEHARE_JSON_H_
#define SIDEHARE_JSON_H_

#include <nlohmann/json.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "sidehare/v1/message.pb.h"

// JSON bodies and headers. A type takes part by having nlohmann::json's
// to_json and from_json.
namespace sidehare::client {

// Throws nlohmann::json::type_error if a string is not UTF-8.
v1::Message JsonMessage(const nlohmann::json& body);

// Empty text is null. INVALID_ARGUMENT if `text` is not JSON or not a T.
template <typename T = nlohmann::json>
absl::StatusOr<T> ParseJson(const std::string& text) {
  try {
    return nlohmann::json::parse(text.empty() ? "null" : text)
        .template get<T>();
  } catch (const nlohmann::json::parse_error& error) {
    // Its own text would quote the body.
    return absl::InvalidArgumentError("not JSON, at byte " +
                                      std::to_string(error.byte));
  } catch (const nlohmann::json::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

// INVALID_ARGUMENT for an integer beyond signed 64 bits, or deep nesting.
absl::StatusOr<v1::Value> JsonToValue(const nlohmann::json& json);

// What JSON lacks becomes {"base64": TEXT}, {"timestamp": RFC 3339} or
// {"decimal": "1250e-2"}.
nlohmann::json ValueToJson(const v1::Value& value);
nlohmann::json TableToJson(
    const google::protobuf::Map<std::string, v1::Value>& table);

}  // namespace sidehare::client

#endif  // SIDEHARE_JSON_H_
