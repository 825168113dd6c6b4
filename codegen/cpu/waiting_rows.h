// The partial results of one reduction for a block of rows, a vector for each, on the stack.
//
// Folding one row's lanes takes a shuffle and a sum for each halving. Folding as many rows as lanes
// together takes about one of each for a row, and leaves their totals side by side.

#pragma once

#include "codegen/emit/nest_evaluator.h"

namespace xjitc {

class WaitingRows {
 public:
  // The rows lie along `axis`, and each has `lanes`.
  WaitingRows(const NestEvaluator& at, NodeId reduce, int axis, int lanes);

  void Put(Value row, const Values& partial) const;
  // The totals of the `count` rows from `first` on, in the lanes of `at`. Each is combined in the
  // order of `Accumulator::Fold`.
  Values Fold(const NestEvaluator& at, Value first, int64_t count) const;

 private:
  NodeId reduce_;
  int lanes_;
  Pointers arrays_;  // For each result of the reduction.
};

}  // namespace xjitc
