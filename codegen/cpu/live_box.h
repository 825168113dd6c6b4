// The part of a nest's box of axes that its limits leave, as the run finds it.

#pragma once

#include "codegen/emit/nest_evaluator.h"

namespace xjitc {

// How far `axis` is needed: with the axes that `at` has bound, and at the start of all others.
Value LiveExtent(const NestEvaluator& at, int axis);

// Has a constant for each axis without a limit.
class LiveBox {
 public:
  explicit LiveBox(const NestEvaluator& at);

  Value Extent(int axis) const { return extents_[axis]; }
  Value Count(AxisSet axes) const;
  // Binds `axes` from a point's number, in row-major order, among those of this box.
  void BindPoint(NestEvaluator& at, AxisSet axes, Value number) const;

 private:
  Emitter& emitter_;
  const Nest& nest_;
  Values extents_;
};

// For a `count` that is not negative.
Value CeilDiv(Value count, int64_t divisor);
// The quotient and the remainder of two such.
std::pair<Value, Value> Divide(Value number, Value divisor);

}  // namespace xjitc
