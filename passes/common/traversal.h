// Walks the part of a module that is still to be lowered: all but the insides of its kernels.

#pragma once

#include "ir/kernel/choices.h"
#include "ir/rewrite/rewrite.h"

namespace xjitc {

// Whether it is optimized HLO that is compiled again.
bool HasKernels(const Module& module);

// Callers come first, so `visit` may give a computation new callees, which are visited in turn.
void ForEachComputation(Module& module, absl::FunctionRef<void(ComputationId)> visit);

using InstructionPredicate = absl::FunctionRef<bool(const Instruction&)>;

// Applies `rule` to the ops that `applies` picks. Computations with no such op are not copied, so
// a pass that has nothing to do costs next to nothing.
void RewriteWhere(Module& module, InstructionPredicate applies, Rule rule);
// The same for a rule that can fail. It keeps an op by giving it back.
absl::Status TryRewriteWhere(Module& module, InstructionPredicate applies,
                             absl::FunctionRef<absl::StatusOr<Tensor>(Tensor op)> lower);

// Whether `predicate` holds for `shape` or for any shape inside it.
bool AnySubshape(const Shape& shape, absl::FunctionRef<bool(const Shape&)> predicate);
void ForEachSubshape(Shape& shape, absl::FunctionRef<void(Shape&)> visit);

}  // namespace xjitc
