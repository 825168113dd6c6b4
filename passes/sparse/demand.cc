#include "passes/sparse/demand.h"

#include <algorithm>

#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

Points PointsOfGather(const Computation& computation, InstId id) {
  const Instruction& op = computation[id];
  const auto& attrs = op.as<GatherAttrs>();
  const Dims& dims = computation[op.operands[0]].shape.dims;
  ElementType index_type = computation[op.operands[1]].shape.type;
  Dims indexed = Join(attrs.start_index_map, attrs.operand_batching_dims);
  Dims rows = dims;
  for (int64_t d : indexed) rows[d] = 1;
  if (rows != attrs.slice_sizes || attrs.start_index_map.empty() ||
      (index_type != kS32 && index_type != kS64))
    return {};
  Points points = {id, op.shape.element_count() / Product(rows)};
  for (int64_t i = 0; i < std::ssize(indexed); ++i) {
    if (dims[indexed[i]] > 1) points.dimensions[i] = indexed[i];
  }
  return IndexType(points.count) == kS32 ? points : Points();
}

// One coordinate of all the points, as a column.
Tensor Coordinate(Tensor gather, int64_t count, int64_t coordinate) {
  const auto& attrs = gather.attrs<GatherAttrs>();
  Tensor indices = gather.operand(1);
  int64_t vector = attrs.index_vector_dim;
  int64_t batch = coordinate - std::ssize(attrs.start_index_map);
  int64_t place = batch < 0 ? coordinate : 0;
  if (vector < indices.rank()) indices = SliceInDim(indices, vector, place, place + 1);
  if (batch >= 0)
    indices = Iota(gather.builder(), indices.type(), indices.dims(),
                   attrs.start_indices_batching_dims[batch]);
  return Reshape(indices, {count, 1});
}

Tensor TakePoints(Tensor x, const Points& points, Tensor gather) {
  GatherAttrs attrs = {.offset_dims = Complement({points.carrier()}, x.rank()),
                       .collapsed_slice_dims = {points.carrier()},
                       .index_vector_dim = 1,
                       .slice_sizes = x.dims()};
  Tensors columns;
  for (auto [coordinate, d] : points.dimensions) {
    columns.push_back(Coordinate(gather, points.count, coordinate));
    attrs.start_index_map.push_back(d);
    attrs.slice_sizes[d] = 1;
  }
  return x.builder().Op(kGather, {x, Concatenate(columns, 1)}, attrs);
}

}  // namespace

Dims Demand::Narrow(Dims dims) const {
  for (const auto& [d, cut] : cuts) dims[d] = cut.count;
  for (auto [coordinate, d] : points.dimensions) dims[d] = d == points.carrier() ? points.count : 1;
  return dims;
}

Demand Demand::Move(absl::FunctionRef<std::optional<int64_t>(int64_t)> moved) const {
  Demand result = {.points = {points.gather, points.count}};
  for (const auto& [d, cut] : cuts) {
    if (std::optional<int64_t> to = moved(d)) result.cuts[*to] = cut;
  }
  for (auto [coordinate, d] : points.dimensions) {
    if (std::optional<int64_t> to = moved(d)) result.points.dimensions[coordinate] = *to;
  }
  return result;
}

Demand Demand::Meet(const Demand& other) const {
  Demand result = {.points = points == other.points ? points : Points()};
  for (const auto& [d, cut] : cuts) {
    if (other.cuts.contains(d) && other.cuts.at(d) == cut) result.cuts[d] = cut;
  }
  return result;
}

Demand Demand::After(const Demand& done) const {
  Demand rest = {cuts, done.points.empty() ? points : Points()};
  std::erase_if(rest.cuts, [&](const auto& entry) { return done.cuts.contains(entry.first); });
  return rest;
}

Demand OwnDemand(const Computation& computation, InstId id) {
  const Instruction& op = computation[id];
  if (op.opcode == kGather) return {.points = PointsOfGather(computation, id)};
  Demand demand;
  if (op.opcode != kSlice && op.opcode != kDynamicSlice) return demand;
  for (int64_t d = 0; d < op.shape.rank(); ++d) {
    int64_t count = op.shape.dims[d];
    if (count == computation[op.operands[0]].shape.dims[d]) continue;
    if (op.opcode == kDynamicSlice) {
      demand.cuts[d] = {.count = count, .dynamic_start = op.operands[1 + d]};
    } else {
      const SliceDimension& range = op.as<SliceAttrs>().slice[d];
      demand.cuts[d] = {count, range.start, range.stride};
    }
  }
  return demand;
}

Tensor TakePart(Tensor x, const Demand& demand, const Tensors& values) {
  for (const auto& [d, cut] : demand.cuts) {
    x = cut.dynamic_start.valid()
            ? DynamicSliceInDim(x, d, values[cut.dynamic_start.index], cut.count)
            : SliceInDim(x, d, cut.start, cut.start + (cut.count - 1) * cut.stride + 1, cut.stride);
  }
  const Points& points = demand.points;
  return points.empty() ? x : TakePoints(x, points, values[points.gather.index]);
}

Tensor FinishGather(const Instruction& gather, Tensor part, const Points& points) {
  const Dims& window = gather.as<GatherAttrs>().offset_dims;
  Dims order = Join(Complement(window, gather.shape.rank()), window);
  part = Transpose(part, Join({points.carrier()}, Complement({points.carrier()}, part.rank())));
  return Transpose(Reshape(part, Pick(gather.shape.dims, order)), InversePermutation(order));
}

}  // namespace xjitc
