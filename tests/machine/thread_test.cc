// Where the runtime's threads are woken, and how it tells a busy machine.

#include "runtime_stub/thread.h"

#include <gtest/gtest.h>

#include <memory>

#include "runtime_stub/stalls.h"

namespace xjitc_v2 {
namespace {

constexpr int64_t kMillisecond = 1'000'000;

struct Sleeper {
  Thread thread;
  Waiter waiter;
  std::atomic<bool> is_called;
  std::atomic<bool> may_look;
  cpu_set_t affinity;
};

void* Sleep(void* argument) {
  Sleeper& own = *static_cast<Sleeper*>(argument);
  own.waiter.WaitUntil([&] { return own.is_called.load(); }, {});
  while (!own.may_look) sched_yield();
  sched_getaffinity(0, sizeof(own.affinity), &own.affinity);
  return nullptr;
}

// The affinity of a thread that began with `allowed`, once it has been woken away from `cpu`.
cpu_set_t AffinityAfterWaking(const cpu_set_t& allowed, int cpu) {
  cpu_set_t before;
  sched_getaffinity(0, sizeof(before), &before);
  sched_setaffinity(0, sizeof(allowed), &allowed);
  xjitc_group group = {};
  auto sleeper = std::make_unique<Sleeper>();
  EXPECT_TRUE(sleeper->thread.Start(group, Sleep, sleeper.get()));
  while (!sleeper->waiter.is_asleep()) sched_yield();
  sleeper->is_called = true;
  sleeper->thread.WakeAwayFrom(cpu, sleeper->waiter);
  sleeper->may_look = true;
  sleeper->thread.Join();
  sched_setaffinity(0, sizeof(before), &before);
  return sleeper->affinity;
}

TEST(Thread, KeepsItsAffinityWhenWokenAwayFromACore) {
  cpu_set_t all;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  cpu_set_t after = AffinityAfterWaking(all, sched_getcpu());
  EXPECT_TRUE(CPU_EQUAL(&after, &all));
}

TEST(Thread, WakesOnItsOnlyCore) {
  int cpu = sched_getcpu();
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  cpu_set_t after = AffinityAfterWaking(only, cpu);
  EXPECT_TRUE(CPU_EQUAL(&after, &only));
}

// Times lie an hour ahead or well behind, so that the test's own pace cannot matter.
TEST(Stalls, AreFrequentOnlyIfLightJoinsSleepLongAndOften) {
  int64_t time = xjitc_v2_now() + 3'600'000 * kMillisecond;
  Stalls stalls = {};
  auto sleep = [&](int64_t nanoseconds, bool is_light) {
    stalls.NoteSleep(time, time + nanoseconds, is_light);
    time += 10 * kMillisecond;
  };
  sleep(kMillisecond / 10, true);
  EXPECT_FALSE(stalls.WasOneRecent());
  sleep(4 * kMillisecond, true);
  EXPECT_TRUE(stalls.WasOneRecent());
  EXPECT_FALSE(stalls.AreFrequent());
  sleep(4 * kMillisecond, false);
  EXPECT_FALSE(stalls.AreFrequent());
  sleep(4 * kMillisecond, true);
  EXPECT_TRUE(stalls.AreFrequent());
}

TEST(Stalls, AreForgotten) {
  int64_t time = xjitc_v2_now() - 10'000 * kMillisecond;
  Stalls stalls = {};
  stalls.NoteSleep(time, time + 4 * kMillisecond, true);
  stalls.NoteSleep(time + 5 * kMillisecond, time + 9 * kMillisecond, true);
  EXPECT_FALSE(stalls.WasOneRecent());
  EXPECT_FALSE(stalls.AreFrequent());
}

}  // namespace
}  // namespace xjitc_v2
