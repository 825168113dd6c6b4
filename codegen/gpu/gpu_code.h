// The launchable functions of one module, from LLVM IR to PTX and cubins.

#pragma once

#include <string>
#include <vector>

#include "codegen/gpu/thread_block.h"
#include "codegen/llvm/unit.h"

namespace xjitc::gpu {

// Functions that were compiled together.
struct Image {
  std::vector<std::string> ptx;  // Both for each of the target's architectures.
  std::vector<std::string> cubins;
};

// A function to be launched.
struct Launchable {
  std::string name;
  int64_t block_count = 1;
  std::function<void(ThreadBlock&)> emit;
  bool takes_argument = false;
  int resident_blocks = 1;  // Its registers must leave room for so many on one SM.
};

class GpuCode {
 public:
  struct Function {
    std::string name;
    int64_t image = 0;
    int64_t block_count = 1;
    int64_t parameter_count = 0;
  };

  GpuCode(const Target& target, std::string symbol_prefix);

  // Adds a function that takes `pointer_count` pointers, and then a u64 if `grid` has an argument.
  // `bind` gives the block its arrays. Returns the function's number.
  int Add(const Launchable& grid, int64_t pointer_count,
          absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind);

  const std::vector<Function>& functions() const { return functions_; }
  // Can be called only once.
  absl::StatusOr<std::vector<Image>> Compile();
  std::vector<LlvmUnit> ReleaseUnits() { return std::move(units_); }

 private:
  void AddTo(LlvmUnit& unit, const std::string& name, const Launchable& grid, int64_t pointer_count,
             absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind);

  // Each function is emitted once for each generation of the architectures: Turing, and all later.
  std::vector<Target> generations_;
  std::string symbol_prefix_;
  std::vector<LlvmUnit> units_;  // By image, and then by generation.
  int64_t last_unit_size_ = 0;
  std::vector<Function> functions_;
};

// The PTX of all `images` as one valid file, for the oldest architecture.
std::string JoinPtx(const std::vector<Image>& images);

}  // namespace xjitc::gpu
