#include "passes/fusion/split_terms.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/bodies/make_nest.h"
#include "passes/common/factors.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxSmallWidth = 128;
constexpr int64_t kMinTermsPerPart = 1024;
constexpr int64_t kMinParts = 8;
constexpr int64_t kMaxParts = 64;

// A smaller matrix is read from a cache both times.
constexpr int64_t kMinBytesToPassOnce = 12 << 20;
constexpr int64_t kMaxBytesOfPart = 192 << 10;
// With fewer, storing the sums of the parts would cost what is saved.
constexpr int64_t kMinRowsOfPart = 12;
constexpr int64_t kMinBytesOfTable = 2 << 20;
constexpr int64_t kMinRowsOfTable = 64;
constexpr int64_t kMinElementsToReduceApart = 4096;
constexpr int64_t kMinTermsToReduceApart = 64;  // Of the average part.

// Cuts the first contracting dimension.
Tensor SumInParts(Tensor dot, int64_t parts) {
  auto attrs = dot.attrs<DotAttrs>();
  auto split = [&](Tensor factor, Dims& batch, Dims& contracted) {
    Dims dims = factor.dims();
    batch = {contracted[0]};
    dims[batch[0]] /= parts;
    dims.insert(dims.begin() + batch[0], parts);
    for (int64_t& d : contracted) d += d >= batch[0];
    return Reshape(factor, dims);
  };
  Tensors factors = {split(dot.operand(0), attrs.lhs_batch_dims, attrs.lhs_contracting_dims),
                     split(dot.operand(1), attrs.rhs_batch_dims, attrs.rhs_contracting_dims)};
  if (IsSymmetric(dot)) factors[1] = factors[0];
  Shape partial = Shape::Array(dot.type(), Join(Dims{parts}, dot.dims()));
  return Reduce(kAdd, Reissue(dot.builder(), dot.instruction(), factors, attrs, partial), {0});
}

bool MultipliesRows(Tensor op, Tensor matrix) {
  return op.opcode() == kDot && std::ranges::any_of(FactorsOf(op), [&](const Factor& factor) {
           return Same(factor.value, matrix) && factor.contracting == Dims{1};
         });
}

}  // namespace

bool IsSymmetric(Tensor dot) {
  const auto& attrs = dot.attrs<DotAttrs>();
  return Same(dot.operand(0), dot.operand(1)) && attrs.lhs_batch_dims == attrs.rhs_batch_dims &&
         attrs.lhs_contracting_dims == attrs.rhs_contracting_dims;
}

std::optional<Tensor> SplitSmallResult(Tensor dot) {
  const auto& attrs = dot.attrs<DotAttrs>();
  if (!attrs.lhs_batch_dims.empty() || !IsFloat(dot.type())) return std::nullopt;
  int64_t depth = Product(Pick(dot.operand(0).dims(), attrs.lhs_contracting_dims));
  for (Tensor factor : dot.operands()) {
    int64_t width = factor.shape().element_count() / depth;
    if (width == 1 || width > kMaxSmallWidth || factor.rank() == kMaxRank) return std::nullopt;
  }
  if (depth < kMinParts * kMinTermsPerPart) return std::nullopt;
  int64_t size = dot.operand(0).dim(attrs.lhs_contracting_dims[0]);
  int64_t parts = std::min({size, depth / kMinTermsPerPart, kMaxParts});
  while (size % parts != 0) --parts;
  if (parts < kMinParts || dot.rank() == kMaxRank) return std::nullopt;
  return SumInParts(dot, parts);
}

std::optional<Tensor> SplitSecondPass(Tensor dot) {
  Factors factors = FactorsOf(dot);
  Factor& matrix = factors[0];
  Factor& vector = factors[1];
  if (matrix.value.rank() == 1) std::swap(matrix, vector);
  int64_t size_bytes = matrix.value.shape().size_bytes();
  if (matrix.value.rank() != 2 || vector.value.rank() != 1 || matrix.contracting != Dims{0} ||
      size_bytes < kMinBytesToPassOnce ||
      !Follows(vector.value, [&](Tensor op) { return MultipliesRows(op, matrix.value); })) {
    return std::nullopt;
  }
  int64_t rows = matrix.value.dim(0);
  for (int64_t part = kMaxBytesOfPart / (size_bytes / rows); part >= kMinRowsOfPart; --part) {
    if (rows % part == 0) return SumInParts(dot, rows / part);
  }
  return std::nullopt;
}

std::optional<Tensor> SumRowsFirst(Tensor reduce) {
  Tensor table = reduce.operand(0);
  ComputationId combiner = reduce.attrs<ReduceAttrs>().to_apply;
  auto has_loop = [](Tensor op) {
    return NeedsReductionLoop(op.builder().computation(), op.instruction());
  };
  if (reduce.shape().is_tuple() || reduce.rank() > 0 || table.rank() < 2 ||
      table.shape().size_bytes() < kMinBytesOfTable ||
      std::min(table.dim(0), ElementCount(table) / table.dim(0)) < kMinRowsOfTable ||
      MatchCombiner(reduce.builder().module()[combiner]) != kAdd || !Follows(table, has_loop)) {
    return std::nullopt;
  }
  auto sum = [&](Tensor terms, Tensor initial, Dims dimensions) {
    return reduce.builder().Op(kReduce, {terms, initial},
                               ReduceAttrs{std::move(dimensions), combiner});
  };
  Tensor zero = Constant(reduce.builder(), CombinerIdentity(kAdd, table.type()));
  return sum(sum(table, zero, Sequence(1, table.rank())), reduce.operand(1), {0});
}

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

}  // namespace xjitc
