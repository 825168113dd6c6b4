#include "ir/reference/expansion.h"

#include <algorithm>

#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"

namespace xjitc {

absl::StatusOr<Literal> EvaluateExpansion(
    const Instruction& instruction, const std::vector<Literal>& operands,
    absl::FunctionRef<absl::StatusOr<Tensor>(Tensor op)> expand) {
  if (!std::ranges::all_of(operands, &Shape::is_array, &Literal::shape)) {
    return ErrorAt(instruction, "has an operand that is not an array");
  }
  Module module;
  Builder builder(module, "expansion");
  Builder::Scope scope(builder);
  scope.DerivedFrom(instruction);
  Tensors constants;
  for (const Literal& operand : operands) constants.push_back(Constant(builder, operand));
  Tensor op = builder.Copy(instruction, constants);
  ASSIGN_OR_RETURN(Tensor result, expand(op));
  module.entry_id = builder.Finish(result);
  module.entry()[op.id()] = {.opcode = kMakeTuple};  // Or it would be evaluated again.
  ASSIGN_OR_RETURN(std::vector<Literal> results, Interpret(module, {}));
  return instruction.shape.is_tuple() ? Literal::Tuple(std::move(results)) : results[0];
}

}  // namespace xjitc
