// Estimates the time of the steps that one task of a CPU could run.

#pragma once

#include <optional>

#include "passes/program/kernel_table.h"

namespace xjitc {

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

// Null, unless the kernel is plain loops.
const std::vector<Loops>* LoopsOf(const CpuSchedule& schedule);

// Nothing, if the time of `op` is unknown, or if it has a kernel that would fill any machine.
std::optional<Effort> EffortOf(const Module& module, const Computation& computation,
                               const Instruction& op, KernelTable& kernels,
                               const CpuTarget& target);

}  // namespace xjitc
