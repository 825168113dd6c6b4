#include "ir/hlo/text/literal_text.h"

#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "ir/hlo/float_format.h"

namespace xjitc {
namespace {

template <typename Float>
std::string ShortestText(Float value) {
  // XLA reads a number with no point or exponent as an integer: it must fit, and has no sign if 0.
  if (value == 0 && std::signbit(value)) return "-0.0";
  char text[32];
  char* end = std::abs(value) < 1e15
                  ? std::to_chars(text, std::end(text), value).ptr
                  : std::to_chars(text, std::end(text), value, std::chars_format::scientific).ptr;
  return {text, end};
}

void AppendNan(std::string& out, ElementType type, uint64_t bits, bool negative) {
  out += negative ? "-nan" : "nan";
  uint64_t mask = NanPayloadMask(type);
  uint64_t quiet_bit = (mask + 1) / 2;
  if ((bits & mask) != quiet_bit) absl::StrAppend(&out, "(0x", absl::Hex(bits & mask), ")");
}

void AppendReal(std::string& out, const Literal& array, int64_t index) {
  ElementType type = array.shape().type;
  if (type == kPred) {
    out += array.GetBits(index) != 0 ? "true" : "false";
  } else if (IsSigned(type)) {
    absl::StrAppend(&out, array.GetInteger(index));
  } else if (IsUnsigned(type)) {
    absl::StrAppend(&out, array.GetBits(index));
  } else if (double value = array.GetDouble(index); std::isnan(value)) {
    AppendNan(out, type, array.GetBits(index), std::signbit(value));
  } else {
    out += type == kF64 ? FloatText(value) : FloatText(static_cast<float>(value));
  }
}

// Appends the part of an array that starts at `next`, an index into its real `parts`.
void AppendArray(std::string& out, const Shape& shape, const Literal& parts, int64_t dimension,
                 int64_t& next) {
  if (dimension < shape.rank()) {
    out += '{';
    for (int64_t i = 0; i < shape.dims[dimension]; ++i) {
      if (i > 0) out += ", ";
      AppendArray(out, shape, parts, dimension + 1, next);
    }
    out += '}';
  } else if (IsComplex(shape.type)) {
    out += '(';
    AppendReal(out, parts, next++);
    out += ", ";
    AppendReal(out, parts, next++);
    out += ')';
  } else {
    AppendReal(out, parts, next++);
  }
}

}  // namespace

void AppendLiteral(std::string& out, const Literal& literal) {
  const Shape& shape = literal.shape();
  if (shape.is_array()) {
    ElementType part = RealType(shape.type);
    Shape parts = Shape::Array(part, {shape.size_bytes() / ByteWidth(part)});
    int64_t next = 0;
    return AppendArray(out, shape, literal.Reinterpret(parts), 0, next);
  }
  out += '(';
  for (const Literal& element : literal.elements()) {
    if (&element != literal.elements().data()) out += ", ";
    AppendLiteral(out, element);
  }
  out += ')';
}

std::string FloatText(float value) {
  std::string text = ShortestText(value);
  // Rounding twice can miss: 7.038531e-26 does.
  double read = 0;
  std::from_chars(text.data(), text.data() + text.size(), read);
  return static_cast<float>(read) == value ? text : ShortestText<double>(value);
}

std::string FloatText(double value) { return ShortestText(value); }

uint64_t NanPayloadMask(ElementType type) {
  if (!FormatOf(type).has_infinity()) return 0;
  return (uint64_t{1} << MantissaBits(type)) - 1;
}

}  // namespace xjitc
