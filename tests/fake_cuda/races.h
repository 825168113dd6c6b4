// Notices two threads of a launch using the same memory, one of them to write, with no barrier of
// their block between them. Two atomics never race. Nor does a block with those that came to an
// atomic's address before it, if they had a fence before that and it has one after.
//
// Time is counted in phases, and each barrier, block and launch starts a new one. Each word of
// memory remembers the phase and thread of its last write and read.

#pragma once

#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>

#include "tests/fake_cuda/fault.h"

namespace fake_cuda {

enum class Access : uint8_t { kRead, kWrite, kAtomic };

// Runs of phases: the end of each, by its first.
using Phases = std::map<uint64_t, uint64_t>;

struct Clock {
  uint64_t phase = 0;
  uint64_t block_phase = 0;      // The first of the running block.
  uint64_t launch_phase = 0;     // And of its launch.
  const Phases* seen = nullptr;  // Of other blocks, those that the running one is ordered after.
};

class RaceDetector {
 public:
  RaceDetector() = default;
  // Pages that are never touched take no memory.
  explicit RaceDetector(uint64_t size_bytes)
      : word_count_(size_bytes / 4 + 1),
        history_(static_cast<History*>(std::calloc(4 * word_count_, sizeof(History)))) {}

  // An access of under 4 bytes is tracked by its first byte.
  void Record(uint64_t offset, uint64_t size_bytes, int thread, Access access, const Clock& clock) {
    History* history = &history_[offset % 4 * word_count_ + offset / 4];
    Use self{clock.phase, static_cast<uint64_t>(thread), access == Access::kAtomic};
    for (uint64_t i = 0; i < size_bytes; i += 4, ++history) {
      auto& [write, read] = *history;
      if ((IsRival(write, self, clock) && !(write.is_atomic && self.is_atomic)) ||
          (access != Access::kRead && IsRival(read, self, clock))) {
        Fail(CUDA_ERROR_LAUNCH_FAILED, "threads race for the memory at offset ", offset);
      }
      Use& last = access == Access::kRead ? read : write;
      if (IsRival(last, self, clock)) {
        last.thread = kManyThreads;
      } else {
        last = self;
      }
    }
  }

 private:
  static constexpr uint64_t kManyThreads = 1024;

  struct Use {
    uint64_t phase : 52;
    uint64_t thread : 11;
    uint64_t is_atomic : 1;
  };
  struct History {
    Use write;
    Use read;
  };
  struct Free {
    void operator()(History* history) const { std::free(history); }
  };

  static bool IsRival(Use earlier, Use self, const Clock& clock) {
    if (earlier.phase == self.phase) return earlier.thread != self.thread;
    if (earlier.phase < clock.launch_phase || earlier.phase >= clock.block_phase) return false;
    auto after = clock.seen->upper_bound(earlier.phase);
    return after == clock.seen->begin() || std::prev(after)->second <= earlier.phase;
  }

  uint64_t word_count_ = 0;
  std::unique_ptr<History[], Free> history_;
};

}  // namespace fake_cuda
