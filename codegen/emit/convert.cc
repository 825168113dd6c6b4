#include "codegen/emit/convert.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "codegen/emit/float_bits.h"
#include "codegen/emit/x86.h"
#include "ir/hlo/float_format.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/MathExtras.h"

namespace xjitc {
namespace {

int64_t LowMask(int bits) { return static_cast<int64_t>(llvm::maskTrailingOnes<uint64_t>(bits)); }
ElementType SignedLike(ElementType type) { return SignedType(8 * ByteWidth(type)); }
Value SignedBits(Value x) { return Bitcast(x, SignedLike(x.type())); }

// The bits of what `value` becomes in the narrow float `type`.
int64_t Code(ElementType type, double value) {
  return static_cast<int64_t>(Literal::FromDouble(type, value).GetBits(0));
}

int64_t LargestCode(ElementType type) {
  return static_cast<int64_t>(FormatOf(type).largest_code());
}

bool ConvertsHalf(const Emitter& emitter) {
  return emitter.target().is_gpu() || emitter.target().cpu.has_f16_convert;
}

// f8e8m0fnu is the exponent field of an f32, except that its lowest code is not zero.
Value DecodePowerOfTwo(Value code) {
  Value power = Bitcast(Max(code << 23, 1 << 22), kF32);
  return Select(Eq(code, Code(kF8E8M0FNU, kNan)), kNan, power);
}

Value DecodeFloat(Value x) {
  ElementType type = x.type();
  if (type == kF16 && ConvertsHalf(x.emitter())) {
    Value wide = Cast(x, kF32);
    if (!x.emitter().target().is_gpu()) return wide;
    // A GPU drops the sign of a NaN, which TOTALORDER looks at.
    Value sign = Cast(BitsOf(x) & 0x8000, kU32) << 16;
    return Bitcast(BitsOf(wide) | sign, kF32);
  }
  Value code = Cast(BitsOf(x), kS32);
  if (type == kBF16) return Bitcast(code << 16, kF32);
  if (type == kF8E8M0FNU) return DecodePowerOfTwo(code);

  const FloatFormat& format = FormatOf(type);
  int mantissa_bits = format.mantissa_bits;
  int bias = format.bias;
  int sign_place = format.exponent_bits + mantissa_bits;
  Value magnitude = code & LowMask(sign_place);
  Value normal = Bitcast((magnitude << (23 - mantissa_bits)) + ((127 - bias) << 23), kF32);
  Value subnormal = Cast(magnitude, kF32) * std::ldexp(1, 1 - bias - mantissa_bits);
  Value result = Select(magnitude < (1 << mantissa_bits), subnormal, normal);
  if (LargestCode(type) < LowMask(sign_place)) {
    result = Select(magnitude > LargestCode(type), kNan, result);
  }
  if (format.has_infinity()) {
    result = Select(Eq(magnitude, Code(type, kInfinity)), kInfinity, result);
  }
  if (!format.has_sign()) return result;
  result = FlipSign(result, Cast(code >> sign_place << 31, kU32));
  return format.has_negative_zero() ? result : Select(Eq(code, Code(type, kNan)), -kNan, result);
}

// The same value in a type that has arithmetic.
Value Widen(Value x) {
  if (!IsNarrow(x.type())) return x;
  if (IsFloat(x.type())) return DecodeFloat(x);
  int spare_bits = 8 - BitWidth(x.type());
  return Bitcast(x, IsSigned(x.type()) ? kS8 : kU8) << spare_bits >> spare_bits;
}

// Truncates a wider integer to the bits of a narrow `type`.
Value FromCode(Value code, ElementType type) {
  return Bitcast(Cast(code, UnsignedType(8 * ByteWidth(type))) & LowMask(BitWidth(type)), type);
}

// Makes the bits above the low `dropped` ones those of the nearest value, ties to even.
Value AddRoundingBias(Value bits, int dropped) {
  Value is_odd = bits >> dropped & 1;
  return bits + LowMask(dropped - 1) + is_odd;
}

// Whether any NaN in `x` is a bf16 already. A CPU's arithmetic hands on an operand's NaN, or makes
// its own, whose low half is zero too.
bool HasOnlyBrainNans(llvm::Value* x) {
  using namespace llvm::PatternMatch;  // NOLINT(google-build-using-namespace)
  constexpr size_t kMaxSources = 128;
  llvm::SetVector<llvm::Value*> sources;
  sources.insert(x);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (i == kMaxSources) return false;
    x = sources[i];
    if (match(x, m_NonNaN()) || match(x, m_ElementWiseBitCast(m_Shl(m_Value(), m_SpecificInt(16)))))
      continue;
    auto* op = llvm::dyn_cast<llvm::Instruction>(x);
    if (llvm::Value* scalar = llvm::getSplatValue(x)) {
      sources.insert(scalar);
    } else if (llvm::isa<llvm::SelectInst>(x)) {
      sources.insert_range(llvm::drop_begin(op->operands()));
    } else if (match(x, m_Intrinsic<llvm::Intrinsic::fma>())) {
      sources.insert_range(llvm::cast<llvm::CallInst>(op)->args());
    } else if (op != nullptr && (op->isBinaryOp() || op->isUnaryOp())) {
      sources.insert_range(op->operands());
    } else {
      return false;
    }
  }
  return true;
}

Value EncodeBrainFloat(Value x) {
  Emitter& emitter = x.emitter();
  if (emitter.has_avx512() && emitter.target().cpu.has_bf16_dot) {
    return ByRegister({x}, 8, 16, [&](const Values& in) {
      int lanes = in[0].lanes();
      std::string name = absl::StrCat("llvm.x86.avx512bf16.cvtneps2bf16.", 32 * lanes);
      return Value(emitter, emitter.Call(name, emitter.TypeOf(kBF16, lanes), {in[0].raw()}), kBF16);
    });
  }
  if (emitter.target().is_gpu() && !emitter.target().gpu.is_turing()) return Cast(x, kBF16);
  constexpr int kQuietBit = 1 << 22;
  Value rounded = AddRoundingBias(BitsOf(x), 16);
  if (!emitter.target().is_gpu() && HasOnlyBrainNans(x.raw()))
    return FromCode(rounded >> 16, kBF16);
  Value nan = BitsOf(x) | kQuietBit;
  return FromCode(Select(IsNan(x), nan, rounded) >> 16, kBF16);
}

// A mantissa that is always 1 is odd, so ties go up.
Value EncodePowerOfTwo(Value x) {
  int dropped = MantissaBits(x.type());
  Value bits = SignedBits(x);
  Value rounded = SignedBits((BitsOf(x) + (int64_t{1} << (dropped - 1))) >> dropped);
  Value code = Min(rounded - (ExponentBias(x.type()) - 127), Code(kF8E8M0FNU, kNan));
  code = Select(bits < SignedBits(x.emitter().Constant(x.type(), 0x1.8p-127)), 0, code);
  return FromCode(Select(bits <= 0, Code(kF8E8M0FNU, kNan), code), kF8E8M0FNU);
}

Value EncodeFloat(Value x, ElementType type) {
  ElementType source = x.type();
  if (source == kF32 && type == kF16 && ConvertsHalf(x.emitter())) return Cast(x, kF16);
  if (source == kF32 && type == kBF16) return EncodeBrainFloat(x);
  if (type == kF8E8M0FNU) return EncodePowerOfTwo(x);

  int dropped = MantissaBits(source) - MantissaBits(type);
  int min_exponent = 1 - ExponentBias(type);
  int64_t rebias = int64_t{ExponentBias(source) - ExponentBias(type)} << MantissaBits(type);
  Value magnitude = Abs(x);
  Value normal = (AddRoundingBias(BitsOf(magnitude), dropped) >> dropped) - rebias;
  // Beside this number, the machine's own rounding falls at the last place of a subnormal.
  Value shift = x.emitter().Constant(source, std::ldexp(1, min_exponent + dropped));
  Value subnormal = BitsOf(magnitude + shift) - BitsOf(shift);
  Value code = SignedBits(Select(magnitude < std::ldexp(1, min_exponent), subnormal, normal));
  code = Select(code > LargestCode(type), Code(type, kInfinity), code);
  code = Select(IsNan(x), Code(type, kNan), code);
  if (!FormatOf(type).has_sign()) return FromCode(Select(x < 0, Code(type, kNan), code), type);
  Value sign = SignedBits(SignBit(x) >> (BitWidth(source) - BitWidth(type)));
  // A type without NaN turns it into a zero of the other sign.
  if (FormatOf(type).has_negative_zero()) return FromCode(code ^ sign, type);
  return FromCode(code | Select(Eq(code, 0), 0, sign), type);
}

// A float that is `x`, or close enough to round to a narrow type as `x` does. Rounding twice is
// safe if the first time rounds to odd.
Value FloatThatRoundsLike(Value x) {
  if (IsFloat(x.type())) return x;
  if (BitWidth(x.type()) < 32) return Cast(x, kF32);
  ElementType type = BitWidth(x.type()) == 32 ? kF32 : kF64;
  int precision = MantissaBits(type) + 1;
  int64_t excess = LowMask(BitWidth(type) - precision);
  Value odd = (x | ((x & excess) + excess)) & ~excess;
  Value is_exact = Eq(BitsOf(Abs(x)) >> precision, 0);
  return Cast(Select(is_exact, x, odd), type);
}

Value SaturateToInteger(Value x, ElementType type) {
  int value_bits = BitWidth(type) - (IsSigned(type) ? 1 : 0);
  double limit = std::ldexp(1, value_bits);
  Value in_range = IsSigned(type) ? Max(Select(IsNan(x), 0, x), -limit) : Max(x, 0);
  if (value_bits <= MantissaBits(x.type())) {
    return Convert(Cast(Min(in_range, limit - 1), value_bits < 32 ? kS32 : type), type);
  }
  Value truncated = Cast(in_range, type);
  return Select(x >= limit, LowMask(value_bits), truncated);
}

// Turns sign and magnitude into two's complement, less one if negative, and back.
Value InvertIfNegative(Value bits) {
  int width = BitWidth(bits.type());
  return bits ^ (bits >> (width - 1) & LowMask(width - 1));
}

bool HasSignBit(ElementType type) {
  return IsFloat(type) ? FormatOf(type).has_sign() : IsSigned(type);
}

// Its own inverse. The value's bits lie at the top of `bits`.
Value ToggleOrder(Value bits, ElementType type) {
  if (!HasSignBit(type)) return bits ^ (uint64_t{1} << (BitWidth(bits.type()) - 1));
  if (!IsFloat(type)) return bits;
  if (FormatOf(type).has_negative_zero()) return InvertIfNegative(bits);
  // The code of -0 is then the NaN, which stays the least.
  Value mirrored = INT8_MIN - bits;
  return Select(mirrored < 0, Select(bits < 0, mirrored, bits), bits);
}

int SpareBits(ElementType type) { return 8 * ByteWidth(type) - BitWidth(type); }

}  // namespace

Value Convert(Value x, ElementType type) {
  if (x.type() == type) return x;
  x = Widen(x);
  if (IsFloat(x.type()) && IsInteger(type)) return SaturateToInteger(x, type);
  if (!IsNarrow(type)) return Cast(x, type);
  return IsFloat(type) ? EncodeFloat(FloatThatRoundsLike(x), type) : FromCode(x, type);
}

Value ReducePrecision(Value x, const ReducePrecisionAttrs& format) {
  ElementType type = x.type();
  int mantissa_bits = MantissaBits(type);
  Value result = x;
  if (format.mantissa_bits < mantissa_bits) {
    int dropped = mantissa_bits - static_cast<int>(format.mantissa_bits);
    result = Bitcast(AddRoundingBias(BitsOf(x), dropped) & ~LowMask(dropped), type);
  }
  if (format.exponent_bits < FormatOf(type).exponent_bits) {
    int bias = (1 << (format.exponent_bits - 1)) - 1;
    Value magnitude = Abs(result);
    Value kept = Select(magnitude < std::ldexp(1, 1 - bias), 0, magnitude);
    result = CopySign(Select(magnitude >= std::ldexp(1, bias + 1), kInfinity, kept), x);
  }
  return Select(IsNan(x), x, result);
}

Value TotalOrderKey(Value x) {
  if (x.type() == kPred) return Cast(x, kS8);
  return ToggleOrder(SignedBits(x) << SpareBits(x.type()), x.type());
}

Value FromTotalOrderKey(Value key, ElementType type) {
  if (type == kPred) return Cast(key, kPred);
  return Bitcast(BitsOf(ToggleOrder(key, type)) >> SpareBits(type), type);
}

}  // namespace xjitc
