#include "passes/bodies/tiling.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/bodies/make_nest.h"
#include "passes/bodies/match_contraction.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/common/fusions.h"

namespace xjitc {
namespace {

int64_t RowsOfAccess(const Nest& nest, IndexExpr address, int64_t size) {
  int64_t rows = 1;
  for (int axis = 0; axis < nest.axis_count(); ++axis) {
    auto [extent, kind] = nest.axes[axis];
    if (kind != Axis::Kind::kParallel || size % extent != 0) break;
    size /= extent;
    address = address - nest.Coordinate(axis) * size;
    if (!address.Range().Within(0, size - 1)) break;
    rows *= extent;
  }
  return rows;
}

}  // namespace

void Cuts::Restrict(int64_t other_rows) { rows = std::gcd(rows, other_rows); }

void Cuts::Restrict(const Cuts& other) {
  Restrict(other.rows);
  prefixes.insert(other.prefixes.begin(), other.prefixes.end());
}

bool Cuts::Allow(int64_t tiles) const {
  return rows % tiles == 0 && std::ranges::all_of(prefixes, [&](int64_t prefix) {
           return prefix % tiles == 0 || tiles % prefix == 0;
         });
}

Nest ChainedNest(Nest nest) {
  nest = Normalize(std::move(nest));
  std::optional<Contraction> product = MatchContraction(nest);
  if (!product) return nest;
  std::vector<Axis> axes;
  Index point(nest.axes.size());
  for (AxisSet set : {product->batch, nest.LoopAxes() & ~product->batch}) {
    for (int axis : nest.List(set)) {
      point[axis] = IndexExpr::Variable(static_cast<int32_t>(axes.size()), nest.axes[axis].extent);
      axes.push_back(nest.axes[axis]);
    }
  }
  return Reindex(nest, std::move(axes), {point});
}

std::optional<Nest> NestOfLink(const Module& module, const Computation& kernel) {
  if (KindOfKernel(kernel) != KernelKind::kNest ||
      std::ranges::any_of(InPlaceOperands(kernel), &std::optional<int>::has_value)) {
    return std::nullopt;
  }
  Nest nest = ChainedNest(MakeNest(module, kernel));
  // Conditions on the position are cut away, which a tile could not do.
  return HasConditions(nest) ? std::nullopt : std::optional(std::move(nest));
}

KernelRows RowsOfKernel(const Nest& nest, const std::vector<Shape>& results) {
  KernelRows found{.operand_rows = Dims(nest.operand_sizes.size())};
  int64_t points = 1;
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kParallel))) {
    found.cuts.prefixes.insert(points *= nest.axes[axis].extent);
  }
  found.cuts.rows = points;
  for (const Store& store : nest.stores) {
    int64_t size = results[store.result].element_count();
    found.result_rows = std::gcd(found.result_rows, RowsOfAccess(nest, store.address, size));
  }
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    const Node& load = nest[id];
    int64_t& rows = found.operand_rows[load.number];
    rows = std::gcd(rows, RowsOfAccess(nest, load.index, nest.operand_sizes[load.number]));
  }
  return found;
}

Cuts CutsOfChain(const ChainBody& chain) {
  Cuts cuts;
  std::map<int64_t, int64_t> written_rows;  // By array.
  for (const ChainBody::Link& link : chain.links) {
    std::vector<Shape> results;
    for (int64_t array : link.results) results.push_back(chain.arrays[array].shape);
    KernelRows rows = RowsOfKernel(ChainedNest(link.nest), results);
    cuts.Restrict(rows.cuts);
    for (size_t i = 0; i < link.operands.size(); ++i) {
      auto written = written_rows.find(link.operands[i]);
      if (written == written_rows.end()) continue;
      cuts.Restrict(std::gcd(written->second, rows.operand_rows[i]));
    }
    for (int64_t array : link.results) written_rows[array] = rows.result_rows;
  }
  return cuts;
}

ChainArray ArrayOf(const Computation& chain, InstId id) {
  while (chain[id].opcode == kReshape) id = chain[id].operands[0];
  if (chain[id].opcode != kGetTupleElement) return {id, 0};
  return {chain[id].operands[0], chain[id].as<TupleIndexAttrs>().index};
}

InstId SourceOf(const Computation& computation, InstId id) {
  while (computation[id].opcode == kReshape || computation[id].opcode == kGetTupleElement) {
    id = computation[id].operands[0];
  }
  return id;
}

}  // namespace xjitc
