#include "passes/loops/split_products.h"

#include <map>

#include "ir/rewrite/ops.h"
#include "passes/common/control_flow.h"
#include "passes/common/factors.h"
#include "passes/common/regions.h"

namespace xjitc {
namespace {

// With more rows, the product in the loop is as quick for each term as one before it.
constexpr int64_t kMaxRows = 2;
constexpr int64_t kMinTerms = 32;
// The input has at least one in this many of the terms.
constexpr int64_t kMaxDilution = 3;

// Whether the operand on that `side` of `dot` is a few rows, a good part of which are batched.
bool JoinsBatchedPart(const Computation& body, const Instruction& dot, int side,
                      const std::vector<bool>& is_batched) {
  const auto& attrs = dot.as<DotAttrs>();
  const Dims& terms = side == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims;
  const Instruction& joined = body[dot.operands[side]];
  if (joined.opcode != kConcatenate || joined.operands.size() != 2 ||
      joined.as<DimensionsAttrs>().dimensions != terms) {
    return false;
  }
  int64_t depth = joined.shape.dims[terms[0]];
  return joined.shape.element_count() <= kMaxRows * depth &&
         std::ranges::any_of(joined.operands, [&](InstId part) {
           int64_t own = body[part].shape.dims[terms[0]];
           return is_batched[part.index] && own >= kMinTerms && kMaxDilution * own >= depth;
         });
}

// [a, b] @ w => a @ w[:n] + b @ w[n:]
Tensor Split(Tensor dot, int side) {
  const Factors whole = FactorsOf(dot);
  Tensors sums;
  int64_t begin = 0;
  for (Tensor part : whole[side].value.operands()) {
    int64_t end = begin + part.dim(whole[side].contracting[0]);
    Factors factors = whole;
    factors[side].value = part;
    Factor& weights = factors[1 - side];
    weights.value = SliceInDim(weights.value, weights.contracting[0], begin, end);
    sums.push_back(DotLike(dot, factors));
    begin = end;
  }
  return sums[0] + sums[1];
}

}  // namespace

std::optional<Tensor> SplitProducts(Tensor loop, const std::vector<bool>& is_invariant,
                                    const std::vector<bool>& is_batched, int64_t most_bytes) {
  const Computation& body = BodyOf(loop);
  std::map<InstId, int> sides;
  for (InstId id : body.ids()) {
    const Instruction& op = body[id];
    if (op.opcode != kDot || !IsFloat(op.shape.type) || is_batched[id.index] ||
        op.shape.size_bytes() > most_bytes)
      continue;
    for (int side : {0, 1}) {
      if (is_invariant[op.operands[1 - side].index] && JoinsBatchedPart(body, op, side, is_batched))
        sides[id] = side;
    }
  }
  if (sides.empty()) return std::nullopt;
  return RebuildWhile(
      loop.builder(), loop.instruction(), loop.operand(0).operands(),
      [&](Builder& b, const Tensors& state) { return InlineRegion(b, ConditionOf(loop), state); },
      [&](Builder& b, const Tensors& state) {
        auto split = [&](InstId id, const Tensors& operands) -> std::optional<Tensor> {
          if (!sides.contains(id)) return std::nullopt;
          return Split(b.Copy(body[id], operands), sides[id]);
        };
        return InlineRegion(b, body, state, split);
      });
}

}  // namespace xjitc
