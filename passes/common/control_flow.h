// Rebuilds loops and branches around other values. The new computations usually inline the old
// ones, between code that adapts what goes in and what comes out.

#pragma once

#include "absl/functional/function_ref.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// Builds the root of a computation from the elements of its one parameter, a tuple.
using RootBuilder = absl::FunctionRef<Tensor(Builder& builder, const Tensors& elements)>;

// A `while` over `state` that keeps the name and the annotations of `loop`. It is built in
// `builder`; `body` gives a tuple.
Tensor RebuildWhile(Builder& builder, const Instruction& loop, const Tensors& state,
                    RootBuilder condition, RootBuilder body);

// The same with the condition that `loop` has. `state` may go on past that of `loop`.
Tensor WithNewBody(Tensor loop, const Tensors& state, RootBuilder body);

// Likewise a `conditional`, whose branch i takes the tuple of `operands[i]`.
Tensor RebuildConditional(
    const Instruction& conditional, Tensor selector, const std::vector<Tensors>& operands,
    absl::FunctionRef<Tensor(int64_t branch, Builder& builder, const Tensors& elements)> branch);

}  // namespace xjitc
