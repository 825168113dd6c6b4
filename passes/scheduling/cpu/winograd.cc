#include "passes/scheduling/cpu/winograd.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace xjitc {
namespace {

// For each input and output feature. With fewer, the transforms take all that the method saves.
constexpr int64_t kMinProductsPerFeature = 9;
constexpr int64_t kMinPatches = 32;
constexpr int kUnknownThreads = 4;
constexpr int64_t kMaxDepth = 64;
// Rows of a filter that lie so many elements apart compete for a few sets of the cache.
constexpr int64_t kFarStride = 512;
// A block is read in order, so it may spill into its core's share of the last cache.
constexpr int64_t kBlockRoom = 4 << 20;
// Transforming the filter costs a block about as much as so many more patches.
constexpr int64_t kPatchesPerFilter = 12;
constexpr int64_t kTransformCost = 11;  // Of one vector of a patch, in products.
constexpr int64_t kSpillCost = 2;       // More, if it leaves the second cache.
constexpr int64_t kFetchCost = 4;       // In its place, if another core has transformed it.

bool IsWideFloat(ElementType type) { return IsFloat(type) && BitWidth(type) >= 16; }

// The load of floats that `id` is, or widens.
std::optional<NodeId> WidenedLoad(const Nest& nest, NodeId id) {
  NodeId load = nest[id].IsOp(kConvert) ? nest[id].inputs[0] : id;
  bool suits =
      PlainLoad(nest, id) == &nest[load] && nest[id].type == kF32 && IsWideFloat(nest[load].type);
  return suits ? std::optional(load) : std::nullopt;
}

// Of all threads together, idle ones too.
double Cycles(const WinogradSchedule& schedule, int64_t features, bool spills,
              const CpuTarget& target) {
  int64_t threads = target.likely_threads > 0 ? target.likely_threads : kUnknownThreads;
  int64_t inputs = schedule.input_features;
  int64_t own = features / schedule.panel_parts;
  int64_t patches = schedule.tile_rows * schedule.block_tiles;
  int64_t transform = kTransformCost + (spills ? kSpillCost : 0);
  int64_t per_block =
      inputs * own * (patches + kPatchesPerFilter) +
      ((schedule.shares_input ? kFetchCost : transform) * inputs + transform * own) * patches;
  int64_t per_point = RoundUp(schedule.BlockCount(), threads) * per_block;
  if (schedule.shares_input)
    per_point += RoundUp(schedule.patch_count, threads) * transform * inputs;
  // A tall tile loads more for each product.
  double per_product = schedule.tile_rows > 6 ? 1.1 : 1;
  return per_product * static_cast<double>(schedule.points() * per_point) / schedule.lanes +
         (schedule.shares_input ? static_cast<double>(threads) * target.launch_cycles : 0);
}

// Keeps the blocks of `best` unless others take fewer cycles with its tile.
void ChooseBlocks(WinogradSchedule& best, int64_t features, const CpuTarget& target) {
  int64_t width = int64_t{best.tile_vectors} * best.lanes;
  // A block's transformed input and products share the cache with the filter that passes by.
  int64_t patch_bytes = best.points() * (best.input_features + width) * ByteWidth(kF32);
  int64_t most_patches = std::max<int64_t>(kBlockRoom * 3 / 4 / patch_bytes, 12);
  // It is worth filling the cache for a block that takes them all.
  if (best.patch_count * patch_bytes <= kBlockRoom)
    most_patches = std::max(most_patches, RoundUp(best.patch_count, best.tile_rows));
  WinogradSchedule tried = best;
  for (tried.panel_parts = 1; features / width % tried.panel_parts == 0; tried.panel_parts *= 2) {
    for (tried.block_tiles = most_patches / tried.tile_rows; tried.block_tiles > 0;
         --tried.block_tiles) {
      int64_t patches = tried.tile_rows * tried.block_tiles;
      bool spills = patches * patch_bytes > target.l2_bytes * 3 / 4;
      for (bool shares_input : {false, true}) {
        if (shares_input && target.likely_threads <= kUnknownThreads) break;
        tried.shares_input = shares_input;
        tried.cycles = Cycles(tried, features, spills, target);
        if (tried.cycles < best.cycles) best = tried;
      }
    }
  }
}

}  // namespace

bool AllowsWinograd(const ConvolutionAttrs& attrs, ElementType type, const CpuTarget& target) {
  return IsWideFloat(type) && !(type == kBF16 && target.has_bf16_dot) &&
         std::ranges::all_of(attrs.operand_precision,
                             [](Precision precision) { return precision == Precision::kDefault; });
}

std::vector<TileChoice> WinogradTiles(int64_t features, const CpuTarget& target) {
  // Narrow panels let many threads share the features, instead of each transforming the same ones.
  using Tiles = std::vector<TileChoice>;
  Tiles tiles = target.vector_registers >= 32
                    ? Tiles{{6, 4}, {5, 4}, {8, 3}, {5, 5}, {12, 2}, {10, 2}}
                    : Tiles{{6, 2}, {5, 2}, {4, 3}, {2, 5}};
  int64_t lanes = target.vector_bytes / ByteWidth(kF32);
  std::erase_if(tiles, [&](TileChoice tile) { return features % (tile.vectors * lanes) != 0; });
  return tiles;
}

bool RepaysWinograd(int64_t inputs, int64_t outputs) {
  return inputs * outputs >= kMinProductsPerFeature * (inputs + outputs);
}

std::optional<WinogradSchedule> ScheduleWinograd(const Nest& nest, const Contraction& contraction,
                                                 const CpuTarget& target) {
  std::optional<NodeId> image = WidenedLoad(nest, contraction.left);
  std::optional<NodeId> filter = WidenedLoad(nest, contraction.right);
  int last = nest.axis_count() - 1;
  const Instruction* convolution = nest[nest[contraction.reduced].inputs[0]].instruction;
  if (last < 4 || nest.axes[0].kind == Axis::Kind::kGiven || !image || !filter || !convolution ||
      !AllowsWinograd(convolution->as<ConvolutionAttrs>(), nest[*filter].type, target)) {
    return std::nullopt;
  }
  const IndexExpr& pixel = nest[*image].index;
  const IndexExpr& weight = nest[*filter].index;
  // A filter that is stored in panels has an axis for those, before that of their features.
  int width_axis = last - 2 - std::popcount(contraction.columns);
  if (width_axis < std::max(1, last - 4)) return std::nullopt;
  WinogradSchedule found{.outputs = target.fast_convolutions ? 4 : 2,
                         .image = *image,
                         .filter = *filter,
                         .image_axes = AxisBit(width_axis - 1) - 1,
                         .height_axis = width_axis - 1,
                         .width_axis = width_axis,
                         .feature_axis = last - 2};
  found.input_features = nest.Stride(pixel, found.width_axis).value_or(0);
  found.lanes = target.vector_bytes / ByteWidth(kF32);
  int64_t features = nest.PointCount(contraction.columns);
  int64_t side_by_side = nest.axes[found.feature_axis].extent;
  // One row of the window is three pixels side by side.
  bool has_form = contraction.batch == 0 &&
                  contraction.columns == AxisBit(last - 1) - AxisBit(width_axis + 1) &&
                  contraction.rows == AxisBit(width_axis + 1) - 1 &&
                  nest.axes[last - 1].extent == 3 &&
                  nest.axes[last].extent == 3 * found.input_features &&
                  nest.Stride(pixel, last) == 1 && nest.Stride(pixel, last - 1).has_value() &&
                  nest.Stride(pixel, last - 1) == nest.Stride(pixel, found.height_axis) &&
                  nest.Stride(weight, found.feature_axis) == 1;
  auto patches_along = [&](int axis) { return CeilDiv(nest.axes[axis].extent, found.outputs); };
  found.patch_count = nest.PointCount(found.image_axes) * patches_along(found.height_axis) *
                      patches_along(found.width_axis);
  if (!has_form || !RepaysWinograd(found.input_features, features) ||
      found.input_features % found.lanes != 0 || found.patch_count < kMinPatches) {
    return std::nullopt;
  }
  bool has_far_rows = nest.Stride(weight, last).value_or(0) >= kFarStride;
  found.block_depth = std::min(found.input_features, has_far_rows ? kMaxDepth / 2 : kMaxDepth);
  while (found.input_features % found.block_depth != 0) found.block_depth -= found.lanes;
  found.cycles = std::numeric_limits<double>::infinity();
  for (auto [rows, vectors] : WinogradTiles(side_by_side, target)) {
    WinogradSchedule tiled = found;
    tiled.tile_rows = rows;
    tiled.tile_vectors = vectors;
    ChooseBlocks(tiled, features, target);
    if (tiled.cycles < found.cycles) found = tiled;
  }
  return std::isfinite(found.cycles) ? std::optional(found) : std::nullopt;
}

}  // namespace xjitc
