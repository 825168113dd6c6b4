#include "passes/scheduling/cpu/schedule_nest.h"

#include <bit>

#include "ir/support/overloaded.h"
#include "passes/scheduling/cpu/gates.h"
#include "passes/scheduling/cpu/lazy_arms.h"
#include "passes/scheduling/cpu/share_loops.h"

namespace xjitc {
namespace {

// An epilogue of fewer nodes takes a whole panel at once.
constexpr size_t kMaxLightEpilogue = 80;
// After so few terms, a loop over a tile's rows would take up to a quarter of the time.
constexpr int64_t kMaxShallowDepth = 32;
constexpr size_t kMaxUnrolledEpilogue = 16;
// Unrolling spares the CPU a tenth of the instructions, but takes longer to compile.
constexpr int kUnrolledTerms = 4;
constexpr double kMinCyclesToUnroll = 100'000;
// With more, the packing takes too little time to repay a second copy of the tile's code.
constexpr int64_t kMaxRowsToPackInPassing = 512;

NodeId IdOf(const Nest& nest, const Node* node) {
  return {static_cast<int32_t>(node - nest.nodes.data())};
}

bool HasBranches(const Nest& nest) {
  return !nest.lazy_arms.empty() || std::ranges::any_of(nest.order, [&](NodeId id) {
    return nest[id].IsOp(kSin) || nest[id].IsOp(kCos) || nest[id].IsOp(kTan) ||
           nest[id].IsOp(kRemainder);
  });
}

// Packing would wait for memory, if the right side is too large to have stayed in the cache.
void PlanPrefetches(TiledProduct& product, const CpuTarget& target) {
  const Nest& nest = product.nest;
  NodeId right = product.contraction.right;
  if (product.tiling.streams_right) {
    product.streamed_load = IdOf(nest, PlainLoad(nest, right));
    return;
  }
  for (NodeId part :
       nest[right].kind == Node::Kind::kPack ? nest[right].inputs : std::vector{right}) {
    const Node* load = PlainLoad(nest, part);
    if (load != nullptr && nest.Stride(load->index, product.tiling.column_axis) == 1 &&
        nest.operand_sizes[load->number] * ByteWidth(load->type) > target.l2_bytes / 2) {
      product.prefetched_loads.push_back(IdOf(nest, load));
    }
  }
}

// The rows of a tile are short runs in each of the epilogue's arrays, and the CPU can follow only
// one array of them. So each asks for its place in the next tile.
void PlanEpiloguePrefetches(TiledProduct& product, const CpuTarget& target) {
  const Nest& nest = product.nest;
  std::map<std::pair<bool, int64_t>, IndexExpr> ahead;
  auto consider = [&](bool of_result, int64_t array, const IndexExpr& address, ElementType type) {
    AxisSet axes = nest.AxesOf(address);
    int64_t row_stride =
        nest.Stride(address, nest.List(product.contraction.rows).back()).value_or(0);
    if ((axes & ~nest.AxesOfKind(Axis::Kind::kParallel)) == 0 && row_stride > 0 &&
        nest.Stride(address, product.tiling.column_axis) == 1 &&
        nest.PointCount(axes) * ByteWidth(type) > target.l2_bytes / 8) {
      ahead[{of_result, array}] = address + product.tiling.tile_rows * row_stride;
    }
  };
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    if (!(nest[id].axes & nest.AxesOfKind(Axis::Kind::kReduced)))
      consider(false, nest[id].number, nest[id].index, nest[id].type);
  }
  for (const Store& store : nest.stores)
    consider(true, store.result, store.address, nest[store.value].type);
  if (ahead.size() == 1) return;
  for (auto& [array, address] : ahead)
    product.epilogue_loops.prefetches.push_back({array.first, array.second, std::move(address)});
}

TiledProduct CompleteProduct(NestPlan plan, const CpuSite& site) {
  TiledProduct product{std::move(plan.pieces[0]), *plan.contraction, std::move(plan.tiling)};
  const Nest& nest = product.nest;
  const Contraction& contraction = product.contraction;
  ContractionSchedule& tiling = product.tiling;

  // Blocks of terms begin on a step of the loops that sum and that pack the left side.
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  int last = nest.axis_count() - 1;
  bool unrolls = tiling.cycles >= kMinCyclesToUnroll && !(nest.LimitedAxes() & reduced) &&
                 !tiling.streams_right;
  product.unroll = unrolls ? static_cast<int>(std::gcd(nest.axes[last].extent, kUnrolledTerms)) : 1;
  LoopSchedule steps = {
      last, std::max<int>(product.unroll, tiling.packs_left ? tiling.left_loops.Step(last) : 1)};
  product.terms =
      CutIntoCells(nest, reduced, steps, CeilDiv(nest.PointCount(reduced), tiling.block_depth));

  int width = tiling.panel_width();
  bool is_one_vector = std::has_single_bit<unsigned>(width);
  if (is_one_vector && tiling.right_loops.tile_axis < 0) tiling.right_loops.lanes = width;
  product.gate = GateOfSums(nest, contraction);
  // LLVM takes a vector of another length apart where paths split or join.
  bool branches = product.gate || HasBranches(nest);
  bool is_light = nest.order.size() < kMaxLightEpilogue && (is_one_vector || !branches);
  product.epilogue_loops = {tiling.column_axis, is_light ? width : tiling.lanes};
  product.unrolls_epilogue = nest.PointCount(reduced) <= kMaxShallowDepth &&
                             nest.order.size() <= kMaxUnrolledEpilogue && nest.limits.empty();
  product.is_biased = NeedsBias(contraction, site.target);
  PlanPrefetches(product, site.target);
  PlanEpiloguePrefetches(product, site.target);
  product.packs_in_passing = tiling.packs_right && !product.prefetched_loads.empty() &&
                             !product.gate && !product.is_biased && nest.limits.empty() &&
                             nest.PointCount(contraction.rows) <= kMaxRowsToPackInPassing;

  int64_t rows = nest.PointCount(contraction.rows);
  int64_t columns = nest.PointCount(AxisBit(tiling.column_axis) | tiling.panel_axes);
  product.blocks = site.SpreadOut(product.BlockCount(), tiling.cycles);
  product.neighbours_share_rows = rows > columns;  // They should share the larger operand.
  return product;
}

WinogradProduct CompleteWinograd(NestPlan plan, const CpuSite& site) {
  const WinogradSchedule& tiling = *plan.winograd;
  Spread blocks = site.SpreadOut(tiling.BlockCount(), tiling.cycles);
  Spread patches = {tiling.patch_count, std::min(tiling.patch_count, blocks.tasks)};
  return {std::move(plan.pieces[0]), *plan.contraction, tiling, blocks, patches};
}

}  // namespace

absl::StatusOr<NestPlan> PlanAsChosen(const Nest& nest, const Instruction& fusion,
                                      const CpuSite& site) {
  ASSIGN_OR_RETURN(KernelChoices asked, ReadChoices(fusion));
  NestPlan plan = PlanNest(nest, site.target, site.may_fork, asked);
  KernelChoices made = plan.Choices();
  auto differ = [](auto wish, auto outcome) { return wish != decltype(wish)() && wish != outcome; };
  // Another release may have cut the kernel into other pieces. Their lanes are then only a wish.
  bool has_pieces = !made.lanes.empty() && std::max(asked.lanes.size(), made.lanes.size()) > 1;
  if (has_pieces && !asked.lanes.empty() && asked.lanes.size() != made.lanes.size()) {
    asked.lanes.clear();
    plan = PlanNest(nest, site.target, site.may_fork, {.lanes = {0}});
    made = plan.Choices();
  }
  if ((!has_pieces && differ(asked.lanes, made.lanes)) || differ(asked.tile_rows, made.tile_rows) ||
      differ(asked.tile_vectors, made.tile_vectors) || differ(asked.winograd, made.winograd) ||
      differ(asked.panels, made.panels) || asked.tiles > 0 || asked.height > 0) {
    return ErrorAt(fusion, "cannot be compiled with the choices %s", asked.ToString())
        .Hint("the nearest that its loops allow is %s", made.ToString());
  }
  // A fixed tile can change which side goes along the lanes. The plan must be the one that its own
  // choices give, when they are written down and read back.
  if (made.tile_rows > 0 && made != asked) return PlanNest(nest, site.target, site.may_fork, made);
  return plan;
}

NestSchedule CompletePlan(NestPlan plan, const CpuSite& site) {
  for (Nest& piece : plan.pieces) PlanLazyArms(piece);
  if (plan.panels) {
    PanelProduct product = SharePanels(*plan.panels, site);
    if (plan.contraction) product.many_rows = CompleteProduct(std::move(plan), site);
    return product;
  }
  if (plan.winograd) return CompleteWinograd(std::move(plan), site);
  if (plan.contraction) return CompleteProduct(std::move(plan), site);
  std::vector<Loops> pieces;
  for (size_t i = 0; i < plan.pieces.size(); ++i) {
    plan.loops[i].gate = GateOfTiles(plan.pieces[i], plan.loops[i], site.target);
    pieces.push_back(ShareLoops(std::move(plan.pieces[i]), std::move(plan.loops[i]), site));
  }
  return pieces;
}

KernelChoices ChoicesOf(const NestSchedule& schedule) {
  return Switch(
      schedule,
      [](const std::vector<Loops>& pieces) {
        KernelChoices choices;
        for (const Loops& loops : pieces) choices.lanes.push_back(loops.order.lanes);
        return choices;
      },
      [](const TiledProduct& product) {
        return KernelChoices{.tile_rows = product.tiling.tile_rows,
                             .tile_vectors = product.tiling.tile_vectors};
      },
      [](const PanelProduct&) { return KernelChoices{.panels = true}; },
      [](const WinogradProduct&) { return KernelChoices{.winograd = true}; });
}

}  // namespace xjitc
