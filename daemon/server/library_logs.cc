#include "daemon/server/library_logs.h"

#ifdef SIDEHARE_ABSEIL_LOG
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#else
#include <google/protobuf/message_lite.h>
#include <grpc/support/log.h>
#endif

#include <string>

#include "absl/strings/match.h"
#include "daemon/base/limited_log.h"
#include "daemon/base/log.h"

namespace sidehare {
namespace {

void Report(absl::string_view message, bool fatal) {
  static auto* const log = new LimitedLog;
  if (!fatal) {
    return log->Write(LogLevel::kWarn, "gRPC reports an error",
                      {{"error", message}});
  }
  // The library aborts as soon as this returns.
  Log(LogLevel::kError, "gRPC has failed", {{"error", message}});
  FlushLog();
}

}  // namespace

#ifdef SIDEHARE_ABSEIL_LOG

void CaptureLibraryLogs() {
  class Sink : public absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      Report(entry.text_message(),
             entry.log_severity() == absl::LogSeverity::kFatal);
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfinity);
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kError);
  absl::AddLogSink(new Sink);
}

#else

void CaptureLibraryLogs() {
  gpr_set_log_function([](gpr_log_func_args* line) {
    if (line->severity != GPR_LOG_SEVERITY_ERROR) return;
    Report(line->message,
           absl::StartsWithIgnoreCase(line->message, "assertion failed"));
  });
#if GOOGLE_PROTOBUF_VERSION < 4022000
  google::protobuf::SetLogHandler([](google::protobuf::LogLevel level,
                                     const char* /*file*/, int /*line*/,
                                     const std::string& message) {
    if (level < google::protobuf::LOGLEVEL_ERROR) return;
    Report(message, level == google::protobuf::LOGLEVEL_FATAL);
  });
#endif
}

#endif

}  // namespace sidehare
