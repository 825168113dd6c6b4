// The policy is told made-up times, so nothing here depends on a clock.

#include "runtime_stub/fork_policy.h"

#include <gtest/gtest.h>

namespace xjitc_v2 {
namespace {

// A block of one fork, with its time in nanoseconds.
struct Machine {
  int64_t shared;
  int64_t alone;
  int64_t threads = 2;
  bool workers_help = true;
};

// Gives how many of the passes were shared.
int Pass(ForkPolicy& policy, Machine machine, int count) {
  int shared = 0;
  for (int i = 0; i < count; ++i) {
    int64_t time = policy.shares() ? machine.shared : machine.alone;
    shared += policy.shares() ? 1 : 0;
    if (policy.is_timed()) {
      policy.AddFork(time * (policy.shares() ? machine.threads : 1),
                     policy.shares() && machine.workers_help);
      policy.AddTime(time);
    }
    policy.EndPass();
  }
  return shared;
}

constexpr Machine kNear = {.shared = 7'000, .alone = 10'000};
constexpr Machine kFar = {.shared = 20'000, .alone = 10'000};

TEST(ForkPolicy, SoonLeavesABlockThatGainsInPeace) {
  ForkPolicy policy = {};
  EXPECT_GT(Pass(policy, kNear, 200'000), 199'700);
  EXPECT_EQ(Pass(policy, kNear, 500'000), 500'000);
}

TEST(ForkPolicy, GetsOverASlowStart) {
  ForkPolicy policy = {};
  Pass(policy, {.shared = 50'000, .alone = 60'000}, 50);
  EXPECT_LT(Pass(policy, kFar, 100'000), 3000);
}

TEST(ForkPolicy, KeepsAWorkerAwakeThatHasNoCoreYet) {
  ForkPolicy policy = {};
  EXPECT_GT(Pass(policy, {.shared = 10'500, .alone = 10'000, .workers_help = false}, 10'000), 9800);
  EXPECT_LT(Pass(policy, {.shared = 10'500, .alone = 10'000}, 10'000), 1000);
}

TEST(ForkPolicy, SeldomSharesABlockThatLoses) {
  ForkPolicy policy = {};
  EXPECT_LT(Pass(policy, kFar, 100'000), 1000);
}

TEST(ForkPolicy, FollowsCoresThatChangePlaces) {
  ForkPolicy policy = {};
  for (int move = 0; move < 3; ++move) {
    EXPECT_GT(Pass(policy, kNear, 100'000), 95'000);
    EXPECT_LT(Pass(policy, kFar, 100'000), 1500);
  }
}

TEST(ForkPolicy, NeverKeepsHeavyWorkFromItsThreads) {
  ForkPolicy policy = {};
  EXPECT_EQ(Pass(policy, {.shared = 500'000, .alone = 900'000}, 1000), 1000);
  EXPECT_EQ(Pass(policy, {.shared = 10'000, .alone = 500'000, .threads = 64}, 1000), 1000);
}

TEST(ForkPolicy, GivesUpAHopelessTrialAtOnce) {
  ForkPolicy policy = {};
  EXPECT_EQ(Pass(policy, {.shared = 8'000, .alone = 100'000, .threads = 16}, 1000), 998);
}

TEST(ForkPolicy, OverlooksAnInterrupt) {
  ForkPolicy policy = {};
  Pass(policy, kNear, 30'000);
  for (int i = 0; i < 100; ++i) {
    Pass(policy, {.shared = 70'000, .alone = 10'000}, 1);
    EXPECT_EQ(Pass(policy, kNear, 97), 97);
  }
}

}  // namespace
}  // namespace xjitc_v2
