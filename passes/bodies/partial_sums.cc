#include "passes/bodies/partial_sums.h"

#include <algorithm>

#include "ir/target/target.h"
#include "passes/bodies/nest_builder.h"

namespace xjitc {
namespace {

using Kind = Node::Kind;

Index Coordinates(const Nest& nest) {
  Index point;
  for (int axis = 0; axis < nest.axis_count(); ++axis) point.push_back(nest.Coordinate(axis));
  return point;
}

IndexExpr PlaceInPart(const Nest& nest) {
  IndexExpr place;
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kParallel)))
    place = place * nest.axes[axis].extent + nest.Coordinate(axis);
  return place;
}

Dims OperandSizes(const Nest& nest, int64_t part_count) {
  Dims sizes = nest.operand_sizes;
  for (const Shape& part : ShapesOfParts(nest)) sizes.push_back(part_count * part.element_count());
  return sizes;
}

}  // namespace

bool CanSumInParts(const Nest& nest) {
  std::vector<NodeId> totals = nest.NodesOfKind(Kind::kReduced);
  auto is_plain_sum = [&](NodeId total) {
    const Node& reduce = nest[nest[total].inputs[0]];
    const Node& initial = nest[reduce.inputs[0]];
    return reduce.combiner == nullptr && reduce.opcode == kAdd && initial.kind == Kind::kConstant &&
           initial.number == 0 && ByteWidth(nest[total].type) >= ByteWidth(kF32);
  };
  return !totals.empty() && nest.limits.empty() && nest.AxesOfKind(Axis::Kind::kReduced) != 0 &&
         std::ranges::all_of(totals, is_plain_sum);
}

std::vector<Shape> ShapesOfParts(const Nest& nest) {
  int64_t points = nest.PointCount(nest.AxesOfKind(Axis::Kind::kParallel));
  std::vector<Shape> parts;
  for (NodeId total : nest.NodesOfKind(Kind::kReduced)) {
    ElementType type = nest[total].type;
    parts.push_back(Shape::Array(type, {RoundUp(points, kCacheLineBytes / ByteWidth(type))}));
  }
  return parts;
}

Nest AddToParts(const Nest& nest, int result_count, std::optional<Gate> gate) {
  NestBuilder builder(nest.axes, OperandSizes(nest, 1));
  NestCopier copier(nest, builder, Coordinates(nest));
  for (const Store& store : nest.stores) {
    if (store.inner) builder.AddStore(copier.Copy(store));
  }
  IndexExpr place = PlaceInPart(nest);
  int64_t operand = std::ssize(nest.operand_sizes);
  for (NodeId total : nest.NodesOfKind(Kind::kReduced)) {
    ElementType type = nest[total].type;
    NodeId sum = copier.Copy(total);
    if (gate) {
      NodeId zero = builder.Add({.type = type});
      sum = builder.Select(copier.Copy(gate->condition), gate->passes ? sum : zero,
                           gate->passes ? zero : sum);
    }
    NodeId so_far = builder.Load(operand++, type, place, builder.Boolean(true));
    builder.AddStore({result_count++, place, builder.Op(kAdd, {so_far, sum})});
  }
  return builder.Finish();
}

Nest TotalOfParts(const Nest& nest, int64_t count) {
  const int parallel = std::popcount(nest.AxesOfKind(Axis::Kind::kParallel));
  std::vector<Axis> axes(nest.axes.begin(), nest.axes.begin() + parallel);
  axes.push_back({count, Axis::Kind::kReduced});
  NestBuilder builder(axes, OperandSizes(nest, count));
  Index point = Coordinates(nest);
  std::fill(point.begin() + parallel, point.end(), IndexExpr());
  NestCopier copier(nest, builder, point);
  int64_t operand = std::ssize(nest.operand_sizes);
  for (NodeId total : nest.NodesOfKind(Kind::kReduced)) {
    ElementType type = nest[total].type;
    int64_t part_size = builder.nest().operand_sizes[operand] / count;
    IndexExpr address = IndexExpr::Variable(parallel, count) * part_size + PlaceInPart(nest);
    Node reduce = nest[nest[total].inputs[0]];
    reduce.instruction = nullptr;
    reduce.inputs = {builder.Add({.type = type}),
                     builder.Load(operand++, type, address, builder.Boolean(true))};
    copier.Replace(nest[total].inputs[0], builder.Add(std::move(reduce)));
  }
  for (const Store& store : nest.stores) {
    if (!store.inner) builder.AddStore(copier.Copy(store));
  }
  return builder.Finish();
}

}  // namespace xjitc
