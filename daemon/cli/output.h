#ifndef SIDEHARE_DAEMON_CLI_OUTPUT_H_
#define SIDEHARE_DAEMON_CLI_OUTPUT_H_

#include <chrono>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace sidehare::cli {

// From now on SIGINT, SIGTERM and SIGHUP only make Interrupted() true. The same
// signal again ends the process.
void CatchInterrupts();
bool Interrupted();

// Standard output, for a command that acks what it prints. A write to a pipe
// succeeds whether or not anyone will read it, so this tells how much has
// really left.
class Output {
 public:
  Output();

  // Gives a pipe's reader a moment to take each record before the next is
  // written, or `head -1` would read a bufferful and drop it. If interrupted it
  // returns OK, with `record` perhaps cut short.
  absl::Status Write(absl::string_view record);

  // Bytes that were written, and those of them that are not still in a pipe.
  uint64_t written() const { return written_; }
  uint64_t taken() const;

  bool reader_gone() const { return Poll(0, {}).reader_gone; }

 private:
  struct Events {
    bool writable;
    bool reader_gone;
  };

  Events Poll(int16_t wanted, std::chrono::microseconds timeout) const;
  void WaitForReader() const;

  bool is_pipe_ = false;
  uint64_t written_ = 0;
};

}  // namespace sidehare::cli

#endif  // SIDEHARE_DAEMON_CLI_OUTPUT_H_
