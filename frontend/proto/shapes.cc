// Converts shapes. Tiles, memory spaces and the other parts of a layout that change no value are
// dropped.

#include "frontend/canonical.h"
#include "frontend/proto/values.h"
#include "ir/hlo/layout.h"
#include "ir/support/limits.h"

namespace xjitc {
namespace {

// By `ElementType`.
constexpr int kProtoTypes[] = {
#define XJITC_TYPE(name, spelling, kind, bits, proto) proto,
#include "ir/hlo/element_types.def"
#undef XJITC_TYPE
};

}  // namespace

absl::StatusOr<Shape> Read(const proto::Shape& proto) {
  if (proto.element_type() == proto::BUFFER && proto.tuple_shapes_size() == 1) {
    return Read(proto.tuple_shapes(0));  // As in text, it stands for its array.
  }
  const int* found = std::ranges::find(kProtoTypes, proto.element_type());
  if (found == std::end(kProtoTypes)) {
    return Fact("a shape has the unknown element type %d", static_cast<int>(proto.element_type()));
  }
  auto type = static_cast<ElementType>(found - kProtoTypes);
  if (type == kTuple) {
    ASSIGN_OR_RETURN(std::vector<Shape> elements, Read(proto.tuple_shapes()));
    return Shape::Tuple(std::move(elements));
  }
  Shape shape = Shape::Array(type, ToDims(proto.dimensions()));
  if (shape.rank() > kMaxRank) return Fact("a shape is over the limit of %d dimensions", kMaxRank);
  for (int i = 0; i < shape.rank(); ++i) {
    bool is_marked = i < proto.is_dynamic_dimension_size() && proto.is_dynamic_dimension(i);
    if (is_marked || shape.dims[i] == Shape::kUnbounded) shape.dynamic_mask |= uint64_t{1} << i;
  }
  shape.layout = ToDims(proto.layout().minor_to_major());
  RETURN_IF_ERROR(CanonicalizeArrayShape(shape));
  return shape;
}

absl::StatusOr<std::vector<Shape>> Read(
    const google::protobuf::RepeatedPtrField<proto::Shape>& list) {
  std::vector<Shape> shapes;
  for (const proto::Shape& proto : list) {
    ASSIGN_OR_RETURN(shapes.emplace_back(), Read(proto));
  }
  return shapes;
}

void Write(const Shape& shape, proto::Shape* proto) {
  proto->set_element_type(proto::PrimitiveType(kProtoTypes[static_cast<int>(shape.type)]));
  for (const Shape& element : shape.elements) Write(element, proto->add_tuple_shapes());
  if (!shape.is_array()) return;
  Write(shape.dims, proto->mutable_dimensions());
  for (int64_t i = 0; i < shape.rank(); ++i) proto->add_is_dynamic_dimension(shape.is_dynamic(i));
  Write(MinorToMajor(shape), proto->mutable_layout()->mutable_minor_to_major());
}

}  // namespace xjitc
