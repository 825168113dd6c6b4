#include "passes/loops/mask_updates.h"

#include <algorithm>

#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

constexpr size_t kMaxUpdates = 16;
constexpr int64_t kMinElementsPerWritten = 8;

Tensor Written(Tensor update) { return update.operand(update.opcode() == kScatter ? 2 : 1); }

// The dimensions of the indices along which `p` varies, if it is the same all over each member of
// the scatter's batch.
std::optional<Dims> IndexDimensionsOf(Tensor p, Tensor scatter) {
  const auto& attrs = scatter.attrs<ScatterAttrs>();
  if (p.opcode() != kBroadcast || !IsSigned(scatter.operand(1).type()) ||
      attrs.scatter_dims_to_operand_dims.empty() || BitWidth(scatter.operand(1).type()) < 8) {
    return std::nullopt;
  }
  Dims dimensions;
  for (int64_t d : Pick(DimensionsOf(p), NonUnitDimensions(p.operand(0).dims()))) {
    if (!Contains(attrs.input_batching_dims, d)) return std::nullopt;
    dimensions.push_back(
        attrs.scatter_indices_batching_dims[IndexOf(attrs.input_batching_dims, d)]);
  }
  return std::ranges::is_sorted(dimensions) ? std::optional(dimensions) : std::nullopt;
}

// `x`, and then the array that each one updates, as far as `p` could mask that.
Tensors History(Tensor x, Tensor p) {
  Tensors versions = {x};
  while (versions.size() <= kMaxUpdates && (x.opcode() == kDynamicUpdateSlice ||
                                            (x.opcode() == kScatter && IndexDimensionsOf(p, x)))) {
    x = versions.emplace_back(x.operand(0));
  }
  return versions;
}

// What `update` writes, into `x`, where `p` is `truth`.
Tensor UpdateWhere(Tensor x, Tensor update, Tensor p, bool truth) {
  auto choose = [&](Tensor condition, Tensor taken, TensorOrNumber other) {
    return truth ? Select(condition, taken, other) : Select(condition, other, taken);
  };
  if (update.opcode() == kDynamicUpdateSlice) {
    Tensors starts = Subrange(update.operands(), 2, 2 + x.rank());
    Tensor condition = DynamicSlice(p, starts, Written(update).dims());
    Tensor old = DynamicSlice(x, starts, Written(update).dims());
    return DynamicUpdateSlice(x, choose(condition, Written(update), old), starts);
  }
  Tensor indices = update.operand(1);
  Tensor of_members = Reshape(p.operand(0), Squeezed(p.operand(0).dims()));
  Tensor condition = Broadcast(of_members, indices.dims(), *IndexDimensionsOf(p, update));
  ScatterAttrs attrs = update.attrs<ScatterAttrs>();
  attrs.indices_are_sorted = false;
  // A scatter skips a window that starts outside its array.
  return x.builder().Op(kScatter, {x, choose(condition, indices, -1), Written(update)}, attrs);
}

// Either arm may update, as both branches of a `cond` can.
std::optional<Tensor> MaskArms(Tensor op) {
  if (op.opcode() != kSelect || ElementCount(op) <= kMaxRebuiltElements) return std::nullopt;
  Tensor p = op.operand(0);
  Tensors on_true = History(op.operand(1), p), on_false = History(op.operand(2), p);
  auto common = std::ranges::find_first_of(on_true, on_false, Same);
  if (common == on_true.end()) return std::nullopt;
  Tensor x = *common;
  std::vector<std::pair<Tensor, bool>> updates;  // The last one first.
  int64_t written = 0;
  for (bool truth : {false, true}) {
    for (Tensor version : truth ? on_true : on_false) {
      if (Same(version, x)) break;
      updates.emplace_back(version, truth);
      written += ElementCount(Written(version));
    }
  }
  if (written * kMinElementsPerWritten > ElementCount(op)) return std::nullopt;
  for (auto [update, truth] : updates | std::views::reverse) x = UpdateWhere(x, update, p, truth);
  return x;
}

bool RunsWhileAny(const Module& module, const Region& region) {
  if (!region.parent.valid()) return false;
  const auto* loop = std::get_if<WhileAttrs>(&module[region.parent][region.caller].attrs);
  return loop != nullptr && module[loop->condition][module[loop->condition].root].opcode == kReduce;
}

absl::Status MaskIn(Module& module, const PassOptions& options,
                    absl::FunctionRef<bool(const Region&)> is_taken) {
  bool has_changed = false;
  ForEachRegion(module, [&](const Region& region) {
    if (is_taken(region)) has_changed |= RewriteComputation(module, region.id, MaskArms);
  });
  return has_changed ? Simplify(module, options) : absl::OkStatus();
}

}  // namespace

absl::Status MaskUpdates(Module& module, const PassOptions& options) {
  return MaskIn(module, options,
                [&](const Region& region) { return !RunsWhileAny(module, region); });
}

absl::Status MaskBatchUpdates(Module& module, const PassOptions& options) {
  return MaskIn(module, options,
                [&](const Region& region) { return RunsWhileAny(module, region); });
}

}  // namespace xjitc
