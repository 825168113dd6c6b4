#include "passes/loops/mask_updates.h"

#include <algorithm>

#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/common/updates.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

constexpr size_t kMaxUpdates = 16;
constexpr int64_t kMinElementsPerWritten = 8;
constexpr int64_t kMinRows = 64;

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
    Tensor condition = DynamicSlice(p, starts, WrittenBy(update).dims());
    Tensor old = DynamicSlice(x, starts, WrittenBy(update).dims());
    return DynamicUpdateSlice(x, choose(condition, WrittenBy(update), old), starts);
  }
  Tensor indices = update.operand(1);
  Tensor of_members = Reshape(p.operand(0), Squeezed(p.operand(0).dims()));
  Tensor condition = Broadcast(of_members, indices.dims(), *IndexDimensionsOf(p, update));
  ScatterAttrs attrs = update.attrs<ScatterAttrs>();
  attrs.indices_are_sorted = false;
  // A scatter skips a window that starts outside its array.
  return x.builder().Op(kScatter, {x, choose(condition, indices, -1), WrittenBy(update)}, attrs);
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
      written += ElementCount(WrittenBy(version));
    }
  }
  if (written * kMinElementsPerWritten > ElementCount(op)) return std::nullopt;
  for (auto [update, truth] : updates | std::views::reverse) x = UpdateWhere(x, update, p, truth);
  return x;
}

// The dimension and the place along it at which alone `p` holds, if it is `iota == place`.
std::optional<std::pair<int64_t, Tensor>> OnlyPlaceOf(Tensor p) {
  std::optional<Equality> equality = MatchEquality(p);
  if (!equality) return std::nullopt;
  const auto& [test, dimensions] = *equality;
  for (int side : {0, 1}) {
    std::optional<int64_t> counted = CountedDimension(test.operand(side));
    Tensor place = test.operand(1 - side);
    if (counted && place.opcode() == kBroadcast && place.operand(0).rank() == 0)
      return std::pair(dimensions[*counted], place.operand(0));
  }
  return std::nullopt;
}

// select(iota == i, y, x) => an update of row i, for an x that `kept` lists in a loop's state.
std::optional<Tensor> MaskRow(Tensor op, const std::set<int64_t>& kept) {
  if (op.opcode() != kSelect) return std::nullopt;
  Tensor x = op.operand(2);
  std::optional<int64_t> element = ElementRead(op.builder().computation(), x.id());
  auto place = element && kept.contains(*element) ? OnlyPlaceOf(op.operand(0)) : std::nullopt;
  if (!place || op.dim(place->first) < kMinRows) return std::nullopt;
  auto [d, i] = *place;
  Tensors rows;
  for (Tensor operand : op.operands()) rows.push_back(DynamicSliceInDim(operand, d, i, 1));
  return DynamicUpdateSliceInDim(x, Select(rows[0], rows[1], rows[2]), d, i);
}

// The elements of a loop's state that a select keeps in part.
std::set<int64_t> KeptElements(const Computation& body) {
  std::set<int64_t> kept;
  const std::vector<InstId>& next = body[body.root].operands;
  for (int64_t i = 0; i < std::ssize(next); ++i) {
    if (body[next[i]].opcode == kSelect && ElementRead(body, body[next[i]].operands[2]) == i)
      kept.insert(i);
  }
  return kept;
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
    auto is_select = [](const Instruction& op) { return op.opcode == kSelect; };
    if (!is_taken(region) || std::ranges::none_of(module[region.id].instructions, is_select))
      return;
    std::set<int64_t> kept = KeptElements(module[region.id]);
    has_changed |= RewriteComputation(module, region.id, [&](Tensor op) {
      return FirstOf(op, MaskArms, [&](Tensor select) { return MaskRow(select, kept); });
    });
  });
  return has_changed ? Simplify(module, options) : absl::OkStatus();
}

}  // namespace

absl::Status MaskUpdates(Module& module, const PassOptions& options) {
  return MaskIn(module, options,
                [&](const Region& region) { return !RunsWhileAny(module, region); });
}

absl::Status MaskAllUpdates(Module& module, const PassOptions& options) {
  return MaskIn(module, options, [](const Region&) { return true; });
}

}  // namespace xjitc
