#include "frontend/text/shapes.h"

#include "absl/strings/ascii.h"
#include "frontend/canonical.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

void ParseDimension(Scanner& in, Shape& shape) {
  if (shape.rank() == kMaxRank) {
    return in.FailAt(in.offset(), "this shape is over the limit of %d dimensions", kMaxRank);
  }
  bool unbounded = in.Accept('?');
  if (unbounded || in.Accept("<=")) shape.dynamic_mask |= uint64_t{1} << shape.rank();
  if (!unbounded && in.Peek() == '-') in.FailExpected("a size of 0 or more");
  shape.dims.push_back(unbounded ? Shape::kUnbounded : in.Integer());
}

// A brace after a shape may also open a computation's body.
bool AtLayout(const Scanner& in) {
  if (in.Peek() != '{') return false;
  char first = in.PeekSecond();
  return absl::ascii_isdigit(first) || first == ':' || first == '}';
}

Dims ParseLayout(Scanner& in) {
  Dims minor_to_major;
  in.Block('{', '}', [&] {
    if (!in.Accept(':')) return minor_to_major.push_back(in.Integer());
    while (!in.AtEnd() && in.Peek() != '}') {
      in.TakeWhile([](char c) { return c != '{' && c != '}'; });
      if (in.Peek() == '{') in.RawValue();  // The layout of a physical shape.
    }
  });
  return minor_to_major;
}

// `b(f32[2])` is a buffer that custom calls may change, and here stands for the array inside it.
bool AtBuffer(const Scanner& in) { return in.PeekWord() == "b" && in.PeekSecond() == '('; }

}  // namespace

bool AtShape(const Scanner& in) {
  return in.Peek() == '(' || in.PeekSecond() == '[' || AtBuffer(in);
}

Shape ParseShape(Scanner& in) {
  Shape shape;
  if (in.Peek() == '(') {
    in.List('(', ')', [&] { shape.elements.push_back(ParseShape(in)); });
    return shape;
  }
  if (AtBuffer(in)) {
    in.ExpectWord("b");
    in.List('(', ')', [&] { shape = ParseShape(in); });
    return shape;
  }
  size_t start = in.offset();
  absl::string_view spelling = in.Name("a shape");
  std::optional<ElementType> type = ParseElementType(spelling);
  if (!type) {
    in.Fail(ErrorAt(in.LocationOf(start), "`%s` is not an element type", spelling)
                .Hint("types are written like `f32`, `bf16`, `s32`, `u8` and `pred`"));
    return shape;
  }
  shape.type = *type;
  in.List('[', ']', [&] { ParseDimension(in, shape); });
  if (AtLayout(in)) shape.layout = ParseLayout(in);
  in.Check(start, CanonicalizeArrayShape(shape));
  return in.ok() ? std::move(shape) : Shape();
}

}  // namespace xjitc
