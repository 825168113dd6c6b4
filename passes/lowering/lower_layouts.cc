#include "passes/lowering/lower_layouts.h"

#include "ir/layout.h"
#include "ir/ops.h"
#include "passes/lowering/reinterpret.h"
#include "passes/lowering/traversal.h"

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

void DropLayouts(Instruction& instruction) {
  ForEachSubshape(instruction.shape, [](Shape& shape) { shape.layout.clear(); });
  if (instruction.opcode != kCustomCall) return;
  instruction.as<CustomCallAttrs>().operand_layout_constraints.reset();
}

}  // namespace

absl::Status LowerLayouts(Module& module, const PassOptions& /*options*/) {
  RewriteWhere(
      module, [](const Instruction& instruction) { return instruction.opcode == kBitcast; },
      LowerBitcast);
  ForEachComputation(module, [&](ComputationId id) {
    for (Instruction& instruction : module[id].instructions) DropLayouts(instruction);
  });
  return absl::OkStatus();
}

}  // namespace xjitc
