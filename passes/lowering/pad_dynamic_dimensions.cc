#include "passes/lowering/pad_dynamic_dimensions.h"

#include <algorithm>

#include "ir/definitions/padded_ops.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

// What still reads a size is an op that cannot take one, unless it gives the module's results.
absl::Status CheckNoSizeIsLost(const Computation& computation, bool is_entry) {
  for (InstId id : computation.ids()) {
    const Instruction& user = computation[id];
    if (user.opcode == kSetDimensionSize || (is_entry && id == computation.root)) continue;
    for (InstId operand : user.operands) {
      if (computation[operand].opcode != kSetDimensionSize) continue;
      return ErrorAt(user,
                     "is a `%s` of an array with a dynamic dimension, which xjitc cannot compile",
                     Spelling(user.opcode))
          .Hint("fill the array up to its bound, and `set-dimension-size` it to that bound");
    }
  }
  return absl::OkStatus();
}

bool HandlesSizes(const Instruction& instruction) {
  return instruction.opcode == kSetDimensionSize || instruction.opcode == kGetDimensionSize ||
         instruction.opcode == kDynamicReshape;
}

absl::Status PadComputation(Module& module, ComputationId id) {
  if (std::ranges::any_of(module[id].instructions, HandlesSizes)) {
    module.frontend_attributes[kPaddedAttribute] = "true";
    RewriteComputation(module, id, PushSizesDown);
    RETURN_IF_ERROR(CheckNoSizeIsLost(module[id], id == module.entry_id));
    // Those that are left stand before the module's results.
    RewriteComputation(module, id, [](Tensor op) {
      return op.opcode() == kSetDimensionSize ? std::optional(Padded::Of(op).Unneeded())
                                              : std::nullopt;
    });
  }
  for (Instruction& instruction : module[id].instructions) {
    ForEachSubshape(instruction.shape, [](Shape& shape) { shape.dynamic_mask = 0; });
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PadDynamicDimensions(Module& module, const PassOptions& /*options*/) {
  absl::Status status;
  ForEachComputation(module, [&](ComputationId id) { status.Update(PadComputation(module, id)); });
  return status;
}

}  // namespace xjitc
