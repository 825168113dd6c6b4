// Simplifies a `reduce` by what its operands are made of.

#include <algorithm>
#include <utility>

#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/common/scalar_computations.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

const Dims& Reduced(Tensor op) { return op.attrs<ReduceAttrs>().dimensions; }

// The same reduction of one array, on another operand.
Tensor ReduceLike(Tensor op, Tensor x, Dims dimensions) {
  std::ranges::sort(dimensions);
  ReduceAttrs attrs = {std::move(dimensions), op.attrs<ReduceAttrs>().to_apply};
  return op.builder().Op(kReduce, {x, op.operand(1)}, attrs);
}

// A reduction of one element combines it with the initial value.
std::optional<Tensor> ReduceOneElement(Tensor op) {
  const Dims& dims = op.operand(0).dims();
  if (Product(Pick(dims, Reduced(op))) != 1 || !IsScalarMath(Reducer(op))) return std::nullopt;
  Dims kept = Pick(dims, Complement(Reduced(op), std::ssize(dims)));
  Tensors operands = op.operands(), initial, values;
  for (size_t i = 0, count = operands.size() / 2; i < count; ++i) {
    initial.push_back(Broadcast(operands[count + i], kept));
    values.push_back(Reshape(operands[i], kept));
  }
  return PackLike(op, ApplyToElements(op.builder(), Reducer(op), Join(initial, values), kept));
}

// The two dimensions whose positions `mask` finds equal.
std::optional<Dims> DiagonalDimensions(Tensor mask) {
  std::optional<Equality> equality = MatchEquality(mask);
  if (!equality) return std::nullopt;
  const auto& [test, dimensions] = *equality;
  std::optional<int64_t> rows = CountedDimension(test.operand(0));
  std::optional<int64_t> columns = CountedDimension(test.operand(1));
  return rows && columns ? std::optional(Pick(dimensions, {*rows, *columns})) : std::nullopt;
}

// reduce(reduce(x)) => reduce(x)
std::optional<Tensor> MergeReductions(Tensor op) {
  Tensor inner = op.operand(0);
  if (inner.opcode() != kReduce || !HasOneUse(inner) || !Same(inner.operand(1), op.operand(1))) {
    return std::nullopt;
  }
  // Any other initial value would count fewer times than it does in XLA.
  if (!StartsFromIdentity(op) || MatchCombiner(Reducer(op)) != MatchCombiner(Reducer(inner)))
    return std::nullopt;
  Tensor x = inner.operand(0);
  Dims kept = Complement(Reduced(inner), x.rank());
  return ReduceLike(op, x, Join(Reduced(inner), Pick(kept, Reduced(op))));
}

// reduce(reshape(x)) => reshape(reduce(x)), where only dimensions of size 1 come and go.
std::optional<Tensor> ReduceBeforeUnitReshape(Tensor op) {
  Tensor reshape = op.operand(0);
  if (!IsUnitReshape(reshape)) return std::nullopt;
  Tensor x = reshape.operand(0);
  Dims from = NonUnitDimensions(reshape.dims()), to = NonUnitDimensions(x.dims()), dimensions;
  for (size_t i = 0; i < from.size(); ++i) {
    if (Contains(Reduced(op), from[i])) dimensions.push_back(to[i]);
  }
  return Reshape(ReduceLike(op, x, dimensions), op.dims());
}

// reduce(transpose(x)) => transpose(reduce(x)), which moves fewer elements.
std::optional<Tensor> ReduceBeforeTranspose(Tensor op) {
  Tensor transpose = op.operand(0);
  if (transpose.opcode() != kTranspose || !MatchCombiner(Reducer(op))) return std::nullopt;
  const Dims& permutation = DimensionsOf(transpose);
  Dims dimensions = Pick(permutation, Reduced(op));
  Dims kept = Complement(dimensions, transpose.rank());
  Dims order = Pick(permutation, Complement(Reduced(op), transpose.rank()));
  for (int64_t& d : order) d = IndexOf(kept, d);
  return Transpose(ReduceLike(op, transpose.operand(0), dimensions), order);
}

// reduce(broadcast(x)) => broadcast(reduce(x)). A sum of n copies is a product with n, and their
// maximum is any of them.
std::optional<Tensor> ReduceBeforeBroadcast(Tensor op) {
  Tensor broadcast = op.operand(0);
  std::optional<Opcode> combiner = MatchCombiner(Reducer(op));
  if (broadcast.opcode() != kBroadcast || !combiner) return std::nullopt;
  Tensor x = broadcast.operand(0);
  Dims kept = Complement(Reduced(op), broadcast.rank()), dimensions, remaining;
  for (int64_t i = 0; i < x.rank(); ++i) {
    int64_t d = DimensionsOf(broadcast)[i];
    Contains(kept, d) ? remaining.push_back(IndexOf(kept, d)) : dimensions.push_back(i);
  }
  int64_t copies =
      Product(Pick(broadcast.dims(), Reduced(op))) / Product(Pick(x.dims(), dimensions));
  if (copies > 1 && (combiner == kMultiply || combiner == kXor)) return std::nullopt;
  if (copies > 1 && combiner == kAdd) x = x * copies;
  return Broadcast(ReduceLike(op, x, dimensions), op.dims(), remaining);
}

bool IsSum(Tensor op) { return IsNumber(op.operand(1), 0) && MatchCombiner(Reducer(op)) == kAdd; }

// sum(x + 0) => sum(x). The +0 that a sum starts from has already done away with -0.
std::optional<Tensor> SumWithoutZeros(Tensor op) {
  Tensor x = op.operand(0);
  if (x.opcode() != kAdd || !IsNumber(x.operand(1), 0) || !HasOneUse(x) || !IsSum(op))
    return std::nullopt;
  return ReduceLike(op, x.operand(0), Reduced(op));
}

// sum(dot(x, y)) => dot(x, y), where only dimensions of the batch are summed.
std::optional<Tensor> ContractBatch(Tensor op) {
  Tensor dot = op.operand(0);
  if (dot.opcode() != kDot || !HasOneUse(dot) || !IsSum(op) || Reduced(op).empty())
    return std::nullopt;
  Factors factors = FactorsOf(dot);
  int64_t batch_rank = std::ssize(factors[0].batch);
  if (std::ranges::max(Reduced(op)) >= batch_rank) return std::nullopt;
  for (Factor& factor : factors) {
    factor.contracting = Join(Pick(factor.batch, Reduced(op)), factor.contracting);
    factor.batch = Pick(factor.batch, Complement(Reduced(op), batch_rank));
  }
  return DotLike(dot, factors);
}

// sum(select(i == j, x[i, j], 0)) => sum(x[i, i]), which is how JAX takes a trace.
std::optional<Tensor> SumDiagonal(Tensor op) {
  Tensor masked = op.operand(0);
  if (masked.opcode() != kSelect || !IsNumber(masked.operand(2), 0) || !IsSum(op) ||
      Reduced(op).size() != 2) {
    return std::nullopt;
  }
  std::optional<Dims> pair = DiagonalDimensions(masked.operand(0));
  if (!pair || !std::ranges::is_permutation(*pair, Reduced(op))) return std::nullopt;
  std::ranges::sort(*pair);
  Tensor x = masked.operand(1);
  GatherAttrs attrs = {.offset_dims = Sequence(0, op.rank()),
                       .collapsed_slice_dims = *pair,
                       .start_index_map = *pair,
                       .index_vector_dim = 1,
                       .slice_sizes = x.dims()};
  for (int64_t d : *pair) attrs.slice_sizes[d] = 1;
  int64_t length = std::ranges::min(Pick(x.dims(), *pair));
  Tensor places = Iota(op.builder(), IndexType(length), {length, 2}, 0);
  return ReduceLike(op, op.builder().Op(kGather, {x, places}, attrs), {op.rank()});
}

// `reducer` with s32 in place of s64, if all that it does with those values is to compare them
// and choose between them.
std::optional<ComputationId> WithNarrowPositions(Module& module, const Computation& reducer) {
  auto is_wide = [&](InstId id) { return reducer[id].shape == Shape::Array(kS64); };
  for (InstId id : reducer.ids()) {
    Opcode opcode = reducer[id].opcode;
    bool suits =
        opcode == kParameter || opcode == kSelect || opcode == kCompare || opcode == kMakeTuple;
    if (!suits && (is_wide(id) || std::ranges::any_of(reducer[id].operands, is_wide)))
      return std::nullopt;
  }
  Builder builder(module, reducer.name + ".narrow");
  Tensors values(reducer.size());
  for (InstId id : reducer.Parameters())
    values[id.index] =
        builder.Parameter(is_wide(id) ? Shape::Array(kS32) : reducer[id].shape, reducer[id].name);
  for (InstId id : reducer.ids()) {
    const Instruction& op = reducer[id];
    if (op.opcode == kParameter) continue;
    Tensors operands;
    for (InstId operand : op.operands) operands.push_back(values[operand.index]);
    values[id.index] = is_wide(id) || op.opcode == kMakeTuple ? builder.Op(op.opcode, operands)
                                                              : builder.Copy(op, operands);
  }
  return builder.Finish(values[reducer.root.index]);
}

// argmax(x, s64 positions) => convert(argmax(x, s32 positions)), of which a register holds more.
std::optional<Tensor> NarrowPositions(Tensor op) {
  if (op.shape().elements.size() != 2 || !IsScalarMath(Reducer(op))) return std::nullopt;
  Tensors operands = op.operands();
  Tensor positions = operands[1];
  Tensor iota = positions.opcode() == kBroadcast ? positions.operand(0) : positions;
  std::optional<int64_t> first = IntegerOf(operands[3]);
  if (iota.opcode() != kIota || iota.type() != kS64 || operands[0].type() == kS64 ||
      !std::in_range<int32_t>(ElementCount(iota)) || !first || !std::in_range<int32_t>(*first)) {
    return std::nullopt;
  }
  Builder& builder = op.builder();
  std::optional<ComputationId> reducer = WithNarrowPositions(builder.module(), Reducer(op));
  if (!reducer) return std::nullopt;
  operands[1] = builder.Op(kIota, {}, iota.instruction().attrs, Shape::Array(kS32, iota.dims()));
  if (!Same(iota, positions))
    operands[1] = Broadcast(operands[1], positions.dims(), DimensionsOf(positions));
  operands[3] = Convert(operands[3], kS32);
  Tensors results = Unpack(builder.Op(kReduce, operands, ReduceAttrs{Reduced(op), *reducer}));
  return Pack({results[0], Convert(results[1], kS64)});
}

}  // namespace

std::optional<Tensor> SimplifyReductions(Tensor op) {
  if (op.opcode() != kReduce) return std::nullopt;
  if (op.shape().is_tuple()) return FirstOf(op, ReduceOneElement, NarrowPositions);
  return FirstOf(op, ReduceOneElement, MergeReductions, ReduceBeforeUnitReshape,
                 ReduceBeforeTranspose, ReduceBeforeBroadcast, SumWithoutZeros, ContractBatch,
                 SumDiagonal);
}

}  // namespace xjitc
