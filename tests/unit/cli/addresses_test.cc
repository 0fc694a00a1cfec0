#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>

#include "sidehare/options.h"

namespace sidehare::client {
namespace {

using ::testing::ElementsAre;

TEST(DefaultAddressesTest, TheUsersSocketComesBeforeTheSystems) {
  setenv("SIDEHARE_ADDRESS", "", 1);
  setenv("XDG_RUNTIME_DIR", "/mine", 1);
  EXPECT_THAT(DefaultAddresses(),
              ElementsAre("unix:/mine/sidehare.sock",
                          "unix:/run/sidehare/sidehare.sock"));
}

TEST(DefaultAddressesTest, AGivenAddressNeverFallsBackToAnotherDaemon) {
  setenv("SIDEHARE_ADDRESS", "unix:/given.sock", 1);
  EXPECT_THAT(DefaultAddresses(), ElementsAre("unix:/given.sock"));
}

}  // namespace
}  // namespace sidehare::client
