#include "passes/scheduling/cpu/gates.h"

#include <algorithm>

namespace xjitc {
namespace {

// The first gate of `sources` whose condition varies along both `rows` and `columns`, and needs no
// load that `is_unfit`.
std::optional<Gate> FindGate(const Nest& nest, const std::vector<NodeId>& sources, AxisSet rows,
                             AxisSet columns, absl::FunctionRef<bool(const Node&)> is_unfit) {
  auto is_mask = [&](NodeId condition) {
    return (nest[condition].axes & rows) && (nest[condition].axes & columns) &&
           std::ranges::none_of(nest.Needed({condition}), [&](NodeId id) {
             return nest[id].kind == Node::Kind::kLoad && is_unfit(nest[id]);
           });
  };
  std::vector<bool> is_reached(nest.nodes.size());
  auto reached = [&](NodeId id) -> bool { return id.valid() && is_reached[id.index]; };
  std::optional<Gate> gate;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    if (!gate && node.IsOp(kSelect) && std::ranges::count_if(node.inputs, reached) == 1 &&
        !reached(node.inputs[0]) && is_mask(node.inputs[0])) {
      gate = {node.inputs[0], reached(node.inputs[1])};
    } else {
      is_reached[id.index] =
          std::ranges::count(sources, id) > 0 || std::ranges::any_of(ReadBy(node), reached);
    }
  }
  auto bypasses = [&](const Store& store) {
    return std::ranges::any_of(Join({store.value, store.guard}, VariablesOf(store.address)),
                               reached);
  };
  return std::ranges::any_of(nest.stores, bypasses) ? std::nullopt : gate;
}

}  // namespace

std::optional<Gate> GateOfSums(const Nest& nest, const Contraction& contraction) {
  // A condition on measurements is unlikely to shut whole tiles, as one on positions or on the
  // numbers of segments does.
  auto is_measured = [&](const Node& load) {
    return IsFloat(load.type) && (load.axes & contraction.columns);
  };
  return FindGate(nest, {contraction.reduced}, contraction.rows, contraction.columns, is_measured);
}

std::optional<Gate> GateOfTiles(const Nest& nest, const LoopSchedule& schedule,
                                const CpuTarget& target) {
  auto is_large = [&](NodeId id) {
    return nest.operand_sizes[nest[id].number] * ByteWidth(nest[id].type) > target.l2_bytes;
  };
  if (nest.AxesOfKind(Axis::Kind::kReduced) != 0 ||
      std::ranges::none_of(schedule.transposed, is_large)) {
    return std::nullopt;
  }
  return FindGate(nest, schedule.transposed, AxisBit(schedule.tile_axis),
                  AxisBit(schedule.vector_axis), [](const Node& load) { return load.axes != 0; });
}

}  // namespace xjitc
