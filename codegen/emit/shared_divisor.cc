#include "codegen/emit/shared_divisor.h"

#include "codegen/emit/float_bits.h"

namespace xjitc {

bool HasSlowDivider(const Emitter& emitter) {
  return emitter.has_avx512() && !emitter.target().cpu.Has("sse4a");  // Only AMD has that.
}

Value DivideByShared(Value x, Value d) {
  // Scaled up, neither a quotient nor its remainder can underflow.
  double scale = x.type() == kF32 ? 0x1p64 : 0x1p128;
  constexpr double kLargestDivisor = 0x1p40;
  Value size = Abs(d);
  Value is_moderate = size < kLargestDivisor;
  is_moderate = is_moderate & (size > 1 / kLargestDivisor);
  Value reciprocal = Select(is_moderate, 1 / size, kInfinity);
  Value scaled = x * scale;
  Value estimate = scaled * reciprocal;
  Value excess = Fma(estimate, size, -scaled);
  Value quotient = Fma(-excess, reciprocal, estimate);
  Value usual = quotient * CopySign(1 / scale, d);
  return x.emitter().Unless(~AllLanes(IsFinite(quotient)), usual, [&] { return x / d; });
}

}  // namespace xjitc
