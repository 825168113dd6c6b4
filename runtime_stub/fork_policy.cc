#include "runtime_stub/fork_policy.h"

#include <algorithm>
#include <bit>

namespace xjitc_v2 {
namespace {

constexpr int64_t kWindowNanoseconds = 200'000;
constexpr int32_t kWindowsInRound = 3;
// Between two rounds of a shared block, so that it seldom reads the clock.
constexpr int64_t kUntimedRounds = 3;
constexpr int64_t kMaxRoundsAlone = 63;
// Forks with more work than this, on all their threads together, pay on any machine.
constexpr int64_t kHeavyForkNanoseconds = 150'000;

bool IsPowerOfEight(uint64_t number) {
  return std::has_single_bit(number) && std::countr_zero(number) % 3 == 0;
}

}  // namespace

void ForkPolicy::EndPass() {
  if (!is_timed()) {
    if (--untimed_passes_ == 0) is_alone_ = false;
    return;
  }
  ++round_.passes;
  if (window_.nanoseconds < kWindowNanoseconds) return;
  int64_t forks = std::max<int64_t>(window_.forks, 1);
  int64_t cost = window_.nanoseconds / forks;
  if (round_.windows++ == 0 || cost < round_.cost) {
    round_.cost = cost;
    round_.work = window_.work_nanoseconds / forks;
    round_.was_helped = 2 * window_.helped_forks >= forks;
  }
  window_ = {};
  bool is_hopeless = is_alone_ && round_.cost > 2 * shared_cost_;
  if (round_.windows < kWindowsInRound && !is_hopeless) return;
  is_alone_ ? EndRoundAlone() : EndSharedRound();
  round_ = {};
}

void ForkPolicy::EndSharedRound() {
  // Workers that took no part may not have cores yet, and the system moves only threads that stay
  // awake. So a near tie goes to them.
  shared_cost_ = round_.cost - round_.cost / (round_.was_helped ? 50 : 12);
  // An early trial may have met fresh pages, or other sizes.
  bool is_trial_due = IsPowerOfEight(++shared_rounds_);
  is_light_ = round_.work < kHeavyForkNanoseconds;
  is_alone_ = is_light_ && (is_trial_due || cost_alone_ < shared_cost_);
  if (is_alone_) return;
  rounds_alone_ = 0;
  untimed_passes_ = kUntimedRounds * round_.passes;
}

void ForkPolicy::EndRoundAlone() {
  cost_alone_ = round_.cost;
  is_alone_ = cost_alone_ < shared_cost_;
  if (!is_alone_) return;
  rounds_alone_ = std::min(2 * rounds_alone_ + 1, kMaxRoundsAlone);
  untimed_passes_ = rounds_alone_ * round_.passes;
}

}  // namespace xjitc_v2
