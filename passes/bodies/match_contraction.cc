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

}  // namespace xjitc
