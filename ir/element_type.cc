#include "ir/element_type.h"

#include "ir/error.h"
#include "llvm/ADT/APFloat.h"

namespace xjitc {
namespace {

struct TypeInfo {
  ElementType type;
  absl::string_view spelling;
  TypeKind kind;
  int bit_width;
};

constexpr TypeInfo kTypes[] = {
#define XJITC_TYPE(name, spelling, kind, bits, proto) {k##name, spelling, TypeKind::kind, bits},
#include "ir/element_types.def"
#undef XJITC_TYPE
};

const TypeInfo& Info(ElementType type) { return kTypes[static_cast<int>(type)]; }

ElementType TypeOf(TypeKind kind, int bit_width) {
  for (const TypeInfo& info : kTypes) {
    if (info.kind == kind && info.bit_width == bit_width) return info.type;
  }
  Bug("no such type of %d bits", bit_width);
}

}  // namespace

absl::string_view Spelling(ElementType type) { return Info(type).spelling; }
TypeKind KindOf(ElementType type) { return Info(type).kind; }
int BitWidth(ElementType type) { return Info(type).bit_width; }
int ByteWidth(ElementType type) { return (BitWidth(type) + 7) / 8; }

std::optional<ElementType> ParseElementType(absl::string_view spelling) {
  for (const TypeInfo& info : kTypes) {
    if (info.spelling == spelling && info.type != kTuple) return info.type;
  }
  return std::nullopt;
}

bool IsNarrow(ElementType type) {
  return IsFloat(type) ? BitWidth(type) < 32 : IsInteger(type) && BitWidth(type) < 8;
}

ElementType SignedType(int bit_width) { return TypeOf(TypeKind::kSigned, bit_width); }
ElementType UnsignedType(int bit_width) { return TypeOf(TypeKind::kUnsigned, bit_width); }
ElementType ComplexType(ElementType part) { return TypeOf(TypeKind::kComplex, 2 * BitWidth(part)); }

ElementType RealType(ElementType type) {
  return IsComplex(type) ? TypeOf(TypeKind::kFloat, BitWidth(type) / 2) : type;
}

const llvm::fltSemantics& FloatSemantics(ElementType type) {
  using llvm::APFloat;
  // clang-format off
  switch (type) {
    case kF4E2M1FN:      return APFloat::Float4E2M1FN();
    case kF6E2M3FN:      return APFloat::Float6E2M3FN();
    case kF6E3M2FN:      return APFloat::Float6E3M2FN();
    case kF8E3M4:        return APFloat::Float8E3M4();
    case kF8E4M3:        return APFloat::Float8E4M3();
    case kF8E4M3B11FNUZ: return APFloat::Float8E4M3B11FNUZ();
    case kF8E4M3FN:      return APFloat::Float8E4M3FN();
    case kF8E4M3FNUZ:    return APFloat::Float8E4M3FNUZ();
    case kF8E5M2:        return APFloat::Float8E5M2();
    case kF8E5M2FNUZ:    return APFloat::Float8E5M2FNUZ();
    case kF8E8M0FNU:     return APFloat::Float8E8M0FNU();
    case kBF16:          return APFloat::BFloat();
    case kF16:           return APFloat::IEEEhalf();
    case kF32:           return APFloat::IEEEsingle();
    case kF64:           return APFloat::IEEEdouble();
    default:             Bug("%s is not a float type", Spelling(type));
  }
  // clang-format on
}

int MantissaBits(ElementType type) {
  return static_cast<int>(llvm::APFloat::semanticsPrecision(FloatSemantics(type))) - 1;
}

}  // namespace xjitc
