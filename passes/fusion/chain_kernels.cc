#include "passes/fusion/chain_kernels.h"

#include <algorithm>
#include <map>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/bodies/tiling.h"
#include "passes/common/fusions.h"
#include "passes/fusion/group_graph.h"
#include "passes/scheduling/cpu/plan_nest.h"

namespace xjitc {
namespace {

constexpr size_t kMaxChainLength = 12;
// Smaller arrays stay in cache anyway.
constexpr int64_t kMinChainedBytes = 64 << 10;
constexpr int64_t kMinTiles = 8;
// With as many, threads finish together, and a large machine has work for more of them.
constexpr int64_t kEnoughTiles = 48;
// A contraction reads its right operand again for each tile, which takes this many rows to repay.
// A batch of them, as in attention, gains more from its chain, and a small operand stays cached.
constexpr int64_t kMinContractionRows = 128;
constexpr int64_t kMinBatchedRows = 64;
constexpr int64_t kMinRowsOfSmallProduct = 48;
// A tile's rows seldom come near the bound of a ranged size. Those that do are no slower for the
// chain, and the others stay in the cache.
constexpr int64_t kBoundOverUsualSize = 4;
// Arrays so large, such as the scores of a long attention, would go through memory. A tile that is
// several times too large for a core's cache at least stays in the shared one.
constexpr int64_t kMinBytesToSpill = 48 << 20;
constexpr int64_t kMaxSpill = 16;
// On a GPU a block takes a tile, which should fill half its shared memory.
constexpr int64_t kMaxGpuTileBytes = 128 << 10;

// What some kernels ask of the tiles of their chain.
struct Demands {
  Cuts cuts;
  int64_t most_tiles = 1;  // With more, one of them would run slower.
  int64_t cut_bytes = 0;   // The most that one of them reads and writes of arrays that are cut.
  bool contracts = false;

  void Add(const Demands& other) {
    cuts.Restrict(other.cuts);
    most_tiles = std::min(most_tiles, other.most_tiles);
    cut_bytes = std::max(cut_bytes, other.cut_bytes);
    contracts |= other.contracts;
  }
};

struct Link {
  Demands demands;
  KernelRows rows;
};

int64_t PointsBefore(const Nest& nest, int axis) { return nest.PointCount(AxisBit(axis) - 1); }

int64_t MostTiles(const Nest& nest, const CpuTarget& target, int64_t cut_bytes) {
  NestPlan plan = PlanNest(nest, target, false);
  const Nest& piece = plan.pieces[0];
  if (plan.winograd || plan.panels) return 1;
  if (plan.contraction) {
    const Contraction& product = *plan.contraction;
    int first = std::countr_zero(product.rows | product.columns);
    AxisSet leading_rows = product.rows & (AxisBit(std::countr_zero(product.columns)) - 1);
    int64_t packed_bytes =
        piece.PointCount(piece[product.right].axes) * ByteWidth(piece[product.right].type);
    int64_t least_rows = product.batch != 0                    ? kMinBatchedRows
                         : packed_bytes <= target.l2_bytes / 4 ? kMinRowsOfSmallProduct
                                                               : kMinContractionRows;
    int64_t parts = std::min(piece.PointCount(leading_rows) / least_rows, cut_bytes / packed_bytes);
    return PointsBefore(piece, first) * std::max<int64_t>(parts, 1);
  }
  const LoopSchedule& loops = plan.loops[0];
  int axis =
      loops.tile_axis >= 0 ? std::min(loops.tile_axis, loops.vector_axis) : loops.vector_axis;
  if (axis < 0 || piece.axes[axis].kind != Axis::Kind::kParallel) return INT64_MAX;
  // A tile that is too narrow down the columns of an array would waste the prefetcher.
  bool reduces = piece.AxesOfKind(Axis::Kind::kReduced) != 0;
  int64_t parts = reduces && piece.Stride(piece.stores[0].address, axis) == 1 && axis == 0
                      ? 1
                      : piece.axes[axis].extent / loops.Step(axis);
  // A map of one number for each row costs next to nothing, however it is cut.
  bool is_slight = !reduces && cut_bytes < kMinChainedBytes;
  return is_slight ? INT64_MAX : PointsBefore(piece, axis) * std::max<int64_t>(parts, 1);
}

Link AnalyzeKernel(const Module& module, const Computation& kernel, const Target& target) {
  const std::optional<Nest> link = NestOfLink(module, kernel);
  if (!link) return {};
  const Nest& nest = *link;
  std::vector<InstId> parameters = kernel.Parameters();
  KernelRows rows = RowsOfKernel(nest, kernel.result_shape().Leaves());
  Demands demands{.cuts = rows.cuts, .cut_bytes = kernel.result_shape().size_bytes()};
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (rows.operand_rows[i] > 1) demands.cut_bytes += kernel[parameters[i]].shape.size_bytes();
  }
  demands.contracts = MatchContraction(nest).has_value();
  if (!target.is_gpu()) {
    demands.most_tiles = MostTiles(nest, target.cpu, demands.cut_bytes);
    if (std::popcount(nest.LimitedAxes()) > 1) demands.cut_bytes /= kBoundOverUsualSize;
  } else if (!demands.contracts) {
    demands.most_tiles = INT64_MAX;
    // A tile's work counts as its size, and its accesses coalesce only if they are whole rows.
    demands.cut_bytes = std::max(demands.cut_bytes, 8 * nest.PointCount(nest.LoopAxes()));
    for (size_t i = 0; i < parameters.size(); ++i) {
      bool is_large = kernel[parameters[i]].shape.size_bytes() >= kMinChainedBytes;
      if (is_large) demands.cuts.Restrict(rows.operand_rows[i]);
    }
  }
  return {demands, rows};
}

// The fewest tiles that are small enough, or else the most.
int64_t ChooseGpuTiles(const Demands& demands, const Machine& gpu) {
  int64_t rows = demands.cuts.rows;
  int64_t most_rows = std::max<int64_t>(rows / CeilDiv(demands.cut_bytes, gpu.l1_bytes / 2), 1);
  for (int64_t tile_rows = most_rows; tile_rows > 0; --tile_rows) {
    if (rows % tile_rows != 0 || !demands.cuts.Allow(rows / tile_rows)) continue;
    int64_t tiles = rows / tile_rows;
    return tiles > 1 && demands.cut_bytes / tiles <= kMaxGpuTileBytes ? tiles : 0;
  }
  return 0;
}

// Of one tile. It is over the size of the cache, since results mostly overwrite their operands.
int64_t MostBytes(const Target& target) { return target.cpu.l2_bytes * 9 / 8; }

// The fewest tiles that are enough and fit the nearest cache, or 0 if a chain would not pay.
int64_t ChooseTiles(const Demands& demands, const Target& target) {
  int64_t rows = demands.cuts.rows;
  if (target.is_gpu()) return ChooseGpuTiles(demands, target.gpu);
  int64_t wanted_bytes = demands.contracts ? MostBytes(target) : target.cpu.l1_bytes / 2;
  int64_t best = 0;
  for (int64_t tiles = kMinTiles; tiles <= std::min({rows, demands.most_tiles, int64_t{1} << 16});
       ++tiles) {
    if (!demands.cuts.Allow(tiles) || (tiles % 2 == 1 && tiles < 4 * kMinTiles)) continue;
    best = tiles;
    if (demands.cut_bytes / tiles <= wanted_bytes && tiles >= kEnoughTiles) break;
  }
  bool may_spill = demands.contracts && demands.cut_bytes >= kMinBytesToSpill;
  int64_t most_bytes = MostBytes(target) * (may_spill ? kMaxSpill : 1);
  return best > 0 && demands.cut_bytes / best <= most_bytes ? best : 0;
}

class Chainer {
 public:
  using Analyze = absl::FunctionRef<const Link&(const Instruction& fusion)>;

  Chainer(Module& module, const Computation& old, const Target& target, Analyze analyze)
      : module_(module),
        old_(old),
        target_(target),
        analyze_(analyze),
        graph_(module, old),
        groups_(old.size()) {
    for (InstId id : old.ids()) {
      for (InstId operand : old[id].operands) graph_.AddEdge(Home(operand), Home(id));
    }
  }

  // Says whether it found any.
  bool FindChains() {
    bool found = false;
    for (InstId id : old_.ids()) {
      if (!IsUntuned(id)) continue;
      groups_[id.index].kernels = {id};
      for (InstId operand : old_[id].operands | std::views::reverse) {
        InstId source = SourceOf(old_, operand);
        if (IsUntuned(source) && (IsLarge(id) || IsLarge(source))) found |= TryToJoin(source, id);
      }
    }
    return found;
  }

  Computation Rebuild() {
    Builder outer(module_, old_.name);
    users_ = old_.Users();
    for (InstId leader : graph_.Leaders()) {
      if (Home(leader) != leader) continue;
      if (groups_[leader.index].kernels.size() > 1) {
        AddChain(outer, groups_[leader.index]);
      } else {
        Copy(outer, leader, values_, [](InstId) { return Tensor(); });
      }
    }
    return outer.Release(Copy(outer, old_.root, values_, [](InstId) { return Tensor(); }));
  }

 private:
  struct Group {
    std::vector<InstId> kernels;
    std::optional<Demands> demands;
  };

  // Reshapes and elements of a kernel's result go with that kernel.
  InstId Home(InstId id) const {
    InstId source = SourceOf(old_, id);
    return old_[source].opcode == kFusion ? source : id;
  }

  bool IsUntuned(InstId id) const { return IsKernelWithoutChoices(old_[id]); }

  bool IsLarge(InstId kernel) const {
    auto is_large = [&](InstId id) { return old_[id].shape.size_bytes() >= kMinChainedBytes; };
    return target_.is_gpu() || is_large(kernel) ||
           std::ranges::any_of(old_[kernel].operands, is_large);
  }

  bool TryToJoin(InstId producer, InstId consumer) {
    InstId leaders[] = {graph_.Leader(producer), graph_.Leader(consumer)};
    Group& a = groups_[leaders[0].index];
    Group& b = groups_[leaders[1].index];
    if (&a == &b || a.kernels.size() + b.kernels.size() > kMaxChainLength) return false;
    for (Group* group : {&a, &b}) {
      if (!group->demands) group->demands = analyze_(old_[group->kernels[0]]).demands;
      if (group->demands->most_tiles == 1) return false;
    }
    Demands demands = *a.demands;
    demands.Add(*b.demands);
    std::vector<InstId> kernels = a.kernels;
    kernels.insert(kernels.end(), b.kernels.begin(), b.kernels.end());
    for (InstId id : kernels) {
      for (size_t i = 0; i < old_[id].operands.size(); ++i) {
        if (std::ranges::count(kernels, Home(old_[id].operands[i])) == 0) continue;
        demands.cuts.Restrict(analyze_(old_[id]).rows.operand_rows[i]);
        demands.cuts.Restrict(analyze_(old_[Home(old_[id].operands[i])]).rows.result_rows);
      }
    }
    if (demands.cut_bytes < kMinChainedBytes) return false;
    if (ChooseTiles(demands, target_) == 0 || !graph_.TryToJoin(leaders[0], leaders[1]))
      return false;
    std::ranges::sort(kernels);
    a = {std::move(kernels), std::move(demands)};
    return true;
  }

  // The copy of `id` in `builder`, made from `values`. What `input` gives is not copied.
  Tensor Copy(Builder& builder, InstId id, std::map<InstId, Tensor>& values,
              absl::FunctionRef<Tensor(InstId)> input) {
    if (auto found = values.find(id); found != values.end()) return found->second;
    Tensor value = input(id);
    if (value.valid()) return values[id] = value;
    Tensors operands;
    for (InstId operand : old_[id].operands)
      operands.push_back(Copy(builder, operand, values, input));
    return values[id] = builder.Copy(old_[id], operands);
  }

  bool Escapes(InstId id, const Group& group) const {
    return id == old_.root || std::ranges::any_of(users_[id.index], [&](InstId user) {
             return old_[user].opcode == kReshape ? Escapes(user, group)
                                                  : std::ranges::count(group.kernels, user) == 0;
           });
  }

  // As the maximum of an argmax. No link would free their room, so they leave the chain.
  Tensors UnusedResults(InstId kernel, Tensor copy) const {
    Tensors unused;
    for (int64_t i = 0; i < std::ssize(old_[kernel].shape.elements); ++i) {
      auto reads_it = [&](InstId user) { return old_[user].as<TupleIndexAttrs>().index == i; };
      if (std::ranges::none_of(users_[kernel.index], reads_it))
        unused.push_back(GetTupleElement(copy, i));
    }
    return unused;
  }

  void AddChain(Builder& outer, const Group& group) {
    const Instruction& last = old_[group.kernels.back()];
    Builder inner(module_, last.name + ".chain");
    std::map<InstId, Tensor> values;
    Tensors arguments;
    auto input = [&](InstId id) {
      if (std::ranges::count(group.kernels, Home(id)) > 0) return Tensor();
      arguments.push_back(Copy(outer, id, values_, [](InstId) { return Tensor(); }));
      return inner.Parameter(old_[id].shape, old_[id].name);
    };
    std::vector<InstId> escaping;
    Tensors results;
    for (InstId kernel : group.kernels) {
      Copy(inner, kernel, values, input);
      for (InstId id : old_[kernel].shape.is_tuple() ? users_[kernel.index] : std::vector{kernel}) {
        if (!Escapes(id, group)) continue;
        escaping.push_back(id);
        results.push_back(Copy(inner, id, values, input));
      }
    }
    for (InstId kernel : group.kernels)
      results = Join(results, UnusedResults(kernel, values[kernel]));
    Tensor root = Pack(results);
    Instruction chain{.opcode = kFusion, .shape = root.shape()};
    chain.attrs = FusionAttrs{FusionKind::kCustom, inner.Finish(root)};
    chain.backend_config = KernelChoices{.tiles = ChooseTiles(*group.demands, target_)}.ToString();
    Builder::Scope scope(outer);
    scope.DerivedFrom(last);
    Tensors arrays = Unpack(outer.Copy(chain, arguments));
    for (size_t i = 0; i < escaping.size(); ++i) values_[escaping[i]] = arrays[i];
  }

  Module& module_;
  const Computation& old_;
  const Target& target_;
  Analyze analyze_;
  GroupGraph graph_;
  std::vector<Group> groups_;  // By leader.
  std::vector<std::vector<InstId>> users_;
  std::map<InstId, Tensor> values_;  // In the new computation.
};

}  // namespace

absl::Status ChainKernels(Module& module, const PassOptions& options) {
  KernelClasses classes(module);
  std::map<ComputationId, Link> links;
  auto analyze = [&](const Instruction& fusion) -> const Link& {
    auto [entry, is_new] = links.try_emplace(classes.Representative(fusion));
    if (is_new) entry->second = AnalyzeKernel(module, module[entry->first], options.target);
    return entry->second;
  };
  for (ComputationId id : ControlComputations(module)) {
    Chainer chainer(module, module[id], options.target, analyze);
    if (chainer.FindChains()) module[id] = chainer.Rebuild();
  }
  return absl::OkStatus();
}

}  // namespace xjitc
