// A dot need not multiply a row again that its factor merely repeats, as the messages of a graph
// network repeat each node's features for all its edges.

#include <algorithm>
#include <numeric>
#include <utility>

#include "passes/common/factors.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

constexpr int64_t kMinRepeats = 2;
// Fewer terms than these take no longer than the reading and adding of their sums.
constexpr int64_t kMinTerms = 24;
constexpr int64_t kMinResults = 2048;

// Whether `x` is a gather of rows that run along its last dimension, with more rows than there are.
bool GathersRepeatedRows(Tensor x) {
  if (x.opcode() != kGather || x.rank() == 0) return false;
  const auto& attrs = x.attrs<GatherAttrs>();
  Tensor table = x.operand(0);
  int64_t last = table.rank() - 1;
  return Contains(attrs.offset_dims, x.rank() - 1) && !Contains(attrs.start_index_map, last) &&
         x.dim(-1) == table.dim(-1) && attrs.slice_sizes[last] == x.dim(-1) && x.dim(-1) > 1 &&
         ElementCount(x) >= kMinRepeats * ElementCount(table);
}

// A select that takes whole rows, or fills them with one value, as `jnp.take` does out of bounds.
bool FillsRows(Tensor x) {
  return x.opcode() == kSelect && x.operand(0).opcode() == kBroadcast &&
         !Contains(DimensionsOf(x.operand(0)), x.rank() - 1) && SplatOf(x.operand(2)) != nullptr;
}

// The rows from which `x` comes, by at most a fill and then a convert.
Tensor SourceOfRows(Tensor x) {
  if (x.opcode() == kConvert) x = x.operand(0);
  return FillsRows(x) ? x.operand(1) : x;
}

bool RepeatsRows(Tensor x) {
  if (x.opcode() != kBroadcast) return GathersRepeatedRows(SourceOfRows(x));
  return Contains(DimensionsOf(x), x.rank() - 1) &&
         ElementCount(x) >= kMinRepeats * ElementCount(x.operand(0));
}

// dot(x[i], w) => dot(x, w)[i]
Tensor MultiplyBeforeGather(Tensor op, const Factors& factors) {
  auto multiply = [&](Tensor x) {
    return DotLike(op, {Factor{Convert(x, op.type()), {}, {x.rank() - 1}}, factors[1]});
  };
  Tensor given = factors[0].value, rows = SourceOfRows(given);
  GatherAttrs attrs = rows.attrs<GatherAttrs>();
  attrs.slice_sizes.back() = op.dim(-1);
  Tensor result = op.builder().Op(kGather, {multiply(rows.operand(0)), rows.operand(1)}, attrs);
  if (given.opcode() == kConvert) given = given.operand(0);
  if (Same(given, rows)) return result;
  Tensor is_taken =
      Broadcast(given.operand(0).operand(0), op.dims(), DimensionsOf(given.operand(0)));
  return Select(is_taken, result, multiply(given.operand(2)));
}

// dot(concatenate(a, b), w) => dot(a, w[:n]) + dot(b, w[n:]), for each part that repeats rows. The
// others stay together.
std::optional<Tensor> MultiplyParts(Tensor op, const Factors& factors) {
  const auto& [rows, weights] = factors;
  int64_t last = rows.value.rank() - 1;
  Tensor whole = rows.value.opcode() == kConvert ? rows.value.operand(0) : rows.value;
  if (whole.opcode() != kConcatenate || DimensionsOf(whole)[0] != last) return std::nullopt;
  auto stands_alone = [](Tensor part) { return part.dim(-1) >= kMinTerms && RepeatsRows(part); };
  Tensors parts = whole.operands(), together, sums;
  if (std::ranges::none_of(parts, stands_alone)) return std::nullopt;
  int64_t end = 0;
  auto multiply = [&](Tensor part) {
    Factors own = factors;
    own[0].value = Convert(part, op.type());
    own[1].value = SliceInDim(weights.value, weights.contracting[0], end, end + part.dim(-1));
    end += part.dim(-1);
    sums.push_back(DotLike(op, own));
  };
  for (Tensor part : parts) {
    if (!stands_alone(part)) {
      together.push_back(part);
      continue;
    }
    if (!together.empty()) multiply(Concatenate(std::exchange(together, {}), last));
    multiply(part);
  }
  if (!together.empty()) multiply(Concatenate(together, last));
  return std::accumulate(sums.begin() + 1, sums.end(), sums[0],
                         [](Tensor a, Tensor b) { return a + b; });
}

}  // namespace

std::optional<Tensor> SimplifyRepeatedRows(Tensor op) {
  if (op.opcode() != kDot || ElementCount(op) < kMinResults || op.type() == kPred)
    return std::nullopt;
  Factors factors = FactorsOf(op);
  const auto& [rows, weights] = factors;
  if (!rows.batch.empty() || rows.contracting != Dims{rows.value.rank() - 1} ||
      weights.value.rank() != 2 || rows.value.dim(-1) < kMinTerms) {
    return std::nullopt;
  }
  return GathersRepeatedRows(SourceOfRows(rows.value)) ? MultiplyBeforeGather(op, factors)
                                                       : MultiplyParts(op, factors);
}

}  // namespace xjitc
