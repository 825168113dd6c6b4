// Estimates the time of the steps that one task of a CPU could run.

#pragma once

#include <map>
#include <optional>

#include "passes/program/kernel_table.h"

namespace xjitc {

// A kernel that costs no more than this may be inlined, so it is not scheduled just to learn its
// time.
inline constexpr double kMaxInlinedCost = 2500;

// In cycles.
struct Effort {
  double in_task = 0;
  // If each kernel is shared among two threads, or among as many as it has tasks for.
  double on_two = 0;
  double on_many = 0;

  void Add(const Effort& other, double times = 1) {
    in_task += other.in_task * times;
    on_two += other.on_two * times;
    on_many += other.on_many * times;
  }
};

// False for the kinds of kernel of which that is not known.
bool StaysOnOneThread(const CpuSchedule& schedule);

// No answer depends on the number of threads.
class EffortTable {
 public:
  EffortTable(const Module& module, KernelTable& kernels, const CpuTarget& target)
      : module_(module), kernels_(kernels), target_(target) {}

  // Nothing, if the time of `op` is unknown, or if it has a kernel that would fill any machine.
  std::optional<Effort> Of(const Computation& computation, const Instruction& op);
  std::optional<Effort> Of(ComputationId id);

 private:
  std::optional<Effort> OfKernel(const Instruction& fusion);

  const Module& module_;
  KernelTable& kernels_;
  const CpuTarget& target_;
  std::map<ComputationId, std::optional<Effort>> computations_;
};

}  // namespace xjitc
