// Finds the runs of small steps, whole loops and branches among them, that a GPU should do in one
// launch.
//
// A launch costs microseconds, and a condition that the host must read several more. A single block
// gets through a small kernel sooner than that.

#pragma once

#include "absl/container/flat_hash_map.h"
#include "ir/program/program.h"
#include "passes/program/kernel_table.h"

namespace xjitc {

class SmallStepFinder {
 public:
  SmallStepFinder(const PlacedModule& module, KernelTable& kernels);

  // How many of `steps`, from the first, are better off in one block.
  size_t CountSmall(Steps steps);

  // How many of `steps`, from the first, could ride with the launch of a kernel.
  size_t CountRiders(Steps steps);
  // Whether `step` has such a launch.
  bool TakesRiders(const Step& step, Steps riders);
  // Whether `kernel` and `others` may run in any order, or at once.
  bool AreIndependent(const Step& kernel, Steps others) const;

  OneLaunch Join(Steps steps, bool is_in_loop) const;

 private:
  struct Weight {
    double cost = 0;       // As `TotalCost` has it.
    int64_t launches = 0;  // That it would otherwise take, or their equal in waiting.
    int64_t kernels = 0;
    int64_t pointers = 0;  // At most so many arguments and results occur.

    void operator+=(const Weight& other);
  };

  bool IsSmall(const Weight& weight) const;
  // Nothing for a step that a block cannot run.
  std::optional<Weight> Weigh(const Step& step);
  std::optional<Weight> WeighKernel(const Step& step);
  std::optional<Weight> WeighControl(const Step& step);

  const BufferPlan& plan_;
  KernelTable& kernels_;
  const GpuTarget& gpu_;
  bool may_alias_;
  absl::flat_hash_map<const Step*, std::optional<Weight>> weights_;
  Dims use_counts_;  // By buffer, in the whole plan.
};

}  // namespace xjitc
