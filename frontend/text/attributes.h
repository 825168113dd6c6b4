// Parses the attributes that follow an instruction's operands. Those of the opcode come from the
// `Fields` of its struct in `ir/hlo/attrs.h`; the others may be on any instruction.

#pragma once

#include "ir/hlo/instruction.h"
#include "ir/hlo/text/scanner.h"

namespace xjitc {

// Parses the references that attributes hold, which only the enclosing parser can resolve.
struct References {
  absl::FunctionRef<ComputationId()> parse_computation;
  absl::FunctionRef<InstId()> parse_instruction;
};

// Parses `, NAME=VALUE` as often as it comes, into `instruction` and the result. With `thread`, the
// instruction is the op inside an `OP-start`, whose `async_execution_thread` goes there.
Annotations ParseAttributes(Scanner& in, const References& references, Instruction& instruction,
                            std::string* thread = nullptr);

}  // namespace xjitc
