#include "ir/float_bits.h"

#include <bit>
#include <cmath>

#include "llvm/ADT/APFloat.h"

namespace xjitc {
namespace {

llvm::APFloat Round(llvm::APFloat value, const llvm::fltSemantics& semantics) {
  bool inexact = false;
  value.convert(semantics, llvm::APFloat::rmNearestTiesToEven, &inexact);
  return value;
}

// APFloat leaves it to the caller to handle values that a type has no way to write.
uint64_t NarrowFloatBits(double value, const llvm::fltSemantics& semantics) {
  using llvm::APFloat;
  APFloat result = APFloat::getLargest(semantics);
  if (!APFloat::semanticsHasSignedRepr(semantics) && !(value > 0)) {
    result = APFloat::getNaN(semantics);
  } else if (APFloat::semanticsHasNaN(semantics) || std::isfinite(value)) {
    result = Round(APFloat(value), semantics);
  } else if (std::isnan(value)) {
    result = APFloat::getZero(semantics, !std::signbit(value));
  } else if (value < 0) {
    result.changeSign();
  }
  return result.bitcastToAPInt().getZExtValue();
}

}  // namespace

double FloatFromBits(ElementType type, uint64_t bits) {
  if (type == kF64) return std::bit_cast<double>(bits);
  if (type == kF32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  llvm::APFloat value(FloatSemantics(type), llvm::APInt(BitWidth(type), bits));
  // APFloat would widen the NaN of a type without a mantissa to infinity.
  if (value.isNaN()) return value.isNegative() ? -NAN : NAN;
  return Round(value, llvm::APFloat::IEEEdouble()).convertToDouble();
}

uint64_t FloatToBits(ElementType type, double value) {
  if (type == kF64) return std::bit_cast<uint64_t>(value);
  if (type == kF32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return NarrowFloatBits(value, FloatSemantics(type));
}

}  // namespace xjitc
