// The opcodes of HLO, and the facts about each that `opcodes.def` records.

#pragma once

#include <cstdint>
#include <optional>

#include "absl/strings/string_view.h"

namespace xjitc {

enum class Opcode : uint8_t {
#define XJITC_OP(name, ...) k##name,
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
};
using enum Opcode;

inline constexpr int kVariadic = -1;

absl::string_view Spelling(Opcode opcode);
std::optional<Opcode> ParseOpcode(absl::string_view spelling);
// A count, or `kVariadic`.
int OperandCount(Opcode opcode);

// Each result element is a function of the operands' elements at the same index. Before lowering,
// `clamp` and `select` may have scalar operands and `bitcast-convert` may change the rank.
bool IsElementwise(Opcode opcode);
// Each result element is an element of the one operand, at an index known at compile time.
bool IsView(Opcode opcode);
// It must run, in order with the others of its kind, even if nothing uses its result.
bool IsEffect(Opcode opcode);
// The back ends implement it. Lowering removes all others.
bool IsCore(Opcode opcode);

}  // namespace xjitc
