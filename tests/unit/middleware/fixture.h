#ifndef SIDEHARE_TESTS_UNIT_MIDDLEWARE_FIXTURE_H_
#define SIDEHARE_TESTS_UNIT_MIDDLEWARE_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "daemon/base/ids.h"
#include "daemon/middleware/chain.h"

namespace sidehare {

// A passage that owns its messages.
struct Batch {
  explicit Batch(const std::vector<std::string>& bodies)
      : messages(bodies.size()) {
    for (size_t i = 0; i < bodies.size(); ++i) {
      messages[i].set_body(bodies[i]);
      passage.items.push_back({&messages[i]});
    }
  }

  absl::StatusCode code(size_t i = 0) const {
    return passage.items[i].status.code();
  }
  std::string reason(size_t i = 0) const {
    return std::string(passage.items[i].status.message());
  }

  std::vector<v1::Message> messages;
  Passage passage;
  bool done = false;
};

class ChainTest : public testing::Test {
 protected:
  ChainTest() { std::filesystem::create_directory(folder_); }
  ~ChainTest() override { std::filesystem::remove_all(folder_); }

  void Build(const std::vector<std::string>& middleware) {
    config_.buses["bus"] = middleware;
    chains_ = BuildChains(loop_, config_).value();
  }

  void Start(Batch& batch) {
    chains_.at("bus").Run(batch.passage, [this, &batch] {
      batch.done = true;
      finished_.push_back(&batch);
    });
  }
  void Await(const Batch& batch) {
    ASSERT_TRUE(loop_.RunUntil([&] { return batch.done; }));
  }
  void Pass(Batch& batch) {
    Start(batch);
    Await(batch);
  }

  const std::string folder_ = testing::TempDir() + "sidehare-" + NewShortId();
  EventLoop loop_;
  Config config_;
  Chains chains_;
  std::vector<const Batch*> finished_;
};

}  // namespace sidehare

#endif  // SIDEHARE_TESTS_UNIT_MIDDLEWARE_FIXTURE_H_
