#include "passes/bodies/match_contraction.h"

#include <algorithm>
#include <limits>

namespace xjitc {
namespace {

int64_t LeastStoreStride(const Nest& nest, AxisSet axes) {
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int axis : nest.List(axes)) {
    least = std::min(least, nest.Stride(nest.stores[0].address, axis).value_or(least));
  }
  return least;
}

}  // namespace

std::optional<Contraction> MatchSumOfProducts(const Nest& nest) {
  std::vector<NodeId> sums = nest.NodesOfKind(Node::Kind::kReduced);
  if (sums.size() != 1 || std::ranges::any_of(nest.stores, &Store::inner)) return std::nullopt;
  const Node& reduce = nest[nest[sums[0]].inputs[0]];
  const Node& initial = nest[reduce.inputs[0]];
  const Node& product = nest[reduce.inputs.back()];
  if (reduce.opcode != kAdd || initial.kind != Node::Kind::kConstant || initial.number != 0 ||
      product.kind != Node::Kind::kOp || product.opcode != kMultiply) {
    return std::nullopt;
  }
  Contraction found{.reduced = sums[0], .left = product.inputs[0], .right = product.inputs[1]};
  AxisSet parallel = nest.AxesOfKind(Axis::Kind::kParallel);
  found.rows = parallel & nest[found.left].axes & ~nest[found.right].axes;
  found.columns = parallel & nest[found.right].axes & ~nest[found.left].axes;
  found.batch = parallel & ~found.rows & ~found.columns;
  return found;
}

std::optional<Contraction> MatchContraction(const Nest& nest) {
  std::optional<Contraction> found = MatchSumOfProducts(nest);
  if (!found || found->rows == 0 || found->columns == 0) return std::nullopt;
  if (LeastStoreStride(nest, found->rows) < LeastStoreStride(nest, found->columns)) {
    std::swap(found->left, found->right);
    std::swap(found->rows, found->columns);
  }
  return found;
}

std::optional<Gate> FindGate(const Nest& nest, const Contraction& contraction) {
  std::vector<bool> needs_sum(nest.nodes.size());
  std::optional<Gate> gate;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    auto from_sum = [&](NodeId input) -> bool { return needs_sum[input.index]; };
    bool needs = id == contraction.reduced || std::ranges::any_of(ReadBy(node), from_sum);
    if (needs && !gate && node.kind == Node::Kind::kOp && node.opcode == kSelect &&
        std::ranges::count_if(node.inputs, from_sum) == 1 && !from_sum(node.inputs[0])) {
      gate = {node.inputs[0], from_sum(node.inputs[1])};
      needs = false;
    }
    needs_sum[id.index] = needs;
  }
  auto bypasses = [&](const Store& store) -> bool { return needs_sum[store.value.index]; };
  if (!gate || std::ranges::any_of(nest.stores, bypasses)) return std::nullopt;
  // A condition on measurements is unlikely to shut whole tiles, as one on positions or on the
  // numbers of segments does.
  auto is_measured = [&](NodeId id) {
    const Node& node = nest[id];
    return node.kind == Node::Kind::kLoad && IsFloat(node.type) &&
           (node.axes & contraction.columns);
  };
  AxisSet axes = nest[gate->condition].axes;
  bool is_mask = (axes & contraction.rows) && (axes & contraction.columns) &&
                 std::ranges::none_of(nest.Needed({gate->condition}), is_measured);
  return is_mask ? gate : std::nullopt;
}

}  // namespace xjitc
