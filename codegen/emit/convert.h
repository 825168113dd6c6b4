// HLO's conversions between all real types, in plain instructions that need no support library.

#pragma once

#include "codegen/emit/value.h"
#include "ir/hlo/attrs.h"

namespace xjitc {

// HLO's `convert`. A float result is rounded once, to nearest even. An integer result saturates if
// `x` is a float, with 0 for NaN, and otherwise keeps the low bits.
Value Convert(Value x, ElementType type);

// Of an f32 or f64.
Value ReducePrecision(Value x, const ReducePrecisionAttrs& format);

// An integer with as many bytes as `x`, which is signed and orders as TOTALORDER orders `x`.
Value TotalOrderKey(Value x);
// The inverse.
Value FromTotalOrderKey(Value key, ElementType type);

}  // namespace xjitc
