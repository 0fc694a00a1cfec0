#include "daemon/transport/amqp/confirm_ledger.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "daemon/wire/raw_properties.h"

namespace sidehare::amqp {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

void Add(ConfirmLedger& ledger, const std::string& key,
         const RawProperties& properties = {}) {
  auto publish = std::make_unique<PendingPublish>();
  publish->publication = {.routing_key = key,
                          .content = {properties.Serialize(), "body"}};
  ledger.Add(std::move(publish));
}

void Return(ConfirmLedger& ledger, const std::string& key,
            const RawProperties& properties = {}) {
  ledger.MarkReturned(
      {.routing_key = key, .content = {properties.Serialize(), "body"}});
}

// Each key, with "!" if it was returned.
std::vector<std::string> Keys(const PendingPublishes& publishes) {
  std::vector<std::string> keys;
  for (const auto& publish : publishes) {
    keys.push_back(publish->publication.routing_key +
                   (publish->returned ? "!" : ""));
  }
  return keys;
}

TEST(ConfirmLedgerTest, CumulativeAckTakesOnlyWhatIsStillOpen) {
  ConfirmLedger ledger;
  for (const char* key : {"1", "2", "3", "4"}) Add(ledger, key);
  EXPECT_THAT(Keys(ledger.Take(2, false)), ElementsAre("2"));
  EXPECT_THAT(Keys(ledger.Take(3, true)), ElementsAre("1", "3"));
  EXPECT_THAT(ledger.Take(3, true), IsEmpty());
  EXPECT_THAT(ledger.Take(99, false), IsEmpty());
  EXPECT_THAT(Keys(ledger.TakeAll()), ElementsAre("4"));
}

TEST(ConfirmLedgerTest, ANewChannelCountsFromOne) {
  ConfirmLedger ledger;
  Add(ledger, "old");
  ASSERT_EQ(ledger.TakeAll().size(), 1);
  Add(ledger, "new");
  EXPECT_THAT(Keys(ledger.Take(1, false)), ElementsAre("new"));
}

TEST(ConfirmLedgerTest, IdenticalReturnsMarkOnePublishEach) {
  ConfirmLedger ledger;
  for (const char* key : {"a", "b", "a", "a"}) Add(ledger, key);
  Return(ledger, "a");
  Return(ledger, "a");
  EXPECT_THAT(Keys(ledger.TakeAll()), ElementsAre("a!", "b", "a!", "a"));
}

TEST(ConfirmLedgerTest, HeadersTellPublishesWithOneIdApart) {
  RawProperties routed = {.message_id = "same"};
  routed.SetString("region", "eu");
  RawProperties unroutable = routed;
  unroutable.SetString("region", "us");
  RawProperties with_bcc = unroutable;
  with_bcc.SetString("BCC", "x");
  ConfirmLedger ledger;
  Add(ledger, "k", routed);
  Add(ledger, "k", with_bcc);
  Return(ledger, "k", unroutable);
  EXPECT_THAT(Keys(ledger.TakeAll()), ElementsAre("k", "k!"));
}

TEST(ConfirmLedgerTest, AReturnThatAPluginHasChangedIsMatchedByItsId) {
  ConfirmLedger ledger;
  Add(ledger, "k", {.message_id = "1"});
  Add(ledger, "k", {.message_id = "2"});
  Return(ledger, "k", {.message_id = "2", .timestamp = 5});
  EXPECT_THAT(Keys(ledger.TakeAll()), ElementsAre("k", "k!"));
}

TEST(ConfirmLedgerTest, AnyConfirmsTakeEachPublishExactlyOnce) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    ConfirmLedger ledger;
    std::set<uint64_t> open;
    for (uint64_t sent = 1; sent <= 100; ++sent) {
      Add(ledger, std::to_string(sent));
      open.insert(sent);
      const uint64_t sequence = 1 + random() % sent;
      const bool multiple = random() % 4 == 0;
      std::vector<std::string> expected;
      for (uint64_t n = multiple ? 1 : sequence; n <= sequence; ++n) {
        if (open.erase(n) != 0) expected.push_back(std::to_string(n));
      }
      ASSERT_EQ(Keys(ledger.Take(sequence, multiple)), expected) << seed;
      ASSERT_EQ(ledger.size(), open.size()) << seed;
    }
  }
}

// The broker returns in the order of publishing, and confirms in any order.
TEST(ConfirmLedgerTest, AmongAnyConfirmsExactlyTheReturnedAreMarked) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    ConfirmLedger ledger;
    std::vector<std::string> keys = {"unused"};
    std::set<uint64_t> unconfirmed;
    uint64_t routed = 0;
    for (int step = 0; step < 100; ++step) {
      keys.emplace_back(1, "abcd"[random() % 4]);
      Add(ledger, keys.back());
      while (routed + 1 < keys.size() && random() % 2 == 0) {
        unconfirmed.insert(++routed);
        if (keys[routed] < "c") Return(ledger, keys[routed]);
      }
      const uint64_t sequence = random() % (routed + 1);
      if (unconfirmed.erase(sequence) == 0) continue;
      const std::string& key = keys[sequence];
      ASSERT_THAT(Keys(ledger.Take(sequence, false)),
                  ElementsAre(key < "c" ? key + "!" : key))
          << seed;
    }
  }
}

}  // namespace
}  // namespace sidehare::amqp
