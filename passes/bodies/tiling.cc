#include "passes/bodies/tiling.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "passes/bodies/make_nest.h"
#include "passes/bodies/match_contraction.h"
#include "passes/bodies/partial_sums.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/common/fusions.h"

namespace xjitc {
namespace {

using enum Axis::Kind;

int64_t RowsOfAccess(const Nest& nest, Axis::Kind kind, IndexExpr address, int64_t size) {
  int64_t rows = 1;
  for (int axis : nest.List(nest.AxesOfKind(kind))) {
    int64_t extent = nest.axes[axis].extent;
    if (size % extent != 0) break;
    size /= extent;
    address = address - nest.Coordinate(axis) * size;
    if (!address.Range().Within(0, size - 1)) break;
    rows *= extent;
  }
  return rows;
}

// If it is cut along the axes of `kind`.
KernelRows RowsOfKernel(const Nest& nest, Axis::Kind kind, const std::vector<Shape>& results) {
  KernelRows found{.operand_rows = Dims(nest.operand_sizes.size()),
                   .result_rows = Dims(results.size())};
  int64_t points = 1;
  for (int axis : nest.List(nest.AxesOfKind(kind))) {
    found.cuts.prefixes.insert(points *= nest.axes[axis].extent);
  }
  found.cuts.rows = points;
  for (const Store& store : nest.stores) {
    if (kind == kReduced && !store.inner) continue;
    int64_t& rows = found.result_rows[store.result];
    int64_t size = results[store.result].element_count();
    rows = std::gcd(rows, RowsOfAccess(nest, kind, store.address, size));
  }
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    const Node& load = nest[id];
    int64_t& rows = found.operand_rows[load.number];
    rows = std::gcd(rows, RowsOfAccess(nest, kind, load.index, nest.operand_sizes[load.number]));
  }
  return found;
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

int64_t Cuts::RunLength() const {
  if (!Allow(rows)) return 1;
  auto end = prefixes.lower_bound(rows);
  return end == prefixes.begin() ? rows : rows / *std::prev(end);
}

std::vector<Tiles> Cuts::WithHeight(int64_t height) const {
  int64_t length = RunLength();
  Tiles whole{rows / length, length, 0, height, length / height};
  int64_t rest = length % height;
  if (rest == 0) return {whole};
  if (2 * rest <= height) {  // So few would be slow on their own.
    rest += height;
    --whole.per_run;
  }
  return {whole, {whole.runs, length, length - rest, rest, 1}};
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
  // Conditions on the position are cut away, which a tile could not do. A product masks them.
  bool suits = !HasConditions(nest) || (MatchContraction(nest) && CanSumInParts(nest));
  return suits ? std::optional(std::move(nest)) : std::nullopt;
}

LinkRows RowsOfLink(const Nest& nest, const std::vector<Shape>& results) {
  LinkRows rows{RowsOfKernel(nest, kParallel, results)};
  if (!CanSumInParts(nest)) return rows;
  rows.summed = RowsOfKernel(AddToParts(nest, static_cast<int>(results.size())), kReduced, results);
  Nest late = TotalOfParts(nest, 1);
  for (NodeId id : late.NodesOfKind(Node::Kind::kLoad))
    rows.summed->late_operands.insert(late[id].number);
  return rows;
}

ChainCuts CutLinks(const std::vector<const LinkRows*>& links,
                   const std::vector<Handover>& handovers) {
  ChainCuts found{.sums = std::vector<bool>(links.size())};
  auto sum_if = [&](int64_t link, bool is_uncut) {
    if (is_uncut && links[link]->summed) found.sums[link] = true;
  };
  sum_if(0, links.size() == 1);
  for (auto [writer, result, reader, operand] : handovers) {
    sum_if(writer, links[writer]->parallel.result_rows[result] == 1);
    sum_if(reader, links[reader]->parallel.operand_rows[operand] == 1);
  }
  auto rows_of = [&](int64_t link) -> const KernelRows& {
    return found.sums[link] ? *links[link]->summed : links[link]->parallel;
  };
  for (int64_t link = 0; link < std::ssize(links); ++link) found.cuts.Restrict(rows_of(link).cuts);
  for (auto [writer, result, reader, operand] : handovers) {
    int64_t written = rows_of(writer).result_rows[result];
    int64_t read = rows_of(reader).operand_rows[operand];
    bool is_in_time = written == 0 ? read == 0 : !rows_of(reader).late_operands.contains(operand);
    found.cuts.Restrict(is_in_time ? std::gcd(written, read) : 1);
  }
  return found;
}

ChainCuts CutsOfChain(const ChainBody& chain) {
  std::vector<LinkRows> rows;
  std::vector<Handover> handovers;
  std::map<int64_t, std::pair<int64_t, int64_t>> sources;  // By array: its link and result.
  for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
    const ChainBody::Link& link = chain.links[i];
    for (int64_t operand = 0; operand < std::ssize(link.operands); ++operand) {
      if (auto source = sources.find(link.operands[operand]); source != sources.end())
        handovers.push_back({source->second.first, source->second.second, i, operand});
    }
    std::vector<Shape> results;
    for (int64_t array : link.results) {
      sources[array] = {i, std::ssize(results)};
      results.push_back(chain.arrays[array].shape);
    }
    rows.push_back(RowsOfLink(ChainedNest(link.nest), results));
  }
  std::vector<const LinkRows*> links;
  for (const LinkRows& link : rows) links.push_back(&link);
  ChainCuts found = CutLinks(links, handovers);
  // An inner array exists only as a tile.
  for (auto [array, source] : sources) {
    auto [link, result] = source;
    if (found.sums[link] && rows[link].summed->result_rows[result] == 0 &&
        chain.arrays[array].kind == ChainBody::Array::Kind::kInner) {
      found.cuts.Restrict(1);
    }
  }
  return found;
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
