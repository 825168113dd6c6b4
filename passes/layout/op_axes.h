// The axes that one op runs along, and the op with one of them moved last.

#pragma once

#include <vector>

#include "ir/rewrite/builder.h"

namespace xjitc {

struct OpAxes {
  Dims extents;
  Dims movable;  // None, for an op whose arrays must stay as they are.
  // The axis of each dimension, or `kNoAxis`. Operands past the end of the list have none.
  std::vector<Dims> operands;
  Dims result;
};

OpAxes AxesOfOp(const Module& module, const Computation& computation, const Instruction& op);

// The order of `rank` dimensions that puts `last` at the end. `kNoAxis` changes nothing.
Dims OrderWithLast(int64_t last, int64_t rank);

// What `op` gives, with its dimension along `axis` last. `operands` have theirs there.
Tensor WithAxisLast(Builder& builder, const Instruction& op, const OpAxes& axes, int64_t axis,
                    const Tensors& operands);

}  // namespace xjitc
