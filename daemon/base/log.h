#ifndef SIDEHARE_DAEMON_BASE_LOG_H_
#define SIDEHARE_DAEMON_BASE_LOG_H_

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "absl/strings/string_view.h"

namespace sidehare {

enum class LogLevel : uint8_t { kDebug, kInfo, kWarn, kError };
enum class LogFormat : uint8_t { kText, kJson };

struct LogField {
  LogField(absl::string_view key, absl::string_view text)
      : key(key), value(text) {}
  LogField(absl::string_view key, std::integral auto number)
      : key(key), value(std::to_string(number)), is_number(true) {}

  absl::string_view key;
  std::string value;
  bool is_number = false;
};

void ConfigureLog(LogLevel level, LogFormat format);

bool LogEnabled(LogLevel level);

// Writes one line to standard error, from another thread, so that a stalled
// reader cannot block the loop. `event` is fixed text; all that varies goes in
// `fields`, which are escaped. Never pass a password, token or body.
void Log(LogLevel level, absl::string_view event,
         std::initializer_list<LogField> fields = {});

// Waits up to a second for the lines so far to be written. Call before exit.
void FlushLog();

}  // namespace sidehare

#endif  // SIDEHARE_DAEMON_BASE_LOG_H_
