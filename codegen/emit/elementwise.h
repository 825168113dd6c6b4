// HLO's element-wise ops on emitted values, with HLO's meaning at every edge: division by zero,
// long shifts, NaN, saturating conversions. Both back ends get all their arithmetic from here.

#pragma once

#include "codegen/emit/emitter.h"
#include "ir/hlo/module.h"

namespace xjitc {

// One core element-wise op. Operands may mix scalars and vectors.
Value EmitElementwise(const Instruction& instruction, const Values& operands);
// The same for the ops that have no attributes and keep their operands' type.
Value EmitElementwise(Opcode opcode, const Values& operands);

// Whether an argmax or argmin prefers `a` to `b` whatever their positions. A NaN beats any number.
Value Beats(Opcode extreme, Value a, Value b);

// A lowered computation on scalars, such as a reducer or a comparator, applied lane by lane. It
// holds only parameters, constants, element-wise ops and a tuple at the root; each result is one
// value.
Values EmitScalarComputation(Emitter& emitter, const Computation& computation,
                             const Values& arguments);
// One instruction of such a computation. The arguments that it does not use need not be valid.
Value EmitScalarInstruction(Emitter& emitter, const Computation& computation, InstId wanted,
                            const Values& arguments);

}  // namespace xjitc
