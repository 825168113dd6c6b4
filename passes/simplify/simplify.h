// Rewrites the core into a smaller, canonical form, and merges equal ops. The other files of this
// folder hold the rules.
//
// No rule changes a value, NaN, infinity and signed zero included, except that ops which combine
// many values may reorder them, and that a power may become products and roots that are as
// accurate. Reducers, comparators and kernels stay as they are.
//
// In the canonical form a broadcast comes as late as it can, and keeps the order of its operand's
// dimensions, none of which has size 1. An iota has one dimension, a constant of equal elements is
// a broadcast, and a constant operand is on the right.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status Simplify(Module& module, const PassOptions& options);

}  // namespace xjitc
