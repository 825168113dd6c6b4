#include "ir/hlo/element_type.h"

#include "ir/support/error.h"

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
#include "ir/hlo/element_types.def"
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

}  // namespace xjitc
