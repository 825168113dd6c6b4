// Converts literals. A proto holds the elements in the order of its layout, and the IR in row-major
// order.

#include <cstring>

#include "absl/strings/str_cat.h"
#include "frontend/canonical.h"
#include "frontend/proto/values.h"
#include "ir/hlo/layout.h"

namespace xjitc {
namespace {

using Bytes = std::span<const std::byte>;

// Calls `visit(getter, mutator)` for the field of numbers that holds elements of `type`. Returns
// false for a type that is held as bytes.
bool VisitNumbers(ElementType type, auto&& visit) {
  switch (type) {
#define XJITC_NUMBERS(type, field)                                                  \
  case type:                                                                        \
    visit([](const proto::Literal& proto) -> auto& { return proto.field(); },       \
          [](proto::Literal& proto) -> auto& { return *proto.mutable_##field(); }); \
    return true;
    XJITC_NUMBERS(kPred, preds)
    XJITC_NUMBERS(kS32, s32s)
    XJITC_NUMBERS(kS64, s64s)
    XJITC_NUMBERS(kU32, u32s)
    XJITC_NUMBERS(kU64, u64s)
    XJITC_NUMBERS(kF32, f32s)
    XJITC_NUMBERS(kF64, f64s)
    XJITC_NUMBERS(kC64, c64s)
    XJITC_NUMBERS(kC128, c128s)
#undef XJITC_NUMBERS
    default:
      return false;
  }
}

const google::protobuf::FieldDescriptor* BytesField(ElementType type) {
  return proto::Literal::descriptor()->FindFieldByName(absl::StrCat(Spelling(type), "s"));
}

Bytes GetElements(const proto::Literal& proto, ElementType type) {
  Bytes bytes;
  auto get = [&](auto list, auto) {
    bytes = std::as_bytes(std::span(list(proto).data(), list(proto).size()));
  };
  if (VisitNumbers(type, get)) return bytes;
  return std::as_bytes(std::span(
      proto::Literal::GetReflection()->GetStringReference(proto, BytesField(type), nullptr)));
}

void SetElements(proto::Literal& proto, ElementType type, Bytes bytes) {
  if (bytes.empty()) return;
  auto set = [&](auto, auto list) {
    int count = static_cast<int>(bytes.size() / ByteWidth(RealType(type)));
    list(proto).Reserve(count);
    std::memcpy(list(proto).AddNAlreadyReserved(count), bytes.data(), bytes.size());
  };
  if (VisitNumbers(type, set)) return;
  proto::Literal::GetReflection()->SetString(
      &proto, BytesField(type), {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

absl::StatusOr<Literal> ReadTuple(const proto::Literal& proto) {
  std::vector<Literal> elements;
  for (const proto::Literal& element : proto.tuple_literals()) {
    ASSIGN_OR_RETURN(elements.emplace_back(), Read(element));
  }
  return Literal::Tuple(std::move(elements));
}

}  // namespace

absl::StatusOr<Literal> Read(const proto::Literal& proto) {
  ASSIGN_OR_RETURN(Shape shape, Read(proto.shape()));
  if (shape.is_tuple()) return ReadTuple(proto);
  RETURN_IF_ERROR(CheckLiteralShape(shape));
  if (!proto.dynamic_sizes().empty() && ToDims(proto.dynamic_sizes()) != shape.dims) {
    return Fact("a literal of %s does not fill its bounds", shape.ToString());
  }
  int width = ByteWidth(shape.type);
  Bytes stored = GetElements(proto, shape.type);
  if (std::ssize(stored) != shape.size_bytes()) {
    return Fact("a literal of %s holds %d elements", shape.ToString(), stored.size() / width);
  }
  Dims order = MemoryOrder(shape);
  Literal literal =
      Literal(Shape::Array(shape.type, Pick(shape.dims, order)), {stored.begin(), stored.end()})
          .Transposed(InversePermutation(order));
  literal.ClearSpareBits();
  return literal.Reinterpret(std::move(shape));
}

void Write(const Literal& literal, const Shape& shape, proto::Literal* proto) {
  Write(shape, proto->mutable_shape());
  for (size_t i = 0; i < shape.elements.size(); ++i) {
    Write(literal.elements()[i], shape.elements[i], proto->add_tuple_literals());
  }
  if (!shape.is_array()) return;
  SetElements(*proto, shape.type, literal.Transposed(MemoryOrder(shape)).bytes());
}

}  // namespace xjitc
