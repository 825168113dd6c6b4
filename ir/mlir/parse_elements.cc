#include "ir/mlir/parse_elements.h"

#include <charconv>

#include "absl/strings/strip.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace xjitc::mlir {
namespace {

// An integer without a sign may be written as signed or as unsigned.
uint64_t ParseBits(Scanner& in, ElementType type) {
  size_t start = in.offset();
  absl::string_view word = in.PeekWord();
  absl::string_view digits = word;
  bool is_negative = absl::ConsumePrefix(&digits, "-");
  int base = absl::ConsumePrefix(&digits, "0x") ? 16 : 10;
  uint64_t magnitude = 0;
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), magnitude, base);
  if (error == std::errc::invalid_argument || end != digits.end()) in.FailExpected("an integer");
  in.Accept(word);
  uint64_t largest = llvm::maxUIntN(BitWidth(type));
  if (is_negative) largest = IsSigned(type) ? largest / 2 + 1 : 0;
  if (error != std::errc() || magnitude > largest) {
    in.FailAt(start, "%s is out of the range of %s", word, NameOf(type));
  }
  return is_negative ? -magnitude : magnitude;
}

void ParsePart(Scanner& in, Literal& parts, int64_t index) {
  ElementType type = parts.shape().type;
  if (type == kPred && (in.Peek() == 't' || in.Peek() == 'f')) {
    parts.SetBits(index, in.Boolean() ? 1 : 0);
  } else if (IsFloat(type) && !absl::StartsWith(in.PeekWord(), "0x")) {
    parts.SetDouble(index, in.Real());
  } else {
    parts.SetBits(index, ParseBits(in, type));
  }
}

class ArrayParser {
 public:
  ArrayParser(Scanner& in, const Shape& shape)
      : in_(in),
        shape_(shape),
        parts_(Shape::Array(RealType(shape.type),
                            {shape.element_count() * (IsComplex(shape.type) ? 2 : 1)})) {}

  Literal Parse() {
    ParseDimension(0);
    return parts_.Reinterpret(shape_);
  }

 private:
  void ParseDimension(int64_t dimension) {
    if (dimension == shape_.rank()) return ParseElement();
    size_t start = in_.offset();
    int64_t size = shape_.dims[dimension];
    int64_t count = 0;
    in_.List('[', ']', [&] {
      if (count++ < size) return ParseDimension(dimension + 1);
      in_.FailAt(in_.offset(), "dimension %d has size %d, but this list is longer", dimension,
                 size);
    });
    if (count < size)
      in_.FailAt(start, "dimension %d has size %d, but this list has %d", dimension, size, count);
  }

  void ParseElement() {
    if (!IsComplex(shape_.type)) return ParsePart(in_, parts_, next_++);
    in_.Expect('(');
    ParsePart(in_, parts_, next_++);
    in_.Expect(',');
    ParsePart(in_, parts_, next_++);
    in_.Expect(')');
  }

  Scanner& in_;
  const Shape& shape_;
  Literal parts_;
  int64_t next_ = 0;
};

}  // namespace

Literal ParseScalar(Scanner& in, ElementType type) {
  Shape scalar = Shape::Array(type);
  return ArrayParser(in, scalar).Parse();
}

Attribute ParseDense(Scanner& in, const Attribute& type) {
  size_t start = in.offset();
  bool is_listed = in.Peek() == '[';
  std::vector<std::byte> bytes;
  if (in.Peek() == '"') bytes = ParseHexadecimal(in);
  if (!type.shape) return DecodeDense(type, {}).value_or(Attribute());
  const Shape& shape = *type.shape;
  bool is_static = shape.is_array() && !Contains(shape.dims, Shape::kUnbounded);
  if (is_static && in.Peek() != '>' && (!is_listed || shape.element_count() <= in.remaining())) {
    Literal value = is_listed ? ArrayParser(in, shape).Parse() : ParseScalar(in, shape.type);
    return {.kind = Attribute::Kind::kDense,
            .text = type.text,
            .shape = shape,
            .value = std::move(value)};
  }
  std::optional<Attribute> dense = DecodeDense(type, std::move(bytes));
  if (!dense) in.FailAt(start, "these values do not fit the shape %s", shape.ToString());
  return std::move(dense).value_or(Attribute());
}

std::vector<std::byte> ParseHexadecimal(Scanner& in) {
  size_t start = in.offset();
  absl::string_view digits = in.RawValue();
  bool is_valid = absl::ConsumePrefix(&digits, "\"0x") && absl::ConsumeSuffix(&digits, "\"") &&
                  digits.size() % 2 == 0;
  std::vector<std::byte> bytes(digits.size() / 2);
  for (size_t i = 0; i < bytes.size() && is_valid; ++i) {
    is_valid = llvm::tryGetHexFromNibbles(digits[2 * i], digits[2 * i + 1],
                                          reinterpret_cast<uint8_t&>(bytes[i]));
  }
  if (!is_valid) in.FailAt(start, "expected `0x` and pairs of hexadecimal digits in this string");
  return bytes;
}

}  // namespace xjitc::mlir
