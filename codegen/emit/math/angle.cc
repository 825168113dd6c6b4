#include "codegen/emit/math/angle.h"

#include <numbers>

#include "codegen/emit/float_bits.h"
#include "codegen/emit/integers.h"
#include "codegen/emit/math/double_word.h"

namespace xjitc {
namespace {

// pi/2 as a sum, to be taken away one term at a time (Cody and Waite).
constexpr ByPrecision<std::initializer_list<double>> kHalfPiTerms = {
    .f32 = {kHalfPi.high.f32, kHalfPi.low.f32, -0x1.ee59dap-50},
    .f64 = {kHalfPi.high.f64, kHalfPi.low.f64, -0x1.f1976b7ed8fbcp-110}};
// Without a fused multiply-add, the terms must be so short that their multiples are exact in f64.
constexpr std::initializer_list<double> kShortHalfPiTerms = {
    0x1.921fb544p+0, 0x1.0b4611a6p-34, 0x1.3198a2ep-69, 0x1.b839a252049c1p-104};

// The bits of 2/pi, from 64 places before the point.
constexpr uint64_t kTwoOverPiBits[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

// The 64 bits that start `shift` places into `high` and go on in `low`.
Value BitsAt(Value high, Value low, ValueOrNumber shift) {
  return high.emitter().Call("llvm.fshl", {high, low, shift.ToValue(high.emitter(), kU64)});
}

// The 192 bits of that table from `position` on.
Values TwoOverPiFrom(Value position) {
  std::vector<uint64_t> bits(std::begin(kTwoOverPiBits), std::end(kTwoOverPiBits));
  Literal literal = Literal::FromVector(Shape::Array(kU64, {std::ssize(bits)}), bits);
  Pointer first = position.emitter().Table(literal) + (position >> 6);
  Values words;
  for (int word = 0; word < 3; ++word) {
    Value high = (first + word).Load();
    words.push_back(BitsAt(high, (first + word + 1).Load(), position));
  }
  return words;
}

// The signed 128-bit fraction (high + low / 2^64) / 2^64, in radians if it counts quarter turns.
Value FractionToRadians(Value high, Value low) {
  Value head = Cast(Bitcast(high & -2048, kS64), kF64);
  Value middle = Cast(Bitcast(BitsAt(high & 2047, low, 42), kS64), kF64);
  DoubleWord fraction = ExactSum(head, middle * 0x1p-42);
  fraction.low = MulAdd(Cast(Bitcast(low & 0x3fffff, kS64), kF64), 0x1p-64, fraction.low);
  Emitter& emitter = high.emitter();
  auto [radians, correction] = fraction * DoubleWord{emitter.Constant(kF64, kHalfPi.high.f64),
                                                     emitter.Constant(kF64, kHalfPi.low.f64)};
  return (radians + correction) * 0x1p-64;
}

}  // namespace

double LargestSimpleAngle(Value x) {
  return x.type() == kF32 ? 0x1p16 : x.emitter().has_fma() ? 0x1p40 : 0x1p20;
}

ReducedAngle ReduceAngle(Value x) {
  bool fuses = x.emitter().has_fma();
  RoundedProduct count(x, 2 * std::numbers::inv_pi);
  Value rest = fuses ? x : Cast(x, kF64);
  Value multiple = Cast(count.number, rest.type());
  for (double term : fuses ? kHalfPiTerms.For(x) : kShortHalfPiTerms) {
    rest = MulAdd(multiple, -term, rest);
  }
  return {count.LowBits(), Cast(rest, x.type())};
}

// Payne and Hanek's method: multiplies the mantissa by just those bits of 2/pi that give the last
// two bits before the point and 126 after it. No f64 is closer than 2^-61 to a quarter turn.
ReducedAngle ReduceHugeAngle(Value x) {
  constexpr int64_t kImplicitOne = int64_t{1} << 52;
  // The exponent field at which the table's first bit would be worth 2 in the product.
  constexpr int kExponentOfFirstBit = 1023 + 52 - 62;
  Value mantissa = (BitsOf(x) & (kImplicitOne - 1)) | kImplicitOne;
  Values words = TwoOverPiFrom((BitsOf(x) >> 52) - kExponentOfFirstBit);
  Value middle = mantissa * words[1];
  Value low = middle + MultiplyHigh(mantissa, words[2]);
  Value high = Cast(low < middle, kU64);
  high = MulAdd(mantissa, words[0], high);
  high = high + MultiplyHigh(mantissa, words[1]);
  Value nearest = (high + (int64_t{1} << 61)) >> 62;
  Value fraction = BitsAt(high, low, 2);
  return {nearest, FractionToRadians(fraction, low << 2)};
}

}  // namespace xjitc
