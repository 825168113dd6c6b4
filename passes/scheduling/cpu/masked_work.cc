#include "passes/scheduling/cpu/masked_work.h"

#include <algorithm>

namespace xjitc {
namespace {

// A shorter row has few whole vectors under its mask.
constexpr int64_t kMinRowToSearch = 128;

// A mask may also come as a bias, which the sums cannot do without. So may a residual.
bool AddsBias(const TiledProduct& product) {
  const Nest& nest = product.nest;
  const Contraction& contraction = product.contraction;
  auto is_bias = [&](NodeId id) {
    return (nest[id].axes & contraction.rows) && (nest[id].axes & contraction.columns) &&
           std::ranges::count(nest.Needed({id}), contraction.reduced) == 0;
  };
  auto adds_bias = [&](NodeId id) {
    const Node& node = nest[id];
    return (node.IsOp(kAdd) || node.kind == Node::Kind::kMulAdd) && IsFloat(node.type) &&
           std::ranges::count_if(node.inputs, is_bias) == 1;
  };
  return nest.PointCount(contraction.columns) >= kMinRowToSearch &&
         std::ranges::any_of(nest.order, adds_bias);
}

void TrimZeros(TiledProduct& product) {
  const Nest& nest = product.nest;
  const Node& left = nest[product.contraction.left];
  int last = nest.axis_count() - 1;
  product.trims_zeros =
      !product.tiling.packs_left && product.tiling.panel_axes == 0 && IsFloat(left.type) &&
      nest.AxesOfKind(Axis::Kind::kReduced) == AxisBit(last) && nest.Stride(left.index, last) == 1;
  if (!product.trims_zeros) return;
  product.packs_in_passing = false;
  product.unroll = 1;
}

void SkipUnderflows(Loops& loops) {
  Nest& nest = loops.nest;
  int axis = loops.order.vector_axis;
  if (axis < 0 || nest.axes[axis].extent < kMinRowToSearch) return;
  for (NodeId id : nest.order) {
    if (nest[id].IsOp(kExp) && (nest[id].axes & AxisBit(axis)))
      nest.lazy_exponentials.push_back(id);
  }
}

}  // namespace

void SkipMaskedWork(std::vector<ChainSchedule::Link>& links) {
  bool is_masked = false;
  bool is_biased = false;
  for (ChainSchedule::Link& link : links) {
    if (auto* product = std::get_if<TiledProduct>(&link.nest)) {
      if (is_masked) TrimZeros(*product);
      is_masked |= product->gate.has_value();
      is_biased = AddsBias(*product);
    } else if (auto* pieces = std::get_if<std::vector<Loops>>(&link.nest);
               pieces && (is_masked || is_biased)) {
      for (Loops& loops : *pieces) {
        SkipUnderflows(loops);
        is_masked |= !loops.nest.lazy_exponentials.empty();
      }
    }
  }
}

}  // namespace xjitc
