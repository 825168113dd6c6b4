#include "codegen/emit/math/double_word.h"

#include "codegen/emit/float_bits.h"

namespace xjitc {
namespace {

// Two parts with half of the bits each, so that their products are exact.
DoubleWord Halves(Value x) {
  int64_t unit = int64_t{1} << (MantissaBits(x.type()) / 2 + 1);
  Value high = Bitcast(BitsOf(x) & -unit, x.type());
  return {high, x - high};
}

}  // namespace

DoubleWord ExactSum(ValueOrNumber large, Value small) {
  Value sum = large + small;
  return {sum, small - (sum - large)};
}

DoubleWord ExactProduct(Value a, Value b) {
  Value product = a * b;
  if (a.emitter().has_fma()) return {product, MulAdd(a, b, -product)};
  auto [a_high, a_low] = Halves(a);
  auto [b_high, b_low] = Halves(b);
  Value error = a_high * b_high - product;
  error = MulAdd(a_high, b_low, error);
  error = MulAdd(a_low, b_high, error);
  return {product, MulAdd(a_low, b_low, error)};
}

Value Residual(Value c, Value a, Value b) {
  if (a.emitter().has_fma()) return MulAdd(-a, b, c);
  auto [high, low] = ExactProduct(a, b);
  return c - high - low;
}

DoubleWord operator*(const DoubleWord& a, Value b) {
  auto [high, low] = ExactProduct(a.high, b);
  return {high, MulAdd(a.low, b, low)};
}

DoubleWord operator*(const DoubleWord& a, const DoubleWord& b) {
  auto [high, low] = a * b.high;
  return {high, MulAdd(a.high, b.low, low)};
}

}  // namespace xjitc
