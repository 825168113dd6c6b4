// Single elements of any type, and the conversions between them.
//
// The interpreter computes on integers as 64-bit words and on floats as doubles, and rounds each
// result to its type. For +, -, *, / and square roots that gives the correctly rounded result.

#pragma once

#include <complex>
#include <cstdint>
#include <vector>

#include "ir/hlo/literal.h"

namespace xjitc::interpreter {

using Complex = std::complex<double>;

// The bits of one element, zero-extended, so that moving it keeps even a NaN's payload.
struct Element {
  uint64_t bits = 0;
  uint64_t imaginary_bits = 0;
};
using Elements = std::vector<Element>;

// Reads and makes the elements of one type.
struct Format {
  Format(ElementType type);

  // Sign-extended if the type is signed.
  int64_t AsInteger(Element x) const {
    int unused = kind == TypeKind::kSigned ? 64 - width : 0;
    return static_cast<int64_t>(x.bits << unused) >> unused;
  }
  double AsDouble(Element x) const;
  Complex AsComplex(Element x) const;

  // The low bits of `value`; for pred, whether it has any.
  Element Wrap(uint64_t value) const {
    return {kind == TypeKind::kPred ? value != 0 : value << (64 - width) >> (64 - width)};
  }
  // As `convert` does.
  Element FromDouble(double value) const;
  Element FromComplex(Complex value) const;
  Element Convert(const Format& source, Element x) const;

  ElementType type;
  ElementType part_type;  // Of a complex number's parts; any other type is its own.
  TypeKind kind;
  int width;  // In bits, of one part.
};

Elements ReadElements(const Literal& array);
Literal MakeArray(ElementType type, const Dims& dims, const Elements& elements);

Literal ConvertArray(const Literal& array, ElementType type);
// The values of an integer array. Unsigned ones saturate, which keeps them out of any array's
// bounds.
Dims ReadIndices(const Literal& array);

// An array as `uint64_t` (sign-extended), `double` or `Complex` values, and back.
template <typename T>
std::vector<T> ReadValues(const Literal& array) {
  Format format = array.shape().type;
  Elements elements = ReadElements(array);
  std::vector<T> values(elements.size());
  for (size_t i = 0; i < elements.size(); ++i) {
    if constexpr (std::is_same_v<T, uint64_t>) values[i] = format.AsInteger(elements[i]);
    if constexpr (std::is_same_v<T, double>) values[i] = format.AsDouble(elements[i]);
    if constexpr (std::is_same_v<T, Complex>) values[i] = format.AsComplex(elements[i]);
  }
  return values;
}

template <typename T>
Literal RoundValues(const Shape& shape, const std::vector<T>& values) {
  Format format = shape.type;
  Elements elements(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    if constexpr (std::is_same_v<T, uint64_t>) elements[i] = format.Wrap(values[i]);
    if constexpr (std::is_same_v<T, double>) elements[i] = format.FromDouble(values[i]);
    if constexpr (std::is_same_v<T, Complex>) elements[i] = format.FromComplex(values[i]);
  }
  return MakeArray(shape.type, shape.dims, elements);
}

}  // namespace xjitc::interpreter
