#include "passes/fusion/batch_first.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinBatch = 4;
// Smaller dots are better off with the batch along their lanes.
constexpr int64_t kMinWidth = 40;

bool IsLarge(const Factors& factors) {
  return std::ranges::all_of(factors, [](const Factor& factor) {
    return factor.Width() >= kMinWidth && factor.Depth() >= kMinWidth;
  });
}

}  // namespace

std::optional<Tensor> PutBatchFirst(Tensor dot) {
  Factors factors = FactorsOf(dot);
  if (!IsLarge(factors)) return std::nullopt;
  bool has_changed = false;
  for (Factor& factor : factors) {
    Tensor x = factor.value;
    if (!Contains(factor.batch, x.rank() - 1) || x.dims().back() < kMinBatch) continue;
    factor = Stored(factor, Join(factor.batch, Complement(factor.batch, x.rank())));
    has_changed = true;
  }
  return has_changed ? std::optional(DotLike(dot, factors)) : std::nullopt;
}

std::optional<Tensor> TransposeAfterProduct(Tensor transpose) {
  Tensor dot = transpose.operand(0);
  Dims order = DimensionsOf(transpose);
  for (; dot.opcode() == kTranspose; dot = dot.operand(0)) order = Pick(DimensionsOf(dot), order);
  if (dot.opcode() != kDot) return std::nullopt;
  Factors factors = FactorsOf(dot);
  if (!IsLarge(factors) || order.back() >= FirstFree(factors, 0) ||
      transpose.dims().back() < kMinBatch) {
    return std::nullopt;
  }
  return Transpose(Stored(dot), order);
}

}  // namespace xjitc
