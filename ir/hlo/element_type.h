// The element types of HLO, and the facts about each that `element_types.def` records.

#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "absl/strings/string_view.h"

namespace xjitc {

enum class ElementType : uint8_t {
#define XJITC_TYPE(name, ...) k##name,
#include "ir/hlo/element_types.def"
#undef XJITC_TYPE
};
using enum ElementType;

enum class TypeKind : uint8_t { kPred, kSigned, kUnsigned, kFloat, kComplex, kOther };

absl::string_view Spelling(ElementType type);
std::optional<ElementType> ParseElementType(absl::string_view spelling);
TypeKind KindOf(ElementType type);
int BitWidth(ElementType type);
// The bytes that one element takes in memory. Types narrower than a byte take a whole one, and keep
// their value in its low bits.
int ByteWidth(ElementType type);
// The bits that a `bitcast` or a `bitcast-convert` sees, to which a pred is a whole byte.
inline int StoredWidth(ElementType type) { return type == kPred ? 8 : BitWidth(type); }

inline bool IsSigned(ElementType type) { return KindOf(type) == TypeKind::kSigned; }
inline bool IsUnsigned(ElementType type) { return KindOf(type) == TypeKind::kUnsigned; }
inline bool IsInteger(ElementType type) { return IsSigned(type) || IsUnsigned(type); }
inline bool IsFloat(ElementType type) { return KindOf(type) == TypeKind::kFloat; }
inline bool IsComplex(ElementType type) { return KindOf(type) == TypeKind::kComplex; }
// Floats below 32 bits and integers below 8: compiled code stores and converts them, but computes
// in a wider type.
bool IsNarrow(ElementType type);

ElementType SignedType(int bit_width);
ElementType UnsignedType(int bit_width);
// The type of a complex number's parts; any other type is its own.
ElementType RealType(ElementType type);
ElementType ComplexType(ElementType part);
int MantissaBits(ElementType type);  // Without the implicit one. `float_format.h` has the rest.

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

}  // namespace xjitc
