// Emits the loops over some axes of a nest, as a `LoopSchedule` says: whole vectors and then the
// leftovers, transposed tiles, and each value computed as far out as it can be.

#pragma once

#include <map>
#include <span>

#include "codegen/cpu/cpu_kernel.h"
#include "codegen/emit/nest_evaluator.h"
#include "ir/kernel/cpu/loops.h"

namespace xjitc {

// A part of an axis. It begins on a step of the axis's loop, and ends on one or with the axis.
struct AxisRange {
  Value begin;
  Value end;
  int64_t length = 0;  // If it is known.
};
using AxisRanges = std::map<int, AxisRange>;

// With `at`, the cells share what the limits of its nest leave of each axis.
AxisRanges CellRanges(const Cells& cells, Value number, const NestEvaluator* at = nullptr);
// False if the limits leave nothing of these ranges.
Value IsNeeded(const NestEvaluator& at, const AxisRanges& ranges);

class LoopWalker {
 public:
  using Body = absl::FunctionRef<void(NestEvaluator& at)>;

  // Axes without a range run up to their limits. See `Loops` for `in_registers`.
  LoopWalker(const LoopSchedule& schedule, AxisRanges ranges, bool in_registers = false)
      : schedule_(schedule), ranges_(std::move(ranges)), in_registers_(in_registers) {}

  // `needed` holds the nodes that `body` will ask for.
  void Walk(const NestEvaluator& outer, const std::vector<int>& axes,
            const std::vector<NodeId>& needed, Body body);

  // Starts to fetch the schedule's `lookups` for `ahead`, whose axes are bound up to their axis and
  // which should be this many points further on.
  void PrefetchLookups(NestEvaluator ahead) const;
  int64_t LookupDistance() const;

  void Loop(const AxisRange& range, int64_t step, absl::FunctionRef<void(Value)> body,
            bool unrolls = false) const;
  AxisRange LiveRangeOf(const NestEvaluator& at, int axis) const;  // It may end between steps.

 private:
  AxisRange RangeOf(const NestEvaluator& at, int axis) const;
  bool IsUnrolled(const NestEvaluator& at, int axis) const;
  void WalkFrom(NestEvaluator at, std::span<const int> axes);
  void WalkLanes(const NestEvaluator& outer, std::span<const int> axes);

  void WalkRows(const NestEvaluator& outer);

  void WalkGatedTile(NestEvaluator at);
  void WalkTile(NestEvaluator at);

  const LoopSchedule& schedule_;
  AxisRanges ranges_;
  bool in_registers_;
  // Of the walk in progress.
  const std::vector<NodeId>* needed_ = nullptr;
  const Body* body_ = nullptr;
  Value tile_begin_;
};

// An evaluator for `task`, with the nest's given axis bound.
NestEvaluator OpenNest(CpuTask& task, const Nest& nest);

// Asks for the schedule's `prefetches` at one point.
void PrefetchAhead(const LoopSchedule& schedule, NestEvaluator& at);

}  // namespace xjitc
