// Converts the attributes of an instruction's opcode, by walking their `Fields`.
//
// The callees are not part of that: a proto lists them all in one field, by ids that only the
// conversion of the whole module can resolve.

#pragma once

#include "frontend/proto/hlo.pb.h"
#include "ir/hlo/module.h"

namespace xjitc {

// Fills in the attributes of `instruction`, which has its opcode, shape and operands. `computation`
// holds those operands, and `callees` are in the proto's order. An error is a bare fact.
absl::Status ReadAttributes(const proto::HloInstruction& proto, const Computation& computation,
                            std::vector<ComputationId> callees, Instruction& instruction);

// Returns the callees, in the proto's order.
std::vector<ComputationId> WriteAttributes(const Instruction& instruction,
                                           const Computation& computation,
                                           proto::HloInstruction& proto);

}  // namespace xjitc
