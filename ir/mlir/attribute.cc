#include "ir/mlir/attribute.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "ir/support/limits.h"

namespace xjitc::mlir {
namespace {

using Kind = Attribute::Kind;

// Aliases let a few bytes stand for a large tree, so all that flattens one has a limit.
constexpr size_t kMaxIntegers = 1 << 20;
constexpr int64_t kMaxTupleParts = 1 << 14;
constexpr int kMaxListDepth = 2;

bool IsWhole(ElementType type) { return IsInteger(type) || type == kPred; }

bool AppendIntegers(const Attribute& attribute, int depth, Dims& integers) {
  if (attribute.Is(Kind::kGroup)) {
    return depth < kMaxListDepth && std::ranges::all_of(
                                        attribute.fields,
                                        [&](const Field& field) {
                                          return AppendIntegers(*field.value, depth + 1, integers);
                                        });
  }
  if (attribute.Is(Kind::kType) || !attribute.shape || !IsWhole(attribute.shape->type))
    return false;
  int64_t count = attribute.shape->element_count();
  if (count + integers.size() > kMaxIntegers) return false;
  bool is_splat = attribute.value.shape().rank() == 0;
  for (int64_t i = 0; i < count; ++i)
    integers.push_back(attribute.value.GetInteger(is_splat ? 0 : i));
  return true;
}

// Each level of nesting counts for more, so that the limit on parts also bounds the depth.
int64_t CountParts(const Shape& shape, int64_t depth) {
  int64_t count = depth > kMaxTupleDepth ? kMaxTupleParts : 1;
  for (const Shape& element : shape.elements) count += CountParts(element, depth + 1);
  return count;
}

// `#stablehlo.bounds<4, ?>` or `#stablehlo.type_extensions<bounds = [4, ?]>`
bool ApplyBounds(const Attribute& encoding, Shape& shape) {
  const Attribute* bounds =
      encoding.text == "#stablehlo.bounds" ? &encoding : encoding.Find("bounds");
  if (bounds == nullptr) return false;
  Dims sizes = bounds->AsIntegers().value_or(Dims());
  for (size_t i = sizes.size(); i < bounds->fields.size(); ++i) {
    sizes.push_back(bounds->At(i)->AsInteger().value_or(Shape::kUnbounded));
  }
  if (sizes.size() != shape.dims.size()) return false;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == Shape::kUnbounded) continue;
    shape.dims[i] = sizes[i];
    shape.dynamic_mask |= uint64_t{1} << i;
  }
  return true;
}

bool HasValidSizes(const Dims& dims) {
  int64_t elements = 1;
  for (int64_t size : dims) {
    if (size == Shape::kUnbounded || size == 0) continue;
    if (size < 0 || size > kMaxElements / elements) return false;
    elements *= size;
  }
  return true;
}

std::vector<std::byte> UnpackPreds(const std::vector<std::byte>& packed, int64_t count) {
  std::vector<std::byte> preds(count);
  for (int64_t i = 0; i < count; ++i) preds[i] = packed[i / 8] >> (i % 8) & std::byte{1};
  return preds;
}

}  // namespace

const Attribute* Find(const Fields& fields, absl::string_view key) {
  auto found = std::ranges::find(fields, key, &Field::key);
  return found == fields.end() ? nullptr : found->value;
}

std::optional<int64_t> Attribute::AsInteger() const {
  if (!Is(Kind::kNumber) || !IsWhole(value.shape().type)) return std::nullopt;
  return value.GetInteger(0);
}

std::optional<Dims> Attribute::AsIntegers() const {
  Dims integers;
  return AppendIntegers(*this, 0, integers) ? std::optional(std::move(integers)) : std::nullopt;
}

std::optional<absl::string_view> Attribute::AsEnum() const {
  const Attribute* word = Is(Kind::kGroup) && !fields.empty() ? fields.back().value : this;
  if (!word->Is(Kind::kWord) && !word->Is(Kind::kString)) return std::nullopt;
  return word->text;
}

std::optional<ElementType> ElementTypeNamed(absl::string_view name) {
  if (name == "i1") return kPred;
  if (name == "index") return kS64;
  if (absl::ConsumePrefix(&name, "ui")) return ParseElementType(absl::StrCat("u", name));
  if (absl::ConsumePrefix(&name, "si") || absl::ConsumePrefix(&name, "i")) {
    return ParseElementType(absl::StrCat("s", name));
  }
  std::optional<ElementType> type = ParseElementType(absl::AsciiStrToLower(name));
  return type && IsFloat(*type) && NameOf(*type) == name ? type : std::nullopt;
}

std::string NameOf(ElementType type) {
  if (IsComplex(type)) return absl::StrCat("complex<", NameOf(RealType(type)), ">");
  if (IsWhole(type)) return absl::StrCat(IsUnsigned(type) ? "ui" : "i", BitWidth(type));
  absl::string_view spelling = Spelling(type);
  if (!absl::ConsumePrefix(&spelling, "f")) return std::string(spelling);
  return "f" + absl::AsciiStrToUpper(spelling);
}

const Attribute* Pool::Text(Kind kind, absl::string_view text) {
  return Add({.kind = kind, .text = std::string(text)});
}

const Attribute* Pool::Group(absl::string_view text, char bracket, Fields fields) {
  return Add({Kind::kGroup, std::string(text), bracket, std::move(fields)});
}

const Attribute* Pool::List(const std::vector<const Attribute*>& elements) {
  Fields fields;
  for (const Attribute* element : elements) fields.push_back({"", element});
  return Group("", '[', std::move(fields));
}

const Attribute* Pool::Number(Literal scalar) {
  Shape shape = scalar.shape();
  return Add({.kind = Kind::kNumber,
              .text = NameOf(shape.type),
              .shape = shape,
              .value = std::move(scalar)});
}

const Attribute* Pool::Integers(const Dims& values) {
  Shape shape = Shape::Array(kS64, {std::ssize(values)});
  return Add({.kind = Kind::kArray,
              .text = "i64",
              .shape = shape,
              .value = Literal::FromVector(shape, values)});
}

const Attribute* Pool::NamedType(absl::string_view name) {
  Attribute* type = Add({.kind = Kind::kType, .text = std::string(name)});
  if (std::optional<ElementType> element = ElementTypeNamed(name))
    type->shape = Shape::Array(*element);
  if (name == "token") type->shape = Shape::Token();
  return type;
}

const Attribute* Pool::ComplexType(const Attribute& part) {
  if (part.text != "f32" && part.text != "f64") return NamedType("complex<" + part.text + ">");
  ElementType type = part.text == "f32" ? kC64 : kC128;
  return Add({.kind = Kind::kType, .text = NameOf(type), .shape = Shape::Array(type)});
}

const Attribute* Pool::TensorType(Dims dims, const Attribute& element, const Attribute* encoding) {
  if (!element.shape) return &element;
  if (!element.shape->is_array() || element.shape->rank() > 0)
    return NamedType("a tensor of tensors or tokens");
  if (std::ssize(dims) > kMaxRank)
    return NamedType(absl::StrCat("a tensor of a rank above ", kMaxRank));
  Shape shape = Shape::Array(element.shape->type, std::move(dims));
  if (encoding != nullptr && !ApplyBounds(*encoding, shape)) {
    return NamedType("a tensor encoded by " + encoding->text);
  }
  if (!HasValidSizes(shape.dims)) {
    return NamedType(
        absl::StrCat("a tensor of a negative size, or of over ", kMaxElements, " elements"));
  }
  return Add({.kind = Kind::kType, .text = element.text, .shape = std::move(shape)});
}

const Attribute* Pool::TupleType(const Fields& elements) {
  Shape tuple;
  int64_t parts = 0;
  for (const Field& element : elements) {
    if (!element.value->shape) return element.value;
    parts += CountParts(*element.value->shape, 1);
    if (parts > kMaxTupleParts) return NamedType("a tuple that is too large or too deep");
    tuple.elements.push_back(*element.value->shape);
  }
  return Add({.kind = Kind::kType, .text = "tuple", .shape = std::move(tuple)});
}

const Attribute* Pool::FutureType(const Fields& elements) {
  return elements.size() == 1 ? elements[0].value : TupleType(elements);
}

std::optional<Attribute> DecodeDense(const Attribute& type, std::vector<std::byte> bytes) {
  if (!type.shape) return Attribute{.kind = Kind::kOpaque, .text = "an array of " + type.text};
  const Shape& shape = *type.shape;
  if (!shape.is_array() || Contains(shape.dims, Shape::kUnbounded)) return std::nullopt;
  int64_t count = shape.element_count();
  bool is_all_ones = bytes.size() == 1 && bytes[0] == std::byte{0xFF};
  if (shape.type == kPred && !is_all_ones && std::ssize(bytes) == CeilDiv(count, 8)) {
    bytes = UnpackPreds(bytes, count);
  }
  bool is_whole = std::ssize(bytes) == shape.size_bytes();
  if (!is_whole && std::ssize(bytes) != ByteWidth(shape.type)) return std::nullopt;
  Literal value(is_whole ? shape : Shape::Array(shape.type), std::move(bytes));
  value.ClearSpareBits();
  return Attribute{
      .kind = Kind::kDense, .text = type.text, .shape = shape, .value = std::move(value)};
}

}  // namespace xjitc::mlir
