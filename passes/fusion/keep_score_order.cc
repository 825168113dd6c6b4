#include "passes/fusion/keep_score_order.h"

#include <algorithm>
#include <map>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr size_t kMaxOps = 32;

// The reduction of whole rows that `x` spreads over them again, if it does.
std::optional<Tensor> RowTotal(Tensor x) {
  std::optional<Tensor> total = x.rank() > 0 ? SpreadTotal(x, x.rank() - 1) : std::nullopt;
  return total && HasOneUse(*total) && HasOneUse(x.operand(0)) ? total : std::nullopt;
}

// What `x` is made from, if each of its rows comes from the same row of those.
Tensors RowOperands(Tensor x) {
  if (std::optional<Tensor> total = RowTotal(x)) return {total->operand(0)};
  return IsElementwise(x.opcode()) && x.operand(0).dims() == x.dims() ? x.operands() : Tensors();
}

bool IsTransposedProduct(Tensor x) {
  if (x.opcode() != kTranspose || DimensionsOf(x).back() != x.rank() - 1) return false;
  Tensor scores = x.operand(0);
  for (size_t i = 0; i < kMaxOps && IsElementwise(scores.opcode()); ++i) scores = scores.operand(0);
  return scores.opcode() == kDot;
}

// The ops between a transposed product and `weights`.
class RowOps {
 public:
  explicit RowOps(Tensor weights) { Visit(weights); }

  // Of the transposition. Nothing if an op has a use elsewhere, for which it would be made twice.
  std::optional<Dims> Permutation() const {
    auto is_private = [&](const auto& entry) {
      Tensor x(transposed_.builder(), entry.first);
      return RowOperands(x).empty() || UseCount(x) <= entry.second;
    };
    if (!transposed_.valid() || uses_.size() > kMaxOps || !std::ranges::all_of(uses_, is_private))
      return std::nullopt;
    return DimensionsOf(transposed_);
  }

  // `x`, with the transposition undone.
  Tensor Turned(Tensor x) {
    if (auto found = turned_.find(x.id()); found != turned_.end()) return found->second;
    Dims order = InversePermutation(DimensionsOf(transposed_));
    Dims dims = Pick(x.dims(), order);
    Tensors operands = RowOperands(x);
    if (operands.empty())
      return turned_[x.id()] = Same(x, transposed_) ? x.operand(0) : Transpose(x, order);
    for (Tensor& operand : operands) operand = Turned(operand);
    std::optional<Tensor> total = RowTotal(x);
    if (!total) return turned_[x.id()] = WithOperands(x, operands, dims);
    Dims rows = Sequence(0, x.rank() - 1);
    Tensor totals = WithOperands(*total, {operands[0], total->operand(1)}, Pick(dims, rows));
    return turned_[x.id()] = Broadcast(totals, dims, rows);
  }

 private:
  void Visit(Tensor x) {
    if (uses_[x.id()]++ > 0 || uses_.size() > kMaxOps) return;
    if (IsTransposedProduct(x)) transposed_ = x;
    for (Tensor operand : RowOperands(x)) Visit(operand);
  }

  Tensor transposed_;
  std::map<InstId, int> uses_;
  std::map<InstId, Tensor> turned_;
};

}  // namespace

std::optional<Tensor> KeepScoreOrder(Tensor dot) {
  for (int side : {0, 1}) {
    DotAttrs attrs = dot.attrs<DotAttrs>();
    Dims& batch = side == 0 ? attrs.lhs_batch_dims : attrs.rhs_batch_dims;
    Dims& terms = side == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims;
    Tensors factors = dot.operands();
    int64_t rank = factors[side].rank();
    if (batch.empty() || terms != Dims{rank - 1} || RowOperands(factors[side]).empty()) continue;
    RowOps ops(factors[side]);
    std::optional<Dims> places = ops.Permutation();
    if (!places) continue;
    factors[side] = ops.Turned(factors[side]);

    // The factor's free dimensions reach the result in their new order.
    Dims free = Pick(*places, Complement(Join(batch, terms), rank));
    batch = Pick(*places, batch);
    Dims new_free = Complement(Join(batch, terms), rank);
    int64_t first = side == 0 ? std::ssize(batch) : dot.rank() - std::ssize(free);
    Dims back = Sequence(0, dot.rank());
    for (size_t i = 0; i < free.size(); ++i) back[first + i] = first + IndexOf(new_free, free[i]);
    Shape shape = Shape::Array(dot.type(), Pick(dot.dims(), InversePermutation(back)));
    return Transpose(Reissue(dot.builder(), dot.instruction(), factors, attrs, shape), back);
  }
  return std::nullopt;
}

}  // namespace xjitc
