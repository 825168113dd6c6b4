#include "passes/lowering/check_input.h"

#include <algorithm>

#include "ir/hlo/text/syntax.h"
#include "ir/support/limits.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

absl::Status Check(const Instruction& instruction) {
  if (instruction.opcode == kConstant && instruction.as<ConstantAttrs>().elided) {
    return ErrorAt(instruction, "was printed as `{...}`, which loses its values")
        .Hint("export the proto, which keeps them: `%s`", kJaxExportCall);
  }
  if (AnySubshape(instruction.shape, [](const Shape& shape) { return shape.type == kOpaque; })) {
    return ErrorAt(instruction, "has an `opaque` value, which xjitc cannot store");
  }
  if (instruction.opcode == kSort && std::ssize(instruction.operands) > kMaxSortOperands) {
    return ErrorAt(instruction, "sorts %d arrays at once, above the limit of %d",
                   instruction.operands.size(), kMaxSortOperands)
        .Hint("sort the keys with an `iota`, and `gather` the other arrays by it");
  }
  if (instruction.opcode == kFft &&
      std::ranges::max(instruction.as<FftAttrs>().fft_length) > kMaxFftLength) {
    return ErrorAt(instruction, "has an `fft_length` above the limit of %d", kMaxFftLength);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckInput(Module& module, const PassOptions& /*options*/) {
  for (ComputationId id : module.PostOrder()) {
    for (const Instruction& instruction : module[id].instructions) {
      RETURN_IF_ERROR(Check(instruction));
    }
  }
  return absl::OkStatus();
}

}  // namespace xjitc
