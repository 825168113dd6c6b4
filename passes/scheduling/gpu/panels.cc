#include "passes/scheduling/gpu/panels.h"

#include <algorithm>

#include "passes/scheduling/gpu/accesses.h"

namespace xjitc::gpu {
namespace {

// Whether each vector of the panel is 16 aligned bytes of the load, all wanted or all padding.
bool CanCopy(const Panel& panel, const Nest& nest, const Node& load) {
  const Sweep& fastest = panel.fetches_along ? panel.along : panel.across;
  if (load.kind != Node::Kind::kLoad || load.type != panel.type ||

      panel.lanes * ByteWidth(panel.type) != kVectorBytes ||
      panel.fetches_along != panel.lies_along) {
    return false;
  }
  int axis = fastest.axes.back();
  const Node& factor = nest[panel.node];
  bool is_guarded_alike = load.inputs.empty() ? !factor.IsOp(kSelect)
                                              : factor.inputs[0] == load.inputs[0] &&
                                                    !nest[factor.inputs[1]].IsOp(kSelect) &&
                                                    !(nest[load.inputs[0]].axes & AxisBit(axis));
  IndexExpr first = load.index - nest.Coordinate(axis);
  return is_guarded_alike && first % panel.lanes == 0 && !(nest.AxesOf(first) & AxisBit(axis));
}

}  // namespace

std::optional<ElementType> TensorTypeOf(const Nest& nest, NodeId left, NodeId right,
                                        const Site& site) {
  std::optional<ElementType> type = NarrowTypeOf(nest, left);
  bool is_taken =
      type == NarrowTypeOf(nest, right) && (type == kF16 || site.gpu.multiplies_bf16_and_s8);
  return is_taken ? type : std::nullopt;
}

bool SuitsWarpGroups(const Panel& panel) {
  return ByteWidth(panel.type) == 2 || (panel.fetches_along && !panel.awaits_rounding());
}

void PlanPanel(Panel& panel, const Nest& nest, bool is_for_tensor_cores) {
  std::optional<int> axis = ContiguousAxisOfLoads(nest, {panel.node});
  panel.fetches_along = !panel.across.ends_with(axis);
  int limit =
      std::min(kVectorBytes / ByteWidth(panel.type), panel.width * panel.depth / kBlockThreads);
  const Sweep& fastest = panel.fetches_along ? panel.along : panel.across;
  panel.lanes = fastest.ends_with(axis) ? fastest.FitLanes(limit) : 1;
  if (!is_for_tensor_cores) return;
  // `ldmatrix` can transpose pairs of bytes only, and words are read one by one.
  panel.lies_along = panel.fetches_along || panel.type == kS8;
  panel.is_swizzled = true;
  const Node& widened = nest[Unpadded(nest, panel.node)];
  if ((panel.type != kF32 || RoundsToTf32(widened)) &&
      CanCopy(panel, nest, nest[widened.inputs[0]]))
    panel.copied_load = widened.inputs[0];
}

}  // namespace xjitc::gpu
