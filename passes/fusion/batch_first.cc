#include "passes/fusion/batch_first.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinBatch = 4;
// Smaller dots are better off with the batch along their lanes, though each product then takes two
// loads. That holds for fewer of them once the arrays have left the first cache.
constexpr int64_t kMinWidth = 40;
constexpr int64_t kMinWidthOutOfCache = 8;
constexpr int64_t kMinProductsOutOfCache = 4096;
constexpr int64_t kMaxCachedElements = 32 << 10;

bool IsLarge(const Factors& factors) {
  auto [left, right] = factors;
  int64_t least = std::min({left.Width(), right.Width(), left.Depth()});
  return least >= kMinWidth ||
         (least >= kMinWidthOutOfCache &&
          left.Width() * right.Width() * left.Depth() >= kMinProductsOutOfCache &&
          std::max(ElementCount(left.value), ElementCount(right.value)) > kMaxCachedElements);
}

}  // namespace

std::optional<Tensor> PutBatchFirst(Tensor dot) {
  Factors factors = FactorsOf(dot);
  if (!IsLarge(factors)) return std::nullopt;
  bool has_changed = false;
  for (Factor& factor : factors) {
    auto [source, order] = BehindTransposes(factor.value);
    int64_t last = IndexOf(order, source.rank() - 1);
    if (!Contains(factor.batch, last) || source.dims().back() < kMinBatch) continue;
    factor = Stored(factor, Join(factor.batch, Complement(factor.batch, source.rank())));
    has_changed = true;
  }
  return has_changed ? std::optional(DotLike(dot, factors)) : std::nullopt;
}

std::optional<Tensor> TransposeAfterProduct(Tensor transpose) {
  auto [source, order] = BehindTransposes(transpose);
  if (order.empty()) return std::nullopt;
  int64_t last = order.back();
  auto is_batch_of_dots = [&, dims = source.dims()](Tensor op) {
    return op.opcode() == kDot && op.dims() == dims && IsLarge(FactorsOf(op)) &&
           last < FirstFree(FactorsOf(op), 0);
  };
  if (transpose.dims().back() < kMinBatch || !Follows(source, is_batch_of_dots))
    return std::nullopt;
  return Transpose(Stored(source), order);
}

}  // namespace xjitc
