// Learns whether the forks of one block of a program pay, by timing its passes with and without the
// other threads. No compiler can know: light kernels that run half as fast again on neighbouring
// cores run at half speed on cores of two dies, and a virtual machine's cores change places.
// Results are the same either way.
//
// A block is alone while sharing is slower than being alone last was. Each way is tried again now
// and then, ever more rarely, so that a block that gains from its threads is soon left in peace.

#pragma once

#include <cstdint>

namespace xjitc_v2 {

// All zeros is its initial state.
class ForkPolicy {
 public:
  bool shares() const { return !is_alone_; }
  bool is_light() const { return is_light_; }  // False until that is known.
  // Whether the pass that is under way should report its time and its forks.
  bool is_timed() const { return untimed_passes_ == 0; }

  void AddTime(int64_t nanoseconds) { window_.nanoseconds += nanoseconds; }
  // With its time, summed over its threads, and whether any worker took a task.
  void AddFork(int64_t work_nanoseconds, bool was_helped) {
    ++window_.forks;
    window_.helped_forks += was_helped ? 1 : 0;
    window_.work_nanoseconds += work_nanoseconds;
  }
  void EndPass();

 private:
  // Enough passes in a row to be worth timing.
  struct Window {
    int64_t nanoseconds;
    int64_t forks;
    int64_t helped_forks;
    int64_t work_nanoseconds;
  };
  // A few windows, of which the best counts. That leaves out interrupts, cold caches and the time
  // that workers take to wake.
  struct Round {
    int64_t passes;
    int32_t windows;
    int64_t cost;  // Nanoseconds for each fork, as are the other costs.
    int64_t work;
    bool was_helped;
  };

  void EndSharedRound();
  void EndRoundAlone();

  bool is_alone_;
  bool is_light_;
  int64_t untimed_passes_;  // The block is shared once they are over.
  Window window_;
  Round round_;
  int64_t shared_cost_;
  int64_t cost_alone_;
  int64_t shared_rounds_;  // Ever.
  int64_t rounds_alone_;   // Before sharing is next tried.
};

}  // namespace xjitc_v2
