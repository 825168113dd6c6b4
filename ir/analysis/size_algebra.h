// Builds formulas of ranged sizes, and tells which are equal, which are constant and how large each
// can be.
//
// It needs no rules of algebra, because it evaluates each formula at every allowed combination of
// the sizes. Where there are too many, it takes a few thousand, mostly at the ends of the ranges.
// Whatever it concludes from those becomes a condition that each run checks, so a wrong guess can
// refuse a run but never spoil one.

#pragma once

#include <map>
#include <optional>

#include "ir/analysis/index_expr.h"
#include "ir/analysis/ranged_sizes.h"

namespace xjitc {

class SizeAlgebra {
 public:
  using Op = xjitc_formula::Op;
  // In place of a formula that overflows, that has such an operand, or that is one too many.
  static constexpr int64_t kUnknown = -1;
  static constexpr size_t kMaxRanges = 12;

  // Formula i is then the size of range i.
  explicit SizeAlgebra(std::vector<SizeRange> ranges = {});

  const RangedSizes& sizes() const { return sizes_; }

  // Formulas that are always equal are one.
  int64_t Constant(int64_t value);
  int64_t Apply(Op op, int64_t a, int64_t b, int64_t c = 0);
  int64_t Add(int64_t a, int64_t b) { return Apply(Op::kAdd, a, b); }
  int64_t Subtract(int64_t a, int64_t b) { return Apply(Op::kSubtract, a, b); }
  int64_t Multiply(int64_t a, int64_t b) { return Apply(Op::kMultiply, a, b); }
  int64_t Less(int64_t a, int64_t b) { return Apply(Op::kLess, a, b); }
  int64_t Not(int64_t a) { return Apply(Op::kEqual, a, Constant(0)); }
  int64_t Min(int64_t a, int64_t b) { return Apply(Op::kSelect, Less(a, b), a, b); }
  int64_t Max(int64_t a, int64_t b) { return Apply(Op::kSelect, Less(a, b), b, a); }
  int64_t FloorDivide(int64_t a, int64_t b);

  std::optional<int64_t> AsConstant(int64_t formula) const;
  // No run gets outside it.
  Interval Range(int64_t formula);
  // Allows only the sizes at which `formula` is not 0. False if there are none.
  bool Require(int64_t formula, std::string message);

 private:
  int64_t Append(xjitc_formula formula, Dims values);
  // Without looking for an equal.
  int64_t AppendOp(Op op, int64_t a, int64_t b);
  void Assume(int64_t condition);

  RangedSizes sizes_;
  bool is_exhaustive_ = true;
  size_t sample_count_ = 1;
  std::vector<Dims> values_;  // By formula, at each sample.
  std::map<std::tuple<Op, int64_t, int64_t, int64_t>, int64_t> known_;
  std::map<int64_t, Interval> ranges_;
};

}  // namespace xjitc
