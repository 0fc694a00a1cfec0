#include "daemon/base/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <future>
#include <memory>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "daemon/base/text.h"

namespace sidehare {
namespace {

// Past this many unwritten lines the oldest are dropped.
constexpr size_t kBacklogLines = 4096;
constexpr size_t kMaxFieldBytes = 2048;
constexpr std::array<absl::string_view, 4> kLevelNames = {"debug", "info",
                                                          "warn", "error"};

std::atomic<LogLevel> least_level = LogLevel::kInfo;
std::atomic<LogFormat> line_format = LogFormat::kText;

struct Writer {
  Writer() { logger->set_pattern("%v"); }

  std::shared_ptr<spdlog::details::thread_pool> thread =
      std::make_shared<spdlog::details::thread_pool>(kBacklogLines, 1);
  std::shared_ptr<spdlog::logger> logger =
      std::make_shared<spdlog::async_logger>(
          "", std::make_shared<spdlog::sinks::stderr_sink_mt>(), thread,
          spdlog::async_overflow_policy::overrun_oldest);
};

Writer& TheWriter() {
  static auto* const writer = new Writer;
  return *writer;
}

}  // namespace

void ConfigureLog(LogLevel level, LogFormat format) {
  least_level = level;
  line_format = format;
}

bool LogEnabled(LogLevel level) { return level >= least_level; }

void Log(LogLevel level, absl::string_view event,
         std::initializer_list<LogField> fields) {
  if (!LogEnabled(level)) return;
  const bool json = line_format == LogFormat::kJson;
  const std::string time = absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(),
                                            absl::UTCTimeZone());
  const absl::string_view level_name = kLevelNames[static_cast<size_t>(level)];
  std::string line =
      json ? absl::StrCat(R"({"time":")", time, R"(","level":")", level_name,
                          R"(","message":)", Quoted(event))
           : absl::StrCat(time, " ", level_name, " ", event);
  for (const LogField& field : fields) {
    absl::StrAppend(&line, json ? ",\"" : " ", field.key, json ? "\":" : "=",
                    field.is_number
                        ? field.value
                        : Quoted(CutUtf8(field.value, kMaxFieldBytes)));
  }
  if (json) line += '}';
  TheWriter().logger->log(spdlog::level::info, line);
}

void FlushLog() {
  // The pool writes its backlog as it is destroyed. That blocks for as long as
  // nobody reads standard error, so it is not waited for without limit.
  std::packaged_task<void()> finish([] { TheWriter().thread.reset(); });
  const std::future<void> finished = finish.get_future();
  std::thread(std::move(finish)).detach();
  finished.wait_for(std::chrono::seconds(1));
}

}  // namespace sidehare
