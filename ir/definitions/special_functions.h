// The special functions of CHLO, and those for which JAX calls a library, from HLO's own ops.
//
// Operands are real floats of one shape. Types narrower than f32 are computed in f32.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

Tensor Erfc(Tensor x);
Tensor ErfInverse(Tensor x);
// The modified Bessel function of the first kind and order, times e^-|x|.
Tensor BesselI1e(Tensor x);
// Of the gamma function's magnitude.
Tensor LogGamma(Tensor x);
// It is -1/x at a zero, and NaN at a negative integer.
Tensor Digamma(Tensor x);
// Hurwitz's: the sum of (q + k)^-s over all k >= 0.
Tensor Zeta(Tensor s, Tensor q);
// The n-th derivative of the digamma function.
Tensor Polygamma(Tensor n, Tensor x);
Tensor NextAfter(Tensor from, Tensor toward);

// A custom call such as `cpu_lgamma_ffi`, and its value.
bool IsSpecialFunctionCall(const Instruction& instruction);
absl::StatusOr<Tensor> ExpandSpecialFunctionCall(Tensor call);

}  // namespace xjitc
