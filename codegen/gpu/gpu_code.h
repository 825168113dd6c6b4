// The launchable functions of one module, from LLVM IR to PTX and cubins.

#pragma once

#include <string>
#include <vector>

#include "codegen/gpu/thread_block.h"
#include "codegen/llvm/unit.h"
#include "ir/kernel/gpu/schedule.h"

namespace xjitc::gpu {

// One form of the code: for an architecture, in one of the generations.
struct Variant {
  int architecture = 0;
  bool is_only_hopper = false;
  size_t generation = 0;
};

// Functions that were compiled together.
struct Image {
  std::vector<std::string> ptx;     // By generation.
  std::vector<std::string> cubins;  // By variant. Empty for one that serves only later GPUs.
};

// A function to be launched.
struct Launchable {
  std::string name;
  int64_t block_count = 1;
  std::function<void(ThreadBlock&)> emit;
  bool takes_argument = false;
  const Grid* grid = nullptr;  // The one that does most of its work, if any.
};

class GpuCode {
 public:
  struct Function {
    std::string name;
    int64_t image = 0;
    int64_t block_count = 1;
    int64_t parameter_count = 0;
    Dims shared_bytes;  // By generation.
  };

  GpuCode(const Target& target, std::string symbol_prefix);

  // Adds a function that takes `pointer_count` pointers, and then a u64 if it has an argument.
  // `bind` gives the block its arrays. Returns the function's number.
  int Add(const Launchable& launchable, int64_t pointer_count,
          absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind);

  const std::vector<Function>& functions() const { return functions_; }
  const std::vector<Variant>& variants() const { return variants_; }  // The later, the better.
  // Can be called only once.
  absl::StatusOr<std::vector<Image>> Compile();
  std::vector<LlvmUnit> ReleaseUnits() { return std::move(units_); }

 private:
  // Gives the bytes of shared memory that the function needs.
  int64_t AddTo(LlvmUnit& unit, const std::string& name, const Launchable& launchable,
                int64_t pointer_count,
                absl::FunctionRef<void(ThreadBlock&, const Pointers& parameters)> bind);

  std::vector<Target> generations_;  // Each function is emitted once for each.
  std::vector<Variant> variants_;
  std::string symbol_prefix_;
  std::vector<LlvmUnit> units_;  // By image, and then by generation.
  int64_t last_unit_size_ = 0;
  std::vector<Function> functions_;
};

// The PTX of all `images` as one valid file, for one generation.
std::string JoinPtx(const std::vector<Image>& images, size_t generation);

}  // namespace xjitc::gpu
