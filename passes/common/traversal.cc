#include "passes/common/traversal.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "passes/common/fusions.h"

namespace xjitc {

bool HasKernels(const Module& module) {
  return std::ranges::any_of(module.computations, [&](const Computation& computation) {
    return std::ranges::any_of(computation.instructions, [&](const Instruction& op) {
      // Lowering makes the kernels of FFTs, long before fusion.
      return IsKernel(op) && KindOfKernel(module[op.as<FusionAttrs>().calls]) != KernelKind::kFft;
    });
  });
}

void ForEachComputation(Module& module, absl::FunctionRef<void(ComputationId)> visit) {
  std::vector<ComputationId> queue = {module.entry_id};
  absl::flat_hash_set<ComputationId> seen;
  for (size_t next = 0; next < queue.size(); ++next) {
    ComputationId id = queue[next];
    visit(id);
    for (const Instruction& instruction : module[id].instructions) {
      if (IsKernel(instruction)) continue;
      for (ComputationId callee : instruction.Callees()) {
        if (seen.insert(callee).second) queue.push_back(callee);
      }
    }
  }
}

void RewriteWhere(Module& module, InstructionPredicate applies, Rule rule) {
  ForEachComputation(module, [&](ComputationId id) {
    if (std::ranges::none_of(module[id].instructions, applies)) return;
    RewriteComputation(
        module, id, [&](Tensor op) { return applies(op.instruction()) ? rule(op) : std::nullopt; });
  });
}

absl::Status TryRewriteWhere(Module& module, InstructionPredicate applies,
                             absl::FunctionRef<absl::StatusOr<Tensor>(Tensor op)> lower) {
  absl::Status status;
  RewriteWhere(module, applies, [&](Tensor op) -> std::optional<Tensor> {
    absl::StatusOr<Tensor> lowered = lower(op);
    status.Update(lowered.status());
    return lowered.value_or(op);
  });
  return status;
}

bool AnySubshape(const Shape& shape, absl::FunctionRef<bool(const Shape&)> predicate) {
  return predicate(shape) || std::ranges::any_of(shape.elements, [&](const Shape& element) {
           return AnySubshape(element, predicate);
         });
}

void ForEachSubshape(Shape& shape, absl::FunctionRef<void(Shape&)> visit) {
  visit(shape);
  for (Shape& element : shape.elements) ForEachSubshape(element, visit);
}

}  // namespace xjitc
