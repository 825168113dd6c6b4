// What the emitter of one kind of CPU kernel works with.
//
// A kernel is a short list of steps. Each step is a number of independent tasks, which the runtime
// spreads over its threads, and ends before the next begins.

#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/emit/emitter.h"
#include "ir/kernel/cpu/spread.h"

namespace xjitc {

// The function that runs one task of a step.
struct CpuTask {
  Emitter& emitter;
  Value number;  // Which task this is.
  Pointers operands;
  Pointers results;
  Pointers temporaries;  // As `AddTemporary` numbered them.
  // Memory private to the thread, aligned to a cache line, with any contents.
  absl::FunctionRef<Pointer(ElementType type, int64_t element_count)> scratch;
  Value tile;  // Inside a chain, the number of the tile at hand.
};

class CpuKernel {
 public:
  virtual ~CpuKernel() = default;

  // An array that all tasks share, and that lasts from one step to the next.
  virtual int AddTemporary(const Shape& shape) = 0;
  virtual void AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) = 0;

  void AddItems(Spread spread, absl::FunctionRef<void(CpuTask& task, Value item)> emit_item);
};

// A kernel whose steps and tasks all run in turn, as part of an enclosing task or function.
class SerialKernel final : public CpuKernel {
 public:
  // `host` has the kernel's operands and results.
  explicit SerialKernel(CpuTask host) : host_(std::move(host)) {}

  int AddTemporary(const Shape& shape) override;
  void AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) override;

 private:
  CpuTask host_;
};

// Where run `number` starts, of `count` nearly equal runs of `total` items.
Value RunStart(Value number, int64_t count, ValueOrNumber total);
// Runs the share of `task`, one of `task_count`, of a number of items that the run may decide.
void ForEachItem(CpuTask& task, int64_t task_count, Value item_count,
                 absl::FunctionRef<void(Value item)> emit_item);

}  // namespace xjitc
