// The math library: functions of f32 and f64, inlined as straight code for any lane count, on CPUs
// and GPUs alike. Special values follow C, and docs/numerics.md has the measured errors.
//
// They fuse products only where they mean to, so a result is the same wherever it is computed.

#pragma once

#include "codegen/emit/value.h"

namespace xjitc {

// exponential.cc
Value Exp(Value x);
Value ExpOfNonPositive(Value x);  // The same bits, in fewer steps.
Value Exp2(Value x);
Value Expm1(Value x);
Value Expm1NearZero(Value r);  // For |r| <= ln(2) / 2.
Value Logistic(Value x);
Value Sinh(Value x);
Value Cosh(Value x);
Value Tanh(Value x);
Value Erf(Value x);

// logarithm.cc
Value Log(Value x);
Value Log1p(Value x);
Value Log1pOfFraction(Value x);  // The same bits, for x from +0 to 1.
Value LogNearOne(Value f);       // ln(1 + f), for f from -1/4 to 1/2.
Value Log2(Value x);
Value Asinh(Value x);
Value Acosh(Value x);
Value Atanh(Value x);

// power.cc
Value Pow(Value x, Value y);
Value PowOfFixedExponent(Value x, Value y);  // Quicker for most small constants, with other bits.
Value Sqrt(Value x);
Value Rsqrt(Value x);
Value Cbrt(Value x);
Value Fmod(Value x, Value y);

// trigonometry.cc
Value Sin(Value x);
Value Cos(Value x);
Value Tan(Value x);
Value Asin(Value x);
Value Acos(Value x);
Value Atan2(Value y, Value x);

}  // namespace xjitc
