// Runs several small steps of a buffer plan, whole loops and branches among them, in one launch.
//
// A launch costs microseconds, and a condition that the host must read several more. A single block
// gets through a small kernel sooner than that. It runs the steps with a barrier after each, and
// keeps the values that no other step sees in shared memory.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "codegen/gpu/kernel_plan.h"
#include "codegen/host/device.h"

namespace xjitc::gpu {

struct SmallSteps {
  // Its blocks' operands are the arena, the constants, and then `buffers`.
  Grid grid;
  std::vector<BufferId> buffers;  // Arguments and results of the module.
  // Where in the arena the launch saves its state, if it can pause. See `pausing_steps.h`.
  int64_t saved_offset = 0;
  int64_t saved_bytes = 0;
};

class SmallStepFinder {
 public:
  // `constant_offset` says where a constant lies among the module's.
  SmallStepFinder(const DeviceSetup& setup, const Machine& machine,
                  std::function<int64_t(const Literal&)> constant_offset);

  // How many of `steps`, from the first, are better off in one block.
  size_t CountSmall(std::span<const Step> steps);
  SmallSteps Join(std::span<const Step> steps, bool is_in_loop);

 private:
  struct Weight {
    double cost = 0;       // As `KernelCost` has it.
    int64_t launches = 0;  // That it would otherwise take, or their equal in waiting.
    int64_t kernels = 0;
    int64_t pointers = 0;  // At most so many arguments and results occur.

    void operator+=(const Weight& other);
    bool is_small() const;
  };

  // Nothing for a step that a block cannot run.
  std::optional<Weight> Weigh(const Step& step);
  std::optional<Weight> WeighKernel(const Step& step);
  std::optional<Weight> WeighControl(const Step& step);

  const DeviceSetup& setup_;
  Machine machine_;
  std::function<int64_t(const Literal&)> constant_offset_;
  absl::flat_hash_map<const Step*, std::optional<Weight>> weights_;
  absl::flat_hash_map<const Step*, KernelPlan> plans_;
  Dims use_counts_;  // By buffer, in the whole plan.
};

}  // namespace xjitc::gpu
