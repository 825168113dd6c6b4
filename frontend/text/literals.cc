#include "frontend/text/literals.h"

#include <charconv>
#include <cmath>

#include "frontend/canonical.h"
#include "frontend/text/shapes.h"
#include "ir/hlo/float_format.h"
#include "ir/hlo/text/literal_text.h"
#include "ir/support/limits.h"
#include "llvm/Support/MathExtras.h"

namespace xjitc {
namespace {

// The least magnitude that does not round to a finite value of the type.
double OverflowThreshold(ElementType type) {
  double largest = FormatOf(type).largest();
  return largest + std::ldexp(1, std::ilogb(largest) - MantissaBits(type) - 1);
}

class ArrayParser {
 public:
  ArrayParser(Scanner& in, const Shape& shape)
      : in_(in),
        shape_(shape),
        type_(RealType(shape.type)),
        kind_(KindOf(type_)),
        is_complex_(IsComplex(shape.type)),
        overflow_(kind_ == TypeKind::kFloat ? OverflowThreshold(type_) : 0),
        fits_(shape.element_count() <= in.remaining()),
        parts_(Shape::Array(type_, {fits_ ? shape.size_bytes() / ByteWidth(type_) : 1})) {}

  std::optional<Literal> Parse() {
    ParseDimension(0);
    return elided_ || !fits_ ? std::nullopt : std::optional(parts_.Reinterpret(shape_));
  }

 private:
  int64_t NextPart() { return fits_ ? next_++ : 0; }

  void ParseDimension(int64_t dimension) {
    if (dimension == shape_.rank()) return ParseElement();
    size_t start = in_.offset();
    int64_t size = shape_.dims[dimension];
    int64_t count = 0;
    in_.Block('{', '}', [&] {
      if (in_.Peek() == '.' && in_.Accept("...")) {
        elided_ = true;
        return;
      }
      if (count++ < size) return ParseDimension(dimension + 1);
      in_.FailAt(in_.offset(), "dimension %d of %s has size %d, but this list is longer", dimension,
                 shape_.ToString(), size);
    });
    if (count < size && !elided_) {
      in_.FailAt(start, "dimension %d of %s has size %d, but this list has %d", dimension,
                 shape_.ToString(), size, count);
    }
  }

  void ParseElement() {
    if (!is_complex_) return kind_ == TypeKind::kFloat ? ParseFloat() : ParseInteger();
    in_.Expect('(');
    ParseFloat();
    in_.Expect(',');
    ParseFloat();
    in_.Expect(')');
  }

  void ParseInteger() {
    if (type_ == kPred && (in_.Peek() == 't' || in_.Peek() == 'f')) {
      return parts_.SetBits(NextPart(), in_.Boolean() ? 1 : 0);
    }
    size_t start = in_.offset();
    absl::string_view word = in_.PeekWord();
    bool negative = in_.Peek() == '-';
    uint64_t magnitude = 0;
    auto [end, error] = std::from_chars(word.begin() + (negative ? 1 : 0), word.end(), magnitude);
    if (error == std::errc::invalid_argument || end != word.end()) {
      return in_.FailExpected(type_ == kPred ? "`true` or `false`" : "an integer");
    }
    in_.Expect(word);
    if (error != std::errc() || magnitude > LargestMagnitude(negative)) FailOutOfRange(start);
    parts_.SetBits(NextPart(), negative ? -magnitude : magnitude);
  }

  uint64_t LargestMagnitude(bool negative) const {
    int width = BitWidth(type_);
    if (kind_ == TypeKind::kSigned) return (uint64_t{1} << (width - 1)) - (negative ? 0 : 1);
    return negative ? 0 : llvm::maxUIntN(width);
  }

  void ParseFloat() {
    size_t start = in_.offset();
    double value = in_.Real();
    if (std::isfinite(value) && std::abs(value) >= overflow_) FailOutOfRange(start);
    int64_t part = NextPart();
    parts_.SetDouble(part, value);
    if (std::isnan(value) && in_.AcceptJoined('(')) ParseNanPayload(start, part);
  }

  void ParseNanPayload(size_t start, int64_t part) {
    in_.Expect("0x");
    absl::string_view digits = in_.Name("hexadecimal digits");
    in_.Expect(')');
    uint64_t mask = NanPayloadMask(type_);
    uint64_t payload = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), payload, 16).ptr;
    if (end != digits.end() || payload == 0 || payload > mask) return FailOutOfRange(start);
    parts_.SetBits(part, (parts_.GetBits(part) & ~mask) | payload);
  }

  void FailOutOfRange(size_t start) {
    in_.FailAt(start, "%s is out of the range of %s", in_.TextSince(start), Spelling(type_));
  }

  Scanner& in_;
  const Shape& shape_;
  ElementType type_;  // Of the parts, if the elements are complex.
  TypeKind kind_;
  bool is_complex_;
  double overflow_;
  // The rest of the text could hold all the values. If not, no memory is taken for them: some must
  // be left out or missing.
  bool fits_;
  Literal parts_;
  int64_t next_ = 0;
  bool elided_ = false;
};

// One element that stands for all.
Literal ParseFill(Scanner& in, const Shape& shape) {
  if (shape.size_bytes() > kMaxFilledBytes) {
    in.Fail(ErrorAt(in.LocationOf(in.offset()), "one value cannot fill a constant of over %d bytes",
                    kMaxFilledBytes)
                .Hint("`broadcast` a scalar"));
  }
  Shape scalar = Shape::Array(shape.type);
  std::optional<Literal> element = ArrayParser(in, scalar).Parse();
  if (!in.ok() || !element) return Literal();
  Literal filled(shape);
  std::span<std::byte> rest = filled.mutable_bytes();
  for (; !rest.empty(); rest = rest.subspan(element->bytes().size())) {
    std::ranges::copy(element->bytes(), rest.begin());
  }
  return filled;
}

bool AcceptElided(Scanner& in) {
  if (in.Peek() != '{' || in.PeekSecond() != '.') return false;
  in.Expect('{');
  if (!in.Accept("...")) in.FailExpected("a number");
  in.Expect('}');
  return true;
}

std::optional<Literal> ParseTuple(Scanner& in, const Shape& shape) {
  size_t start = in.offset();
  std::vector<Literal> elements;
  bool elided = false;
  in.List('(', ')', [&] {
    if (elements.size() == shape.elements.size()) return in.FailExpected("the end of the tuple");
    std::optional<Literal> element = ParseLiteral(in, shape.elements[elements.size()]);
    elided = elided || !element;
    elements.push_back(std::move(element).value_or(Literal()));
  });
  if (elements.size() < shape.elements.size()) {
    in.FailAt(start, "this tuple has too few elements for %s", shape.ToString());
  }
  return elided ? std::nullopt : std::optional(Literal::Tuple(std::move(elements)));
}

}  // namespace

std::optional<Literal> ParseLiteral(Scanner& in, const Shape& shape) {
  if (AcceptElided(in)) return std::nullopt;
  if (shape.is_tuple()) return ParseTuple(in, shape);
  in.Check(in.offset(), CheckLiteralShape(shape));
  if (!in.ok()) return Literal();
  return shape.rank() > 0 && in.Peek() != '{' ? ParseFill(in, shape)
                                              : ArrayParser(in, shape).Parse();
}

Literal ParseShapedLiteral(Scanner& in) {
  if (in.Peek() == '(') {
    std::vector<Literal> elements;
    in.List('(', ')', [&] { elements.push_back(ParseShapedLiteral(in)); });
    return Literal::Tuple(std::move(elements));
  }
  Shape shape = ParseShape(in);
  size_t start = in.offset();
  std::optional<Literal> literal = ParseLiteral(in, shape);
  if (!literal) in.FailAt(start, "the values of this literal were left out");
  return std::move(literal).value_or(Literal());
}

}  // namespace xjitc
