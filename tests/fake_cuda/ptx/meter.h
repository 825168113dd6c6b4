// Counts what a kernel asks of the memory system and of the tensor cores.

#pragma once

#include <cstdint>
#include <vector>

namespace fake_cuda {

class Meter {
 public:
  // One lane's part of the instruction at hand, in the order of the lanes.
  void Note(uint64_t address, uint64_t size_bytes, bool is_shared) {
    (is_shared ? shared_ : global_).push_back({address, size_bytes});
  }
  void EndInstruction() {
    if (!global_.empty()) CountSectors();
    if (!shared_.empty()) CountBankPasses();
  }

  int64_t global_bytes = 0;
  int64_t requests = 0;      // Instructions of a warp that touch global memory,
  int64_t sectors = 0;       // and the runs of 32 bytes that they touch.
  int64_t bank_passes = 0;   // That shared memory makes,
  int64_t least_passes = 0;  // and that it would without conflicts.
  int64_t tensor_instructions = 0;

 private:
  struct Part {
    uint64_t address;
    uint64_t size_bytes;
  };

  void CountSectors();
  void CountBankPasses();

  std::vector<Part> global_;
  std::vector<Part> shared_;
};

}  // namespace fake_cuda
