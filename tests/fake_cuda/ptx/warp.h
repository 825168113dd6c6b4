// The state that steps work on: a warp, and the block that it belongs to.

#pragma once

#include <bit>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "tests/fake_cuda/ptx/kernel.h"

namespace fake_cuda {

struct Block {
  const Kernel& kernel;
  const Launch& launch;
  DeviceMemory& memory;
  Clock& clock;
  std::vector<uint8_t> parameters;
  std::vector<uint8_t> shared;
  RaceDetector shared_races;
  Meter* meter;
  // For each 16 bytes of shared memory: the last warp to write, and its proxy fences until then.
  std::vector<std::pair<int, uint64_t>> shared_writes;
  std::array<uint64_t, 32> proxy_fences{};  // By warp.

  std::map<uint64_t, Phases> released;  // At each address, in this launch.
  // These three are of the running block.
  uint64_t fence_phase = 0;
  std::optional<uint64_t> last_atomic;
  Phases seen;
};

class Warp {
 public:
  Warp(Block& block, int number, std::span<Lanes> registers);

  void Start(const std::array<uint32_t, 3>& block_id);
  // Runs up to the block's next barrier. Returns false if all threads ended instead.
  bool RunToBarrier();

  const Kernel& kernel() const { return block_.kernel; }
  int number() const { return number_; }

  const Lanes& In(Register r) const { return r < 0 ? constants_[~r] : registers_[r]; }
  void Write(Register r, const Lanes& values, Mask active) {
    Lanes& out = registers_[r];
    if (active == kAllLanes) {
      out = values;
      return;
    }
    for (int i = 0; i < kWarpSize; ++i) out[i] = (active >> i & 1) != 0 ? values[i] : out[i];
  }
  uint64_t& At(Register r, int lane) { return registers_[r][lane]; }
  // The lanes in which a predicate holds.
  Mask Where(Register predicate) const;

  // What a lane finds at a generic address, which must be aligned to the size.
  uint8_t* Find(uint64_t address, uint64_t size_bytes, int lane, Access access) {
    if ((address & (size_bytes - 1)) != 0) {
      Fail(CUDA_ERROR_MISALIGNED_ADDRESS, "an access of ", size_bytes, " bytes at 0x", std::hex,
           address);
    }
    uint64_t offset = address % kWindowBytes;
    uint64_t window = address - offset;
    if (window == kLocalWindow) return Within(LocalMemory(lane), offset, size_bytes);
    if (window == kParameterWindow) return Within(block_.parameters, offset, size_bytes);
    int thread = number_ * kWarpSize + lane;
    const Clock& clock = block_.clock;
    if (block_.meter != nullptr) block_.meter->Note(address, size_bytes, window == kSharedWindow);
    if (window == kSharedWindow) {
      uint8_t* bytes = Within(block_.shared, offset, size_bytes);
      if (access != Access::kRead) NoteUnfenced(offset);
      // Each block has shared memory of its own.
      block_.shared_races.Record(offset, size_bytes, thread, access,
                                 {clock.phase, clock.block_phase, clock.block_phase});
      return bytes;
    }
    uint8_t* bytes = block_.memory.Find(address, size_bytes, block_.launch.reachable);
    block_.memory.Record(address, size_bytes, thread, access, clock);
    if (access == Access::kAtomic) NoteAtomic(address);
    return bytes;
  }

  // The 16 bytes at `offset` in shared memory. Their writer must have come to `FenceWarpGroups`.
  const uint8_t* FindForWarpGroup(uint64_t offset);
  void FenceWarpGroups();
  // A `wgmma` may read its bytes at any time until the warp has waited for it.
  void CommitProducts() { product_reads_.emplace_back(); }
  void AwaitProducts(size_t pending_groups);

  void Fence();
  void CountTensorInstruction() const {
    if (block_.meter != nullptr) ++block_.meter->tensor_instructions;
  }

  // `cp.async`. Its destination holds NaNs until the thread has waited for it.
  struct Copy {
    int lane;
    uint64_t to;
    std::array<uint8_t, 16> bytes;
  };
  void StartCopy(const Copy& copy);
  void CommitCopies() { copies_.emplace_back(); }
  void AwaitCopies(size_t pending_groups);

 private:
  void NoteAtomic(uint64_t address);
  void NoteUnfenced(uint64_t offset) {
    block_.shared_writes[offset / 16] = {number_, block_.proxy_fences[number_]};
  }

  // Threads that are at the same step.
  struct Path {
    int64_t position;
    Mask lanes;
    bool waiting = false;
  };
  enum class Stop : uint8_t { kMoved, kAtBarrier };

  std::span<uint8_t> LocalMemory(int lane) {
    return std::span(local_).subspan(lane * block_.kernel.local_bytes, block_.kernel.local_bytes);
  }
  static uint8_t* Within(std::span<uint8_t> bytes, uint64_t offset, uint64_t size_bytes) {
    if (offset + size_bytes > bytes.size()) {
      Fail(CUDA_ERROR_ILLEGAL_ADDRESS,
           "an access past the end of shared, local or parameter memory");
    }
    return bytes.data() + offset;
  }
  void MergePaths();
  Mask Awaited(const Step& step, Mask active) const;
  Stop Advance(size_t path_number);

  Block& block_;
  int number_;
  Lanes* registers_;
  const Lanes* constants_;
  std::vector<uint8_t> local_;
  Mask threads_ = 0;  // The last warp of a block may be short.
  Mask live_ = 0;
  std::vector<Path> paths_;
  std::deque<std::vector<Copy>> copies_;             // By group. The last is still open.
  std::deque<std::vector<uint64_t>> product_reads_;  // Likewise.
};

template <typename Visit>
void ForEachLane(Mask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
}

}  // namespace fake_cuda
