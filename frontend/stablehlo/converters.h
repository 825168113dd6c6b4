// From each operation to HLO. Most differ from an opcode only in spelling, and the opcode table
// says which attributes they have. The others have a function, in a file for their family.

#pragma once

#include <span>

#include "frontend/stablehlo/op.h"

namespace xjitc::stablehlo {

struct Converter {
  absl::string_view operation;
  Results (*convert)(Op& op);
};

std::span<const Converter> ChloConverters();
std::span<const Converter> CommunicationConverters();
std::span<const Converter> ControlConverters();
std::span<const Converter> CustomCallConverters();
std::span<const Converter> ProductConverters();
std::span<const Converter> ShapeConverters();
std::span<const Converter> ShardyConverters();

// By `op.name`.
Results Convert(Op& op);

// As one instruction.
Results ConvertTo(Opcode opcode, Op& op);
template <Opcode kOpcode>
Results As(Op& op) {
  return ConvertTo(kOpcode, op);
}

// Takes from `op` the attributes that `opcode` has, and its regions.
Attrs TakeAttrs(Opcode opcode, Op& op);

// Calls `function` on the operands.
Results Call(Op& op, const std::string& function);

// What a composite or a custom call of this name is as an operation, where that is better than its
// decomposition. Nothing if there is no such operation.
std::optional<std::string> NativeOperation(absl::string_view name);

// In StableHLO's sense, in which a dimension of size 1 may grow.
absl::StatusOr<Tensor> BroadcastInDim(Op& op, Tensor x, const Dims& sizes, const Dims& dimensions);

}  // namespace xjitc::stablehlo
