// Element-wise functions of complex arrays, as real ops on their parts.
//
// No step overflows or cancels unless the result does. Branch cuts, signed zeros and infinities
// follow C's Annex G, except that a product is the plain formula, as it is in XLA.

#pragma once

#include <optional>

#include "ir/rewrite/builder.h"
#include "ir/rewrite/parts.h"

namespace xjitc {

using Complex = Parts<Tensor>;

Complex Split(Tensor z);
Tensor Unite(Complex z);
// The parts side by side along a new last dimension of 2, as they lie in memory, and the reverse.
Tensor Interleave(Complex z);
Complex Deinterleave(Tensor pairs);
Complex Select(Tensor condition, Complex on_true, Complex on_false);

Tensor Magnitude(Complex z);
// Each gives nothing for an opcode that is no such function.
std::optional<Complex> ComplexFunction(Opcode opcode, Complex z);
std::optional<Complex> ComplexFunction(Opcode opcode, Complex a, Complex b);

}  // namespace xjitc
