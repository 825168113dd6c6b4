#include "passes/fusion/prepare_fusion.h"

#include <algorithm>

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/factors.h"
#include "passes/common/traversal.h"
#include "passes/fusion/batch_first.h"
#include "passes/fusion/compute_indices.h"
#include "passes/fusion/divide_after_product.h"
#include "passes/fusion/flatten_scatters.h"
#include "passes/fusion/keep_score_order.h"
#include "passes/fusion/prepare_convolution.h"
#include "passes/fusion/prepare_tensor_cores.h"
#include "passes/fusion/prepare_winograd.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

// A kernel's code grows with the square of the parts that it concatenates.
constexpr int64_t kMaxParts = 32;
constexpr int64_t kMinTermsToLoop = 4;
constexpr int64_t kMinWidthToLoop = 32;
constexpr int64_t kMinWidthToTurn = 8;
constexpr int64_t kMinRowsToTurn = 4;  // For a wide factor.
constexpr int64_t kMinProductsToLoop = 1 << 17;
constexpr int64_t kMinInnerProduct = 1024;
// A smaller or shallower product would not repay the pass that mirrors it.
constexpr int64_t kMinMirroredWidth = 48;
constexpr int64_t kMinMirroredDepth = 256;
constexpr int64_t kMinElementsToReduceApart = 4096;
constexpr int64_t kMinTermsToReduceApart = 64;  // Of the average part.

// A batch of wide dots of a few terms, as the scores of small heads are. Written out, each would
// transpose its right factor again for every row, where a product packs it once. A lone one is more
// often a table of distances, which is best fused into its search.
std::optional<Tensor> LoopOverFewTerms(Tensor op) {
  if (NeedsReductionLoop(op.builder().computation(), op.instruction())) return std::nullopt;
  Factors factors = FactorsOf(op);
  auto is_wide = [](const Factor& factor) { return factor.Width() >= kMinWidthToLoop; };
  const Factor& right = factors[1];
  int64_t depth = right.Depth();
  bool suits = depth >= kMinTermsToLoop && Product(Pick(right.value.dims(), right.batch)) > 1 &&
               std::ranges::all_of(factors, is_wide) &&
               Contains(right.contracting, right.value.rank() - 1) &&
               depth * ElementCount(op) >= kMinProductsToLoop;
  return suits ? std::optional(SumInLoop(op)) : std::nullopt;
}

// x @ w.T with a few terms is written out, and would transpose `w` again for each row of `x`.
std::optional<Tensor> TurnSmallFactor(Tensor op) {
  if (NeedsReductionLoop(op.builder().computation(), op.instruction())) return std::nullopt;
  Factors factors = FactorsOf(op);
  Factor& right = factors[1];
  Dims free = right.Free();
  int64_t least_rows = right.Width() >= kMinWidthToLoop ? kMinRowsToTurn : kMinWidthToLoop;
  if (free.empty() || free.back() == right.value.rank() - 1 ||
      right.value.dim(free.back()) < kMinWidthToTurn || factors[0].Width() < least_rows ||
      right.value.opcode() == kBroadcast) {
    return std::nullopt;
  }
  right = Stored(right, Join(Join(right.batch, right.contracting), free));
  return DotLike(op, factors);
}

// Where the factors of a dot hold its terms in different orders, as those of a bilinear layer do,
// it follows the larger. The smaller is packed, in whatever order it lies.
std::optional<Tensor> FollowLargerFactor(Tensor op) {
  Factors factors = FactorsOf(op);
  const Factor& larger = factors[factors[1].Width() > factors[0].Width()];
  Dims places = Pick(BehindTransposes(larger.value).second, larger.contracting);
  if (std::ranges::is_sorted(places) ||
      std::min(factors[0].Width(), factors[1].Width()) < kMinWidthToTurn)
    return std::nullopt;
  Dims order = Sequence(0, std::ssize(places));
  std::ranges::sort(order, {}, [&](int64_t i) { return places[i]; });
  if (larger.value.dim(larger.contracting[order.back()]) < kMinWidthToTurn) return std::nullopt;
  for (Factor& factor : factors) factor.contracting = Pick(factor.contracting, order);
  return DotLike(op, factors);
}

// dot(x, y) => reduce(x * y), for two vectors. Unlike a product, a sum can run in the kernel that
// computes its terms, as the inner products of an iterative solver should.
std::optional<Tensor> SumInnerProduct(Tensor op) {
  Tensors factors = op.operands();
  auto is_computed = [](Tensor factor) {
    while (factor.opcode() == kReshape) factor = factor.operand(0);
    return IsElementwise(factor.opcode());
  };
  const auto& attrs = op.attrs<DotAttrs>();
  if (op.rank() != 0 || !IsFloat(op.type()) ||
      attrs.lhs_contracting_dims != attrs.rhs_contracting_dims ||
      ElementCount(factors[0]) < kMinInnerProduct || std::ranges::none_of(factors, is_computed)) {
    return std::nullopt;
  }
  return Reduce(kAdd, factors[0] * factors[1], Sequence(0, factors[0].rank()));
}

// Whether it multiplies an array with its own transpose.
bool IsSymmetric(Tensor dot) {
  const auto& attrs = dot.attrs<DotAttrs>();
  return Same(dot.operand(0), dot.operand(1)) && attrs.lhs_batch_dims == attrs.rhs_batch_dims &&
         attrs.lhs_contracting_dims == attrs.rhs_contracting_dims;
}

// dot(x, x) => its lower triangle, mirrored. A product skips the tiles that a mask shuts.
std::optional<Tensor> MirrorTriangle(Tensor op) {
  const auto& attrs = op.attrs<DotAttrs>();
  int64_t row = std::ssize(attrs.lhs_batch_dims), column = row + 1;
  int64_t depth = Product(Pick(op.operand(0).dims(), attrs.lhs_contracting_dims));
  if (!IsSymmetric(op) || op.rank() != column + 1 || op.dim(row) < kMinMirroredWidth ||
      depth < std::max(kMinMirroredDepth, op.dim(row) / 4)) {
    return std::nullopt;
  }
  Builder& builder = op.builder();
  Tensor rows = Iota(builder, kS32, op.dims(), row);
  Tensor columns = Iota(builder, kS32, op.dims(), column);
  Tensor lower = Select(columns <= rows, op, 0);
  // Fusion would otherwise keep the product, and mask it where it is read.
  lower = Stored(lower);
  Tensor upper = Transpose(lower, Join(Sequence(0, row), {column, row}));
  return Select(rows < columns, upper, lower);
}

// reduce(concatenate(a, b)) => reduce(a) + reduce(b). A loop over the whole would choose among the
// parts at each term.
std::optional<Tensor> ReduceEachPart(Tensor reduce) {
  Tensor whole = reduce.operand(0);
  if (reduce.shape().is_tuple() || whole.opcode() != kConcatenate || !HasOneUse(whole) ||
      !StartsFromIdentity(reduce) || ElementCount(whole) < kMinElementsToReduceApart ||
      ElementCount(whole) <
          kMinTermsToReduceApart * std::ssize(whole.operands()) * ElementCount(reduce) ||
      !Contains(reduce.attrs<ReduceAttrs>().dimensions, DimensionsOf(whole)[0])) {
    return std::nullopt;
  }
  Tensor total;
  for (Tensor part : whole.operands()) {
    Tensor own = WithOperands(reduce, {part, reduce.operand(1)}, reduce.dims());
    total = total.valid() ? Binary(*MatchCombiner(Reducer(reduce)), total, own) : own;
  }
  return total;
}

// Scatters that start from the same zeros each fill their own, which is quicker than copying them.
std::optional<Tensor> FillAnew(Tensor scatter) {
  Tensors operands = scatter.operands();
  Tensor start = operands[0];
  if (scatter.shape().is_tuple() || HasOneUse(start) || start.opcode() != kBroadcast ||
      start.operand(0).rank() != 0)
    return std::nullopt;
  operands[0] = scatter.builder().Copy(Instruction(start.instruction()), start.operands());
  return WithOperands(scatter, operands, scatter.dims());
}

// concatenate(many parts) => a few parts at a time, each group written in place.
std::optional<Tensor> ConcatenateInGroups(Tensor op) {
  Tensors parts = op.operands();
  if (std::ssize(parts) <= kMaxParts) return std::nullopt;
  int64_t dimension = op.attrs<DimensionsAttrs>().dimensions[0];
  Tensor result = Uninitialized(op.builder(), op.shape());
  int64_t offset = 0;
  for (int64_t first = 0; first < std::ssize(parts); first += kMaxParts / 4) {
    int64_t end = std::min(first + kMaxParts / 4, std::ssize(parts));
    Tensor group = Concatenate(Subrange(parts, first, end), dimension);
    Tensor start = Scalar(op.builder(), kS64, std::exchange(offset, offset + group.dim(dimension)));
    result = DynamicUpdateSliceInDim(result, group, dimension, start);
  }
  return result;
}

}  // namespace

absl::Status PrepareFusion(Module& module, const PassOptions& options) {
  auto rewrite = [&](Opcode opcode, Rule rule) {
    RewriteWhere(module, [&](const Instruction& op) { return op.opcode == opcode; }, rule);
  };
  rewrite(kScatter, FillAnew);
  for (Opcode opcode : {kGather, kScatter}) rewrite(opcode, ComputeIndices);
  if (!options.target.is_gpu()) {
    rewrite(kConvolution, CopyFilter);
    rewrite(kConvolution, LoopOverWindow);
    rewrite(kConvolution, PadInput);
  }
  if (!options.target.is_gpu() && !module.frontend_attributes.contains(kPaddedAttribute)) {
    PrepareWinograd(module, options.target.cpu);
    rewrite(kDot, PutBatchFirst);
    rewrite(kTranspose, TransposeAfterProduct);
    rewrite(kDot, FollowLargerFactor);
    rewrite(kDot, SumInnerProduct);
    rewrite(kDot, LoopOverFewTerms);
    rewrite(kDot, TurnSmallFactor);
    rewrite(kDot, KeepScoreOrder);
    rewrite(kDot, DivideAfterProduct);
    rewrite(kDot, MirrorTriangle);
    rewrite(kReduce, ReduceEachPart);
    FlattenScatters(module);
    if (!options.target.cpu.is_avx512()) rewrite(kExp, BoundExponent);
  }
  if (options.target.is_gpu() && !module.frontend_attributes.contains(kPaddedAttribute)) {
    rewrite(kDot, TransposeInProducer);
    rewrite(kConvolution, PadFeatures);
  }
  rewrite(kConcatenate, ConcatenateInGroups);
  return absl::OkStatus();
}

}  // namespace xjitc
