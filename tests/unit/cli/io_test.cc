#include "daemon/cli/io.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string>
#include <utility>
#include <vector>

namespace sidehare::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Lines = std::vector<std::pair<uint64_t, std::string>>;

absl::StatusOr<Lines> LinesOf(const std::string& input) {
  const int file = memfd_create("input", 0);
  EXPECT_EQ(pwrite(file, input.data(), input.size(), 0), std::ssize(input));
  Lines lines;
  absl::Status status =
      ReadLines(file, [&](uint64_t number, absl::string_view line) {
        lines.emplace_back(number, line);
      });
  close(file);
  if (!status.ok()) return status;
  return lines;
}

TEST(ReadLinesTest, AFileSavedOnWindowsGivesTheSameLines) {
  EXPECT_THAT(*LinesOf("\xEF\xBB\xBFone\r\n\r\ntwo \r\nend"),
              ElementsAre(Pair(1, "one"), Pair(3, "two "), Pair(4, "end")));
}

TEST(ReadLinesTest, ALineMaySpanManyReads) {
  const std::string line(200'000, 'x');
  EXPECT_THAT(*LinesOf("a\n" + line + "\nb\n"),
              ElementsAre(Pair(1, "a"), Pair(2, line), Pair(3, "b")));
}

TEST(ReadLinesTest, Utf16IsRefusedByName) {
  EXPECT_THAT(LinesOf(std::string("\xFF\xFEx\0\n\0", 6)).status().ToString(),
              HasSubstr("UTF-16"));
}

TEST(PrintableTest, EscapesWhatSteersATerminal) {
  EXPECT_EQ(Printable("\x1b[2J\r\n\x7f\xC2\x9B\xE2\x80\xAE"),
            R"(\u001b[2J\u000d\u000a\u007f\u009b\u202e)");
}

TEST(PrintableTest, KeepsOtherTextAndReplacesBadBytes) {
  EXPECT_EQ(Printable("é\t日本 🐇"), "é\t日本 🐇");
  EXPECT_EQ(Printable("a\x9B"), "a\uFFFD");
}

}  // namespace
}  // namespace sidehare::cli
