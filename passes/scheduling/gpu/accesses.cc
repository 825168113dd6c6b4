#include "passes/scheduling/gpu/accesses.h"

#include "passes/common/cost_model.h"

namespace xjitc::gpu {
namespace {

constexpr ElementType kWithinF16[] = {kF16,        kF8E4M3FN, kF8E5M2, kF8E4M3FNUZ,
                                      kF8E5M2FNUZ, kF8E4M3,   kF8E3M4};

// Padding, as a convolution has it.
bool IsPadded(const Nest& nest, const Node& node) {
  if (!node.IsOp(kSelect)) return false;
  const Node& padding = nest[node.inputs[2]];
  return padding.kind == Node::Kind::kConstant && padding.number == 0;
}

}  // namespace

std::optional<int> ContiguousAxis(const Nest& nest, const IndexExpr& index) {
  std::optional<int> found;
  for (int axis : nest.List(nest.LoopAxes())) {
    if (std::abs(nest.Stride(index, axis).value_or(0)) != 1) continue;
    // A sliding window steps along two axes alike.
    if (!found || nest.axes[axis].extent >= nest.axes[*found].extent) found = axis;
  }
  return found;
}

std::optional<int> ContiguousAxisOfLoads(const Nest& nest, const std::vector<NodeId>& nodes) {
  std::optional<int> found;
  int64_t largest = 0;
  for (NodeId id : nest.Needed(nodes)) {
    const Node& node = nest[id];
    if (node.kind != Node::Kind::kLoad) continue;
    std::optional<int> axis = ContiguousAxis(nest, node.index);
    int64_t size_bytes = nest.PointCount(node.axes) * ByteWidth(node.type);
    if (axis && size_bytes > largest) std::tie(found, largest) = std::pair(axis, size_bytes);
  }
  return found;
}

int PreferredLanes(const Nest& nest) {
  // Beyond this, a thread is bound by arithmetic and short of registers.
  constexpr int kMaxVectorCost = 1024;
  constexpr int kMaxVectorLoads = 64;
  auto moves_with_all = [&](AxisSet axes) { return (nest.LoopAxes() & ~axes) == 0; };
  int widest = 2;
  int cost = 0;
  int loads = 0;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    cost += NodeCost(nest, node);
    if (node.kind != Node::Kind::kLoad || node.axes == 0) continue;
    ++loads;
    if (moves_with_all(node.axes)) widest = std::max(widest, ByteWidth(node.type));
  }
  for (const Store& store : nest.stores) {
    if (!moves_with_all(nest.AxesOf(store.address))) continue;
    widest = std::max(widest, ByteWidth(nest[store.value].type));
  }
  int lanes = kVectorBytes / widest;
  while (lanes > 1 && (lanes * cost > kMaxVectorCost || lanes * loads > kMaxVectorLoads)) {
    lanes /= 2;
  }
  return lanes;
}

std::optional<ElementType> NarrowTypeOf(const Nest& nest, NodeId id) {
  const Node& node = nest[id];
  if (IsPadded(nest, node)) return NarrowTypeOf(nest, node.inputs[1]);
  if (node.IsOp(kReducePrecision)) {
    const auto& format = node.instruction->as<ReducePrecisionAttrs>();
    return node.type == kF32 && format.mantissa_bits <= kTf32Format.mantissa_bits
               ? std::optional(kF32)
               : std::nullopt;
  }
  if (!node.IsOp(kConvert)) return std::nullopt;
  ElementType type = nest[node.inputs[0]].type;
  if (node.type == kF32 && std::ranges::count(kWithinF16, type) > 0) return kF16;
  bool is_exact = (node.type == kF32 && type == kBF16) || (node.type == kS32 && type == kS8);
  return is_exact ? std::optional(type) : std::nullopt;
}

NodeId Unpadded(const Nest& nest, NodeId id) {
  return IsPadded(nest, nest[id]) ? Unpadded(nest, nest[id].inputs[1]) : id;
}

bool RoundsToTf32(const Node& node) {
  return node.IsOp(kReducePrecision) && node.instruction->as<ReducePrecisionAttrs>() == kTf32Format;
}

}  // namespace xjitc::gpu
