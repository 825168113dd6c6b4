// Moves broadcasts later, so that the ops before them work on fewer elements.

#include <algorithm>

#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// An iota of several dimensions repeats one of a single dimension.
std::optional<Tensor> SplitIota(Tensor op) {
  int64_t dimension = op.attrs<IotaAttrs>().iota_dimension;
  if (op.rank() == 1) return std::nullopt;
  return Broadcast(Iota(op.builder(), op.type(), {op.dim(dimension)}, 0), op.dims(), {dimension});
}

// broadcast(broadcast(x)) => broadcast(x)
std::optional<Tensor> MergeBroadcasts(Tensor op) {
  Tensor inner = op.operand(0);
  if (inner.opcode() != kBroadcast) return std::nullopt;
  return Broadcast(inner.operand(0), op.dims(), Pick(DimensionsOf(op), DimensionsOf(inner)));
}

// Leaves it to a reshape to drop dimensions of size 1, and to a transpose to reorder the others. A
// broadcast that then repeats nothing is a reshape itself.
std::optional<Tensor> KeepOnlyRepetition(Tensor op) {
  Tensor x = op.operand(0);
  const Dims& dimensions = DimensionsOf(op);
  Dims kept = NonUnitDimensions(x.dims());
  if (std::ssize(kept) < x.rank()) {
    return Broadcast(Reshape(x, Pick(x.dims(), kept)), op.dims(), Pick(dimensions, kept));
  }
  if (!std::ranges::is_sorted(dimensions)) {
    std::ranges::sort(kept, {}, [&](int64_t d) { return dimensions[d]; });
    return Broadcast(Transpose(x, kept), op.dims(), Pick(dimensions, kept));
  }
  if (ElementCount(x) == ElementCount(op)) return Reshape(x, op.dims());
  return std::nullopt;
}

// reshape(broadcast(x)) => broadcast(reshape(x)), unless a new dimension would mix some that x has
// with some that are repeated.
std::optional<Tensor> ReshapeBeforeBroadcast(Tensor op, Tensor broadcast) {
  struct Run {
    int64_t size;
    bool is_repeated;
  };
  std::vector<Run> runs;
  for (int64_t d : NonUnitDimensions(broadcast.dims())) {
    bool is_repeated = !Contains(DimensionsOf(broadcast), d);
    if (runs.empty() || runs.back().is_repeated != is_repeated) runs.push_back({1, is_repeated});
    runs.back().size *= broadcast.dim(d);
  }
  Dims dimensions;
  auto run = runs.begin();
  for (int64_t d : NonUnitDimensions(op.dims())) {
    if (run->size % op.dim(d) != 0) return std::nullopt;
    if (!run->is_repeated) dimensions.push_back(d);
    run->size /= op.dim(d);
    if (run->size == 1) ++run;
  }
  Tensor x = Reshape(broadcast.operand(0), Pick(op.dims(), dimensions));
  return Broadcast(x, op.dims(), dimensions);
}

// view(broadcast(x)) => broadcast(view(x))
std::optional<Tensor> ViewBeforeBroadcast(Tensor op) {
  Tensor broadcast = op.operand(0);
  if (broadcast.opcode() != kBroadcast) return std::nullopt;
  if (op.opcode() == kReshape) return ReshapeBeforeBroadcast(op, broadcast);
  Tensor x = broadcast.operand(0);
  Dims dimensions = DimensionsOf(broadcast);
  if (op.opcode() == kTranspose) {
    dimensions = Pick(InversePermutation(DimensionsOf(op)), dimensions);
  } else if (op.opcode() == kSlice) {
    x = Slice(x, Pick(op.attrs<SliceAttrs>().slice, dimensions));
  } else if (op.opcode() == kReverse) {
    Dims reversed = Sequence(0, x.rank());
    std::erase_if(reversed, [&](int64_t d) { return !Contains(DimensionsOf(op), dimensions[d]); });
    x = Reverse(x, reversed);
  } else {
    Tensors starts;
    for (int64_t d : dimensions) starts.push_back(op.operand(1 + d));
    x = DynamicSlice(x, starts, Pick(op.dims(), dimensions));
  }
  return Broadcast(x, op.dims(), dimensions);
}

// f(broadcast(x), broadcast(y)) => broadcast(f(x, y)), along the dimensions that all repeat.
std::optional<Tensor> ComputeBeforeBroadcast(Tensor op) {
  Tensors operands = op.operands();
  Dims varying;
  for (Tensor operand : operands) {
    if (operand.opcode() != kBroadcast) return std::nullopt;
    varying = Join(std::move(varying), DimensionsOf(operand));
  }
  varying = Complement(Complement(varying, op.rank()), op.rank());
  Dims dims = Pick(op.dims(), varying);
  if (Product(dims) == ElementCount(op)) return std::nullopt;
  for (Tensor& operand : operands) {
    Dims dimensions = DimensionsOf(operand);
    for (int64_t& d : dimensions) d = IndexOf(varying, d);
    operand = Broadcast(operand.operand(0), dims, dimensions);
  }
  return Broadcast(WithOperands(op, operands, dims), op.dims(), varying);
}

}  // namespace

std::optional<Tensor> SimplifyBroadcasts(Tensor op) {
  switch (op.opcode()) {
    case kIota:
      return SplitIota(op);
    case kBroadcast:
      return FirstOf(op, MergeBroadcasts, KeepOnlyRepetition);
    case kReshape:
    case kTranspose:
    case kSlice:
    case kReverse:
    case kDynamicSlice:
      return ViewBeforeBroadcast(op);
    default:
      return IsElementwise(op.opcode()) ? ComputeBeforeBroadcast(op) : std::nullopt;
  }
}

}  // namespace xjitc
