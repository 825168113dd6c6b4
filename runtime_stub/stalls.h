// Tells a busy machine by its stalls: joins that waited for a worker which had lost its core to
// another program. Times are in nanoseconds.

#pragma once

#include <cstdint>

#include "runtime_stub/abi.h"

namespace xjitc_v2 {

// All zeros is its initial state.
class Stalls {
 public:
  // The join of a heavy fork may merely have waited for a long task, so only light ones make stalls
  // frequent.
  void NoteSleep(int64_t start, int64_t end, bool is_light) {
    if (end - start < kLeastStall) return;
    are_frequent_ = is_light && end - last_ < kFrequent;
    last_ = end;
  }

  bool WasOneRecent() const { return last_ != 0 && xjitc_v2_now() - last_ < kRecent; }

  bool AreFrequent() {
    are_frequent_ = are_frequent_ && xjitc_v2_now() - last_ < kRespite;
    return are_frequent_;
  }

 private:
  static constexpr int64_t kLeastStall = 1'000'000;
  static constexpr int64_t kFrequent = 50'000'000;
  static constexpr int64_t kRespite = 250'000'000;
  static constexpr int64_t kRecent = 2'000'000'000;

  int64_t last_;
  bool are_frequent_;
};

}  // namespace xjitc_v2
