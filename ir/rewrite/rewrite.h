// Rewrites computations by rules. The rewriter owns the traversal, the replacing of uses and the
// fixed point; a rule only says what one op equals:
//
//   // -(-x) => x
//   std::optional<Tensor> CancelNegations(Tensor op) {
//     if (op.opcode() != kNegate || op.operand(0).opcode() != kNegate) return std::nullopt;
//     return op.operand(0).operand(0);
//   }
//
// The old computation is copied in order into a new one. A rule sees each op once its operands are
// final, and in turn each op that it builds in `op.builder()`, so it must make progress.
// Computations that a rule adds to the module are rewritten too. What a rule builds takes the
// location, metadata and places of the op that it replaces.

#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// Gives what replaces `op`, or nothing to keep it. It must not be built from `op` itself if that
// has an effect.
using Rule = absl::FunctionRef<std::optional<Tensor>(Tensor op)>;

struct RewriteOptions {
  bool merge_equal = false;  // Ops that are equal and have no effect become one.
};

// Both drop the instructions that are left dead, and say whether a rule or a merge applied.
bool Rewrite(Module& module, Rule rule, RewriteOptions options = {});
bool RewriteComputation(Module& module, ComputationId id, Rule rule, RewriteOptions options = {});

// (a, b)[0] => a. A pass that replaces ops by tuples needs this rule to see through them.
std::optional<Tensor> ForwardTupleElement(Tensor op);

// Inside a rule: how many instructions of the old computation use what `x` stands for. It is a
// guide to cost, and no ground for correctness.
int UseCount(Tensor x);

}  // namespace xjitc
