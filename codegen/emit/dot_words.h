// Short dot products within each 32-bit lane: of four bytes, or of two s16 or bf16.

#pragma once

#include "codegen/emit/emitter.h"

namespace xjitc {

// `sum`, an s32 or f32, plus the products of the factors in the words `left` and `right`. The
// target must have `has_int8_dot` or `has_bf16_dot`. Bytes are signed, except on the left on x86.
Value AddWordProducts(Value sum, Value left, Value right);
// The same for an s32 and words of two s16, on any x86.
Value AddShortPairs(Value sum, Value left, Value right);

// These two take one whole register of an x86. The first gives, in each s32, the sum of two
// products of s16. The second gives, in each s16, the saturated sum of two products of u8 and s8.
Value MultiplyShortPairs(Value a, Value b);
Value MultiplyBytePairs(Value unsigned_bytes, Value signed_bytes);

}  // namespace xjitc
