// What the emitter of one kind of CPU kernel works with.
//
// A kernel is a short list of steps. Each step is a number of independent tasks, which the runtime
// spreads over its threads, and ends before the next begins. The split into tasks never depends on
// the number of threads, so neither do the results.

#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/emit/emitter.h"
#include "ir/module.h"

namespace xjitc {

// The function that runs one task of a step.
struct CpuTask {
  Emitter& emitter;
  Value number;       // Which task this is.
  Pointers operands;  // By the fused computation's parameter numbers.
  Pointers results;
  Pointers temporaries;  // As `AddTemporary` numbered them.
  // Memory private to the thread, aligned to a cache line, with any contents.
  absl::FunctionRef<Pointer(ElementType type, int64_t element_count)> scratch;
  Value tile;  // Inside a chain, the number of the tile at hand.
};

class CpuKernel {
 public:
  virtual ~CpuKernel() = default;

  virtual const Module& module() const = 0;
  // The fused computation that the kernel implements.
  virtual const Computation& computation() const = 0;
  virtual const CpuTarget& target() const = 0;
  // Whether its code goes into the middle of a loop, with its arrays perhaps in registers.
  virtual bool is_inlined() const { return false; }

  // How many tasks work of about `cycles` on one core should be cut into: 1 where a fork would not
  // pay, or the kernel already runs inside a task.
  virtual int64_t TaskBudget(double cycles) const = 0;
  // An array that all tasks share, and that lasts from one step to the next.
  virtual int AddTemporary(const Shape& shape) = 0;
  virtual void AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) = 0;
};

}  // namespace xjitc
