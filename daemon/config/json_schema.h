#ifndef SIDEHARE_DAEMON_CONFIG_JSON_SCHEMA_H_
#define SIDEHARE_DAEMON_CONFIG_JSON_SCHEMA_H_

#include <string>

namespace sidehare {

// A JSON Schema (draft 7) of the configuration, for editors, made from the
// parser's own keys. config/sidehare.schema.json holds it.
std::string ConfigJsonSchema();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_CONFIG_JSON_SCHEMA_H_
