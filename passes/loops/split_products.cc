#include "passes/loops/split_products.h"

#include <map>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/ops.h"
#include "passes/common/control_flow.h"
#include "passes/common/factors.h"
#include "passes/common/regions.h"

namespace xjitc {
namespace {

constexpr int64_t kMinTerms = 32;
// The part that leaves has at least one in this many of the terms.
constexpr int64_t kMaxDilution = 3;
// With more rows, the product in the loop is as quick for each term as one for all trips.
constexpr int64_t kMaxRowsToBatch = 2;

// Where to cut the concatenation on one `side` of a product: before these of its operands.
struct Cut {
  int side = 0;
  Dims starts;
};

// Cuts between the parts that can leave the loop and those that stay.
std::optional<Cut> FindCut(const Computation& body, const Instruction& dot, int side,
                           const std::vector<bool>& can_leave) {
  const auto& attrs = dot.as<DotAttrs>();
  const Dims& terms = side == 0 ? attrs.lhs_contracting_dims : attrs.rhs_contracting_dims;
  const Instruction& joined = body[dot.operands[side]];
  if (joined.opcode != kConcatenate || joined.as<DimensionsAttrs>().dimensions != terms)
    return std::nullopt;
  Cut cut{side};
  int64_t leaving = 0;
  for (int64_t i = 0; i < std::ssize(joined.operands); ++i) {
    InstId part = joined.operands[i];
    if (can_leave[part.index]) leaving += body[part].shape.dims[terms[0]];
    if (i == 0 || can_leave[part.index] != can_leave[joined.operands[i - 1].index])
      cut.starts.push_back(i);
  }
  bool pays = leaving >= kMinTerms && kMaxDilution * leaving >= joined.shape.dims[terms[0]];
  return pays && cut.starts.size() > 1 ? std::optional(cut) : std::nullopt;
}

// [a, b] @ w => a @ w[:n] + b @ w[n:]
Tensor Split(Tensor dot, const Cut& cut) {
  const Factors whole = FactorsOf(dot);
  const Tensors parts = whole[cut.side].value.operands();
  const Dims bounds = Join(cut.starts, {std::ssize(parts)});
  Tensor sum;
  int64_t begin = 0;
  for (size_t i = 0; i < cut.starts.size(); ++i) {
    Factors factors = whole;
    Factor& input = factors[cut.side];
    Factor& weights = factors[1 - cut.side];
    input.value = Concatenate(Subrange(parts, bounds[i], bounds[i + 1]), input.contracting[0]);
    weights.value = SliceInDim(weights.value, weights.contracting[0], begin, begin + input.Depth());
    begin += input.Depth();
    Tensor product = DotLike(dot, factors);
    sum = i == 0 ? product : sum + product;
  }
  return sum;
}

// `suits` is asked about a product and its side that is not the weights.
std::optional<Tensor> SplitProducts(Tensor loop, const std::vector<bool>& is_invariant,
                                    const std::vector<bool>& can_leave,
                                    absl::FunctionRef<bool(const Instruction&, int)> suits) {
  const Computation& body = BodyOf(loop);
  std::map<InstId, Cut> cuts;
  for (InstId id : body.ids()) {
    const Instruction& op = body[id];
    if (op.opcode != kDot || !IsFloat(op.shape.type)) continue;
    for (int side : {0, 1}) {
      if (!is_invariant[op.operands[1 - side].index] || !suits(op, side)) continue;
      if (std::optional<Cut> cut = FindCut(body, op, side, can_leave)) cuts[id] = *cut;
    }
  }
  if (cuts.empty()) return std::nullopt;
  return WithNewBody(loop, loop.operand(0).operands(), [&](Builder& b, const Tensors& state) {
    auto split = [&](InstId id, const Tensors& operands) -> std::optional<Tensor> {
      if (!cuts.contains(id)) return std::nullopt;
      return Split(b.Copy(body[id], operands), cuts[id]);
    };
    return InlineRegion(b, body, state, split);
  });
}

}  // namespace

std::optional<Tensor> SplitOffInvariants(Tensor loop, const std::vector<bool>& is_invariant) {
  return SplitProducts(loop, is_invariant, is_invariant,
                       [](const Instruction&, int) { return true; });
}

std::optional<Tensor> SplitOffInputs(Tensor loop, const std::vector<bool>& is_invariant,
                                     const std::vector<bool>& is_batched, int64_t most_bytes) {
  return SplitProducts(loop, is_invariant, is_batched, [&](const Instruction& dot, int side) {
    const Computation& body = BodyOf(loop);
    int64_t terms = Product(ReducedDims(body, dot));
    return dot.shape.size_bytes() <= most_bytes &&
           body[dot.operands[side]].shape.element_count() <= kMaxRowsToBatch * terms;
  });
}

}  // namespace xjitc
