#include "passes/lowering/lower_layouts.h"

#include "ir/hlo/layout.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/lowering/reinterpret.h"

namespace xjitc {
namespace {

std::optional<Tensor> LowerBitcast(Tensor op) {
  Tensor x = op.operand(0);
  if (!CanReinterpret(x.shape(), op.shape())) return std::nullopt;
  Dims order = MemoryOrder(op.shape());
  Tensor memory = Transpose(x, MemoryOrder(x.shape()));
  Tensor result =
      Transpose(Reinterpret(memory, op.type(), Pick(op.dims(), order)), InversePermutation(order));
  // A bitcast of this one reads its layout.
  return op.builder().Add({.opcode = kCopy, .shape = op.shape(), .operands = {result.id()}});
}

// A row-major array of the dimensions of `x`, whose bytes are those that `x` has in `layout`.
Tensor ToLayout(Tensor x, const Shape& layout) {
  return Reshape(Transpose(x, MemoryOrder(layout)), x.dims());
}

Tensor FromLayout(Tensor x, const Shape& layout) {
  Dims order = MemoryOrder(layout);
  return Transpose(Reshape(x, Pick(x.dims(), order)), InversePermutation(order));
}

// Applies `convert` to each array of `value` for which `layout` states an order.
Tensor ForEachLayout(Tensor value, const Shape& layout, Tensor (*convert)(Tensor, const Shape&)) {
  if (!AnySubshape(layout, [](const Shape& part) { return !part.layout.empty(); })) return value;
  if (layout.is_array()) return convert(value, layout);
  Tensors elements = Untuple(value);
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = ForEachLayout(elements[i], layout.elements[i], convert);
  }
  return MakeTuple(value.builder(), elements);
}

// The caller's function sees bytes, so it must get them in the layouts that the call asks for.
absl::StatusOr<Tensor> LowerConstrainedCall(Tensor op) {
  Instruction call = op.instruction();
  std::vector<Shape> layouts =
      *std::exchange(call.as<CustomCallAttrs>().operand_layout_constraints, {});
  Tensors operands = op.operands();
  if (layouts != ShapesOf(operands)) {
    return ErrorAt(call, "has `operand_layout_constraints` that are not its operands' shapes");
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = ForEachLayout(operands[i], layouts[i], ToLayout);
  }
  return ForEachLayout(op.builder().Copy(call, operands), op.shape(), FromLayout);
}

void DropLayouts(Instruction& instruction) {
  ForEachSubshape(instruction.shape, [](Shape& shape) { shape.layout.clear(); });
  if (instruction.opcode != kCustomCall) return;
  instruction.as<CustomCallAttrs>().operand_layout_constraints.reset();
}

}  // namespace

absl::Status LowerLayouts(Module& module, const PassOptions& options) {
  RewriteWhere(
      module, [](const Instruction& instruction) { return instruction.opcode == kBitcast; },
      LowerBitcast);
  auto is_constrained = [&](const Instruction& instruction) {
    const auto* call = std::get_if<CustomCallAttrs>(&instruction.attrs);
    return call && call->operand_layout_constraints && options.custom_calls.contains(call->target);
  };
  RETURN_IF_ERROR(TryRewriteWhere(module, is_constrained, LowerConstrainedCall));
  ForEachComputation(module, [&](ComputationId id) {
    for (Instruction& instruction : module[id].instructions) DropLayouts(instruction);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
