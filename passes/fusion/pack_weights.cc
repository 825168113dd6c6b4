#include "passes/fusion/pack_weights.h"

#include <algorithm>
#include <set>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/both_ways.h"
#include "passes/common/regions.h"
#include "passes/fusion/choose_layout.h"
#include "passes/fusion/weight_layouts.h"
#include "passes/loops/hoist_invariants.h"
#include "passes/loops/remove_dead_state.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxCachesToPack = 8;

// A product with one vector runs at the speed of the cache, which is halved for loads that straddle
// two lines. This is what would let each long row of `shape` start on a vector.
int64_t PaddingOfRows(const Shape& shape, const WeightLayout& layout, const CpuTarget& target) {
  int64_t row = layout.order.empty() ? shape.dims.back() : layout.split[layout.order.back()];
  int64_t lanes = target.vector_bytes / ByteWidth(shape.type);
  // The original may be in use too, and both must stay in the cache.
  bool pays = shape.rank() == 2 && !IsNarrow(shape.type) && row >= 8 * lanes &&
              shape.size_bytes() <= target.l2_bytes * 3 / 8;
  return pays ? RoundUp(row, lanes) - row : 0;
}

// The elements of a loop's state that its `body` leaves alone, and that may be packed.
std::set<int64_t> FindPackable(const Computation& body) {
  std::set<int64_t> elements;
  for (InstId id : body.ids()) {
    std::optional<int64_t> element = ElementRead(body, id);
    if (element && IsUnchanged(body, *element) && !IsReadBothWays(body, id))
      elements.insert(*element);
  }
  return elements;
}

// Has `op`, in the body of a loop, read a packed copy of one of the `packable` elements.
std::optional<Tensor> PackInvariant(Tensor op, const std::set<int64_t>& packable,
                                    const CpuTarget& target) {
  if (!IsContraction(op.opcode())) return std::nullopt;
  Builder& builder = op.builder();
  auto is_source = [&](InstId id) {
    std::optional<int64_t> element = ElementRead(builder.computation(), id);
    return element && packable.contains(*element);
  };
  std::vector<LayoutWish> wishes =
      WishesOf(builder.computation(), op.instruction(), target, is_source);
  if (wishes.size() != 1 || wishes[0].rows > kMaxRowsToPack) return std::nullopt;
  Tensor source(builder, wishes[0].source);
  // From beyond the cache, a product with one vector reads any layout at the speed of memory.
  if (wishes[0].rows == 1 && !IsNarrow(source.type()) &&
      source.shape().size_bytes() > kMaxCachesToPack * target.l2_bytes)
    return std::nullopt;
  WeightLayout layout = {wishes[0].layout.split, wishes[0].layout.order};
  int64_t padding = wishes[0].rows == 1 ? PaddingOfRows(source.shape(), layout, target) : 0;
  if (layout.order.empty() && padding == 0) return std::nullopt;
  Tensors operands = op.operands();
  for (Tensor& operand : operands | std::views::reverse) {
    bool is_widened =
        operand.opcode() == kConvert && ByteWidth(source.type()) < ByteWidth(operand.type());
    bool is_indirect = is_widened || operand.opcode() == kSlice;
    if ((is_indirect ? operand.operand(0) : operand).id() != source.id() ||
        source.shape().element_count() < kMinElementsToPack)
      continue;
    Tensor laid_out =
        layout.order.empty() ? source : Transpose(Reshape(source, layout.split), layout.order);
    int64_t last = laid_out.rank() - 1;
    // Unlike a view, a copy is worth hoisting.
    Tensor packed = builder.Op(kCopy, {PadInDim(laid_out, 0, last, {0, padding})});
    packed = SliceInDim(packed, last, 0, laid_out.dim(last));
    Tensor whole = UndoLayout(packed, layout, source.shape());
    operand = is_indirect ? builder.Copy(operand.instruction(), {whole}) : whole;
    return Reissue(builder, op.instruction(), operands, op.instruction().attrs, op.shape());
  }
  return std::nullopt;
}

absl::Status PackInvariants(Module& module, const PassOptions& options) {
  bool has_packed = false;
  std::vector<Region> regions = ForEachRegion(module, [](const Region&) {});
  // Inner regions come first, since a rewrite moves the callers in it.
  for (const Region& region : regions | std::views::reverse) {
    const Instruction* caller =
        region.caller.valid() ? &module[region.parent][region.caller] : nullptr;
    if (!caller || caller->opcode != kWhile || caller->as<WhileAttrs>().body != region.id ||
        std::ranges::none_of(module[region.id].instructions, IsContraction, &Instruction::opcode)) {
      continue;
    }
    std::set<int64_t> packable = FindPackable(module[region.id]);
    has_packed |= RewriteComputation(module, region.id, [&](Tensor op) {
      return PackInvariant(op, packable, options.target.cpu);
    });
  }
  if (!has_packed) return absl::OkStatus();
  RETURN_IF_ERROR(HoistInvariants(module, options));
  return RemoveDeadState(module, options);
}

}  // namespace

absl::Status PackWeights(Module& module, const PassOptions& options) {
  WeightLayouts own;
  if (options.layouts == nullptr) own.Survey(module, {}, options.target);
  (options.layouts != nullptr ? *options.layouts : own)
      .Apply(module, options.weights, options.target);
  return options.target.is_gpu() ? absl::OkStatus() : PackInvariants(module, options);
}

}  // namespace xjitc
