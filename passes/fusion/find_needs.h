// Finds how much of each array is needed, where that depends on sizes that only the run knows.
//
// A padded module computes on arrays as large as their bounds, and masks them where the padding
// would show: `select(iota < size, x, filler)`. Such a mask needs only the first `size` of `x`.
// This walks from the results to the parameters and carries that through the index map of each op,
// so that each kernel learns where it can stop. No result depends on whether one does.

#pragma once

#include <map>
#include <vector>

#include "ir/analysis/index_expr.h"
#include "ir/hlo/module.h"

namespace xjitc {

struct Needs {
  // A box at the start of an array: how many elements along each dimension, at most.
  using Box = Index;

  // A variable of a box: the s32 scalar `size`, clamped to [0, bound].
  struct Variable {
    InstId size;
    int64_t bound = 0;
  };

  // The scalars that `box` depends on.
  std::vector<InstId> SizesOf(const Box& box) const;

  std::vector<Variable> variables;
  std::map<InstId, Box> boxes;     // Only those that depend on a size, which comes before them.
  std::map<InstId, Box> masks;     // What each takes of its second operand.
  std::vector<InstId> conditions;  // The ops that the masks' conditions are made of.
};

// Moves the sizes to the front of `computation`. A mask with an uninitialized filler has said all
// that it had to, and becomes a `copy`.
Needs FindNeeds(const Module& module, Computation& computation);

}  // namespace xjitc
