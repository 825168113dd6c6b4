#include "passes/layout/merge_channel_groups.h"

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxGroupSize = 48;
constexpr int64_t kMinChannels = 16;
constexpr int64_t kMinPixels = 32;

// The reduced dimensions before the groups, if `op` reduces groups of channels.
std::optional<Dims> PixelDimensions(Tensor op) {
  if (op.opcode() != kReduce || op.shape().is_tuple() || !StartsFromIdentity(op))
    return std::nullopt;
  const Dims& dims = op.operand(0).dims();
  Dims pixels = op.attrs<ReduceAttrs>().dimensions;
  int64_t last = std::ssize(dims) - 1;
  if (last < 2 || std::erase(pixels, last) == 0 || Contains(pixels, last - 1)) return std::nullopt;
  bool suits = dims[last] > 1 && dims[last] <= kMaxGroupSize && dims[last - 1] > 1 &&
               dims[last] * dims[last - 1] >= kMinChannels &&
               Product(Pick(dims, pixels)) >= kMinPixels;
  return suits ? std::optional(pixels) : std::nullopt;
}

Dims WithChannelsMerged(Dims dims) {
  dims.end()[-2] *= dims.back();
  dims.pop_back();
  return dims;
}

// broadcast(a value of each group) => broadcast(that of each channel, stored)
std::optional<Tensor> SpreadOverChannels(Tensor op) {
  if (op.opcode() != kBroadcast || op.rank() < 3) return std::nullopt;
  Tensor x = op.operand(0);
  const Dims dimensions = DimensionsOf(op);
  auto reduces_groups = [&](Tensor source) {
    return PixelDimensions(source) && source.operand(0).dims().back() == op.dims().back();
  };
  if (dimensions.empty() || !std::ranges::is_sorted(dimensions) ||
      dimensions.back() != op.rank() - 2 || !Follows(x, reduces_groups)) {
    return std::nullopt;
  }
  // Built on a flat array, the new broadcast does not come back to this rule.
  Dims dims = Join(x.dims(), {op.dims().back()});
  Tensor channels = Broadcast(Reshape(x, {ElementCount(x)}), {ElementCount(x), dims.back()}, {0});
  channels = Reshape(channels, WithChannelsMerged(dims));
  channels = Stored(channels);
  return Reshape(Broadcast(channels, WithChannelsMerged(op.dims()), dimensions), op.dims());
}

// reduce(x, pixels and channels) => reduce(reduce(x, pixels), channels)
std::optional<Tensor> ReducePixelsFirst(Tensor op) {
  std::optional<Dims> pixels = PixelDimensions(op);
  if (!pixels) return std::nullopt;
  auto reduce = [&](Tensor x, Dims dimensions) {
    ReduceAttrs attrs = {std::move(dimensions), op.attrs<ReduceAttrs>().to_apply};
    return op.builder().Op(kReduce, {x, op.operand(1)}, attrs);
  };
  const Dims dims = op.operand(0).dims();
  Tensor channels = reduce(Reshape(op.operand(0), WithChannelsMerged(dims)), *pixels);
  return reduce(Reshape(channels, Join(op.dims(), {dims.back()})), {op.rank()});
}

}  // namespace

absl::Status MergeChannelGroups(Module& module, const PassOptions& options) {
  if (options.target.is_gpu() || module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  bool has_changed = false;
  ForEachRegion(module, [&](const Region& region) {
    auto is_reduce = [](const Instruction& op) { return op.opcode == kReduce; };
    if (std::ranges::none_of(module[region.id].instructions, is_reduce)) return;
    // The first rule knows its values by the reductions that the second takes apart.
    has_changed |= RewriteComputation(module, region.id, SpreadOverChannels);
    has_changed |= RewriteComputation(module, region.id, ReducePixelsFirst);
  });
  return has_changed ? Simplify(module, options) : absl::OkStatus();
}

}  // namespace xjitc
