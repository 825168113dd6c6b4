#include "passes/bodies/nest_limits.h"

#include <algorithm>
#include <bit>

namespace xjitc {
namespace {

using Limits = std::vector<IndexExpr>;
using Kind = Node::Kind;

Limits Common(Limits a, const Limits& b) {
  std::erase_if(a, [&](const IndexExpr& limit) { return std::ranges::count(b, limit) == 0; });
  return a;
}

// position < size, where the size is the same at every point.
bool IsMask(const Nest& nest, const Node& node) {
  return node.IsOp(kCompare) && node.instruction->as<CompareAttrs>().direction == Direction::kLt &&
         nest[node.inputs[0]].kind == Kind::kIndex && nest[node.inputs[0]].type == kS32 &&
         nest[node.inputs[0]].index.Range().Within(0, INT32_MAX) && nest[node.inputs[1]].axes == 0;
}

std::optional<double> ConstantValue(const Node& node) {
  if (node.kind != Kind::kConstant) return std::nullopt;
  Literal value(Shape::Array(node.type));
  value.SetBits(0, node.number);
  return value.GetDouble(0);
}

class LimitFinder {
 public:
  explicit LimitFinder(NestBuilder& builder) : builder_(builder), nest_(builder.nest()) {}

  // Past these, the point adds the initial values.
  Limits OfReduce(NodeId id) {
    const Node reduce = nest_[id];
    size_t count = reduce.inputs.size() / 2;
    const Node term = nest_[reduce.inputs.back()];
    if (reduce.opcode == kAdd && term.IsOp(kMultiply) &&
        ConstantValue(nest_[reduce.inputs[0]]) == 0) {
      Limits left = FilledWith(term.inputs[0], reduce.inputs[0]);
      return Common(left, FilledWith(term.inputs[1], reduce.inputs[0]));
    }
    Limits limits = FilledWith(reduce.inputs[count], reduce.inputs[0]);
    for (size_t i = 1; i < count; ++i) {
      limits = Common(limits, FilledWith(reduce.inputs[count + i], reduce.inputs[i]));
    }
    return limits;
  }

  // Past these, `condition` is false.
  Limits OfCondition(NodeId condition) {
    const Node node = nest_[condition];
    if (IsMask(nest_, node))
      return {LimitBelow(builder_, IndexExpr(nest_[node.inputs[0]].index), node.inputs[1])};
    if (node.kind == Kind::kFits) {
      return Selected(node.inputs[0],
                      [&](NodeId start) { return ConstantValue(nest_[start]).value_or(0) < 0; });
    }
    if (!node.IsOp(kAnd)) return {};
    Limits first = OfCondition(node.inputs[0]);
    return Join(first, OfCondition(node.inputs[1]));
  }

 private:
  Limits FilledWith(NodeId value, NodeId filler) {
    bool is_widened = nest_[value].IsOp(kConvert) && IsNarrow(nest_[nest_[value].inputs[0]].type);
    if (!is_widened) return Selected(value, [&](NodeId other) { return other == filler; });
    return Selected(nest_[value].inputs[0], [&](NodeId other) {
      return ConstantValue(nest_[other]) &&
             ConstantValue(nest_[other]) == ConstantValue(nest_[filler]);
    });
  }

  // Past these, `value` is a filler.
  Limits Selected(NodeId value, absl::FunctionRef<bool(NodeId)> is_filler) {
    Limits limits;
    for (; nest_[value].IsOp(kSelect) && is_filler(nest_[value].inputs[2]);
         value = nest_[value].inputs[1]) {
      limits = Join(std::move(limits), OfCondition(nest_[value].inputs[0]));
    }
    return limits;
  }

  NestBuilder& builder_;
  const Nest& nest_;
};

}  // namespace

IndexExpr LimitBelow(NestBuilder& builder, const IndexExpr& position, NodeId size) {
  return builder.Clamp(size, position.Range().max + 1) - 1 - position;
}

void FindLimits(NestBuilder& builder, const std::vector<Limits>& needed) {
  Nest& nest = builder.nest();
  LimitFinder finder(builder);
  std::optional<Limits> idle;  // Of all the reductions.
  for (NodeId id{0}; id.index < std::ssize(nest.nodes); ++id.index) {
    if (nest[id].kind != Kind::kReduce) continue;
    Limits own = finder.OfReduce(id);
    idle = idle ? Common(*idle, own) : own;
  }
  // Along any other axis, a reduction of nothing must still store its initial value.
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  if (idle)
    std::erase_if(*idle, [&](const IndexExpr& limit) { return nest.AxesOf(limit) & ~reduced; });
  std::optional<Limits> all;
  for (size_t i = 0; i < nest.stores.size(); ++i) {
    const Store& store = nest.stores[i];
    Limits own = Join(needed[i], store.inner ? Limits() : idle.value_or(Limits()));
    if (store.guard.valid()) own = Join(std::move(own), finder.OfCondition(store.guard));
    all = all ? Common(*all, own) : own;
  }
  for (const IndexExpr& limit : all.value_or(Limits())) {
    if (limit.Range().min < 0 && std::ranges::count(nest.limits, limit) == 0)
      nest.limits.push_back(limit);
  }
}

Nest WithoutMasks(const Nest& nest) {
  AxisSet limited = nest.LimitedAxes() & nest.AxesOfKind(Axis::Kind::kReduced);
  if (limited == 0) return nest;
  NestBuilder builder(nest.axes, nest.operand_sizes);
  Index point;
  for (int axis = 0; axis < nest.axis_count(); ++axis) point.push_back(nest.Coordinate(axis));
  NestCopier copier(nest, builder, point);
  copier.CopyLimits();
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    if (!IsMask(nest, node) || !std::has_single_bit(node.axes) || !(node.axes & limited)) continue;
    const IndexExpr& position = nest[node.inputs[0]].index;
    if (position != nest.Coordinate(std::countr_zero(node.axes))) continue;
    IndexExpr limit = LimitBelow(builder, position, copier.Copy(node.inputs[1]));
    if (std::ranges::count(builder.nest().limits, limit) > 0)
      copier.Replace(id, builder.Boolean(true));
  }
  for (const Store& store : nest.stores) builder.AddStore(copier.Copy(store));
  return builder.Finish();
}

}  // namespace xjitc
