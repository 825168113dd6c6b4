#include "ir/reference/element.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/hlo/float_format.h"
#include "ir/support/error.h"

namespace xjitc::interpreter {
namespace {

// Rounds to odd: bits that do not fit set the last one that does. Rounding the result to a narrower
// type then gives what rounding `magnitude` itself would.
double ToStickyDouble(uint64_t magnitude) {
  int excess = 64 - std::countl_zero(magnitude) - std::numeric_limits<double>::digits;
  if (excess <= 0) return static_cast<double>(magnitude);
  uint64_t kept = magnitude >> excess;
  return std::ldexp(static_cast<double>(kept | (kept << excess != magnitude)), excess);
}

}  // namespace

Format::Format(ElementType type)
    : type(type), part_type(RealType(type)), kind(KindOf(type)), width(BitWidth(part_type)) {}

double Format::AsDouble(Element x) const {
  if (kind == TypeKind::kFloat || kind == TypeKind::kComplex) {
    return FloatFromBits(part_type, x.bits);
  }
  return kind == TypeKind::kSigned ? static_cast<double>(AsInteger(x))
                                   : static_cast<double>(x.bits);
}

Complex Format::AsComplex(Element x) const {
  return {AsDouble(x), kind == TypeKind::kComplex ? AsDouble({x.imaginary_bits}) : 0};
}

Element Format::FromDouble(double value) const {
  if (kind == TypeKind::kFloat || kind == TypeKind::kComplex) {
    return {FloatToBits(part_type, value)};
  }
  if (kind == TypeKind::kPred) return {value != 0};
  if (std::isnan(value)) return {};
  bool is_signed = kind == TypeKind::kSigned;
  uint64_t largest = Wrap(UINT64_MAX).bits >> (is_signed ? 1 : 0);
  double limit = std::ldexp(1.0, is_signed ? width - 1 : width);
  if (value >= limit) return {largest};
  if (value >= 0) return {static_cast<uint64_t>(value)};
  return is_signed ? Wrap(static_cast<int64_t>(std::max(value, -limit))) : Element{};
}

Element Format::FromComplex(Complex value) const {
  if (kind == TypeKind::kPred) return {value != 0.0};
  return {FromDouble(value.real()).bits,
          kind == TypeKind::kComplex ? FromDouble(value.imag()).bits : 0};
}

Element Format::Convert(const Format& source, Element x) const {
  if (source.type == type) return x;
  if (source.kind == TypeKind::kComplex) return FromComplex(source.AsComplex(x));
  if (source.kind == TypeKind::kFloat || part_type == kF64) return FromDouble(source.AsDouble(x));
  uint64_t value = source.AsInteger(x);
  if (!IsFloat(part_type)) return Wrap(value);
  bool is_negative = source.kind == TypeKind::kSigned && source.AsInteger(x) < 0;
  return FromDouble(is_negative ? -ToStickyDouble(-value) : ToStickyDouble(value));
}

Elements ReadElements(const Literal& array) {
  Format format = array.shape().type;
  int size = ByteWidth(format.part_type);
  uint64_t mask = UINT64_MAX >> (64 - format.width);
  const std::byte* bytes = array.bytes().data();
  Elements elements(array.shape().element_count());
  for (Element& element : elements) {
    std::memcpy(&element.bits, bytes, size);
    element.bits &= mask;
    bytes += size;
    if (format.kind != TypeKind::kComplex) continue;
    std::memcpy(&element.imaginary_bits, bytes, size);
    bytes += size;
  }
  return elements;
}

Literal MakeArray(ElementType type, const Dims& dims, const Elements& elements) {
  CHECK(std::ssize(elements) == Product(dims));
  Literal array(Shape::Array(type, dims));
  int size = ByteWidth(RealType(type));
  bool is_complex = IsComplex(type);
  std::byte* bytes = array.mutable_bytes().data();
  for (const Element& element : elements) {
    std::memcpy(bytes, &element.bits, size);
    bytes += size;
    if (!is_complex) continue;
    std::memcpy(bytes, &element.imaginary_bits, size);
    bytes += size;
  }
  return array;
}

Literal ConvertArray(const Literal& array, ElementType type) {
  if (array.shape().type == type) return array;
  Format source = array.shape().type, target = type;
  Elements elements = ReadElements(array);
  for (Element& element : elements) element = target.Convert(source, element);
  return MakeArray(type, array.shape().dims, elements);
}

Dims ReadIndices(const Literal& array) {
  constexpr int64_t kFar = int64_t{1} << 50;  // Leaves room to add sizes without overflow.
  Format format = array.shape().type;
  Dims indices;
  for (Element x : ReadElements(array)) {
    bool is_huge = format.kind == TypeKind::kUnsigned && x.bits > INT64_MAX;
    indices.push_back(is_huge ? kFar : std::clamp(format.AsInteger(x), -kFar, kFar));
  }
  return indices;
}

}  // namespace xjitc::interpreter
