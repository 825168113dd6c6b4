#include "passes/scheduling/gpu/product.h"

#include <algorithm>

#include "passes/common/cost_model.h"
#include "passes/scheduling/gpu/accesses.h"
#include "passes/scheduling/gpu/library_call.h"
#include "passes/scheduling/gpu/panels.h"

namespace xjitc::gpu {
namespace {

constexpr int64_t kMaxSerialSteps = 16384;  // Bounds the error of a sum.
constexpr int64_t kMinStepsPerSplit = 256;
constexpr int64_t kThreadsPerWantedBlock = 1024;
constexpr int64_t kMaxStages = 5;
constexpr int64_t kMaxEpilogueBatch = 8;
constexpr int64_t kMaxBatchedCost = 512;
// One block reads so many bytes of parts in about the time of a launch.
constexpr int64_t kMaxJoinedBytes = 512 << 10;

std::optional<int> LoadAxis(const Nest& nest, NodeId factor) {
  return ContiguousAxisOfLoads(nest, {factor});
}

// Both panels must number the steps of the sum alike.
Sweep SweepOfSum(const Nest& nest, const Contraction& match) {
  AxisSet reduced = nest.AxesOfKind(Axis::Kind::kReduced);
  std::optional<int> axis = LoadAxis(nest, match.left);
  if (!axis || !(reduced & AxisBit(*axis))) axis = LoadAxis(nest, match.right);
  return {nest, reduced, axis};
}

// The largest tile that wastes little, and leaves enough blocks.
void ChooseWidths(ProductGrid& product, int64_t wanted_blocks) {
  int narrowest = product.uses_tensor_cores ? 32 : 16;
  for (Panel* panel : {&product.left, &product.right}) {
    int64_t size = panel->across.size();
    panel->width = ByteWidth(product.type()) == 8 ? 64 : 128;
    while (panel->width > narrowest &&
           3 * RoundUp(size, panel->width) > 4 * RoundUp(size, panel->width / 2)) {
      panel->width /= 2;
    }
  }
  // Below 64, a tile reads so much for its arithmetic that splitting the sum is the better way.
  int64_t most_splits = std::max<int64_t>(product.left.along.size() / kMinStepsPerSplit, 1);
  while (product.TileCount() < wanted_blocks) {
    Panel& wider = product.left.width >= product.right.width ? product.left : product.right;
    if (wider.width <= 32 ||
        (wider.width == 64 && product.TileCount() * most_splits >= wanted_blocks)) {
      break;
    }
    wider.width /= 2;
  }
}

void PlanPanels(ProductGrid& product, ElementType type, const Site& site) {
  Panel& left = product.left;
  Panel& right = product.right;
  auto plan = [&](int depth) {
    for (Panel* panel : {&left, &right}) {
      panel->type = type;
      panel->depth = depth;
      PlanPanel(*panel, product.nest, product.uses_tensor_cores);
    }
  };
  int depth = product.uses_tensor_cores ? kTensorDepthBytes / ByteWidth(type) : 16;
  plan(depth);
  if (!product.uses_tensor_cores || !site.gpu.includes_hopper()) return;
  // Hopper's tensor cores would wait at the barrier after each shallow panel.
  int64_t terms = left.along.size();
  if (4 * RoundUp(terms, 2 * depth) <= 5 * RoundUp(terms, depth) &&
      std::min(left.lanes, right.lanes) > 1) {
    plan(2 * depth);
  }
  product.uses_warp_groups =
      left.width >= kGroupRows && SuitsWarpGroups(left) && SuitsWarpGroups(right);
}

// A thread that waited for each vector's loads by itself would leave the memory idle.
int EpilogueBatch(const ProductGrid& product) {
  const Nest& nest = product.nest;
  AxisSet rows = AxisBit(product.left.across.axes.back());
  int64_t cost = 1;
  bool loads = false;
  for (NodeId id : nest.order) {
    const Node& node = nest[id];
    if ((node.axes & nest.AxesOfKind(Axis::Kind::kReduced)) || !(node.axes & rows)) continue;
    loads |= node.kind == Node::Kind::kLoad;
    cost += NodeCost(nest, node);
  }
  int64_t most = loads ? kMaxEpilogueBatch : 2;
  return static_cast<int>(FloorPowerOfTwo(std::clamp<int64_t>(kMaxBatchedCost / cost, 1, most)));
}

ProductGrid TileProduct(const Nest& nest, const Contraction& match, const Site& site) {
  Sweep sum = SweepOfSum(nest, match);
  ProductGrid product{
      .nest = nest,
      .reduced = match.reduced,
      .batch = {nest, match.batch},
      .left = {match.left, {nest, match.rows, LoadAxis(nest, match.left)}, sum},
      .right = {
          match.right, {nest, match.columns, ContiguousAxis(nest, nest.stores[0].address)}, sum}};
  std::optional<ElementType> narrow = TensorTypeOf(nest, match.left, match.right, site);
  product.uses_tensor_cores = narrow.has_value();
  int64_t wanted_blocks = site.threads() / kThreadsPerWantedBlock;
  ChooseWidths(product, wanted_blocks);
  PlanPanels(product, narrow.value_or(product.type()), site);
  int64_t splits =
      std::min(CeilDiv(wanted_blocks, product.TileCount()), sum.size() / kMinStepsPerSplit);
  splits = std::max(splits, CeilDiv(sum.size(), kMaxSerialSteps));
  product.panels_per_split = CeilDiv(product.PanelCount(), splits);
  if (product.left.copied_load.valid() || product.right.copied_load.valid())
    product.stages =
        static_cast<int>(std::clamp<int64_t>(product.panels_per_split + 1, 2, kMaxStages));
  product.epilogue_batch = EpilogueBatch(product);
  int stored_bytes =
      std::max(ByteWidth(nest[nest.stores[0].value].type), ByteWidth(product.type()) / 2);
  product.epilogue_lanes = product.right.across.FitLanes(kVectorBytes / std::max(stored_bytes, 2));
  return product;
}

Grid Epilogue(const ProductGrid& product, int64_t splits) {
  return {"epilogue", BlocksFor(product.SumCount() / product.epilogue_lanes),
          EpilogueGrid{product, splits}};
}

}  // namespace

Schedule ScheduleProduct(const Nest& nest, const Contraction& match, const Site& site) {
  ProductGrid product = TileProduct(nest, match, site);
  int64_t splits = product.SplitCount();
  int64_t tile_bytes =
      int64_t{product.left.width} * product.right.width * ByteWidth(product.type());
  product.joins_parts =
      splits > 1 && product.TileCount() < kCounterCount && splits * tile_bytes <= kMaxJoinedBytes;
  Schedule schedule{.uses_counters = product.joins_parts};
  schedule.Add(
      {product.uses_tensor_cores ? "mma" : "matmul", product.TileCount() * splits, product});
  schedule.library_call = MatchLibraryCall(nest, match);
  if (splits > 1) schedule.AddTemporary(product.type(), splits * product.SumCount());
  if (splits > 1 && !product.joins_parts) schedule.Add(Epilogue(product, splits));
  if (std::optional<LibraryCall>& call = schedule.library_call; call && call->epilogue) {
    product.reduced = call->value;
    if (splits == 1) schedule.AddTemporary(product.type(), product.SumCount());
    call->epilogue = Epilogue(product, 1);
  }
  return schedule;
}

}  // namespace xjitc::gpu
