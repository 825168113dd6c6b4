// The reference meaning of each collective, on literals. It shares nothing with the lowering.

#pragma once

#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// What member `self` of a group gets, if `operands` has those of each member. The group of a
// `collective-permute` is its source alone, and that of an instance that gets nothing is empty.
absl::StatusOr<Literal> InterpretCollective(const Module& module, const Instruction& collective,
                                            const std::vector<std::vector<Literal>>& operands,
                                            int64_t self);

}  // namespace xjitc
