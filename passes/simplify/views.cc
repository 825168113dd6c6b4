// Merges chains of reshapes, transposes, reversals, slices, pads and concatenations.

#include <algorithm>

#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// Rules that go through all the parts of a concatenation would otherwise take quadratic time.
constexpr size_t kMaxParts = 64;

// reshape(reshape(x)) => reshape(x)
std::optional<Tensor> MergeReshapes(Tensor op) {
  Tensor x = op.operand(0);
  if (x.opcode() == kReshape) return Reshape(x.operand(0), op.dims());
  return x.dims() == op.dims() ? std::optional(x) : std::nullopt;
}

// f(reshape(x), reshape(y)) => reshape(f(x, y)), where the reshapes add dimensions of size 1. They
// then meet those that take them away again.
std::optional<Tensor> ComputeBeforeUnsqueezing(Tensor op) {
  Dims squeezed = Squeezed(op.dims());
  if (squeezed == op.dims()) return std::nullopt;
  Tensors operands = op.operands();
  for (Tensor x : operands) {
    bool cancels = x.opcode() == kReshape && x.operand(0).dims() == squeezed;
    bool is_free = x.opcode() == kBroadcast || SplatOf(x) != nullptr;
    if (!cancels && !is_free && !squeezed.empty()) return std::nullopt;
  }
  for (Tensor& x : operands) x = Reshape(x, squeezed);
  return Reshape(WithOperands(op, operands, squeezed), op.dims());
}

// transpose(transpose(x, p), q) => transpose(x, r), where r[i] = p[q[i]].
std::optional<Tensor> MergeTransposes(Tensor op) {
  Tensor inner = op.operand(0);
  if (inner.opcode() != kTranspose) return std::nullopt;
  return Transpose(inner.operand(0), Pick(DimensionsOf(inner), DimensionsOf(op)));
}

// A transpose that moves only dimensions of size 1 is a reshape.
std::optional<Tensor> TransposeToReshape(Tensor op) {
  if (!std::ranges::is_sorted(Pick(DimensionsOf(op), NonUnitDimensions(op.dims())))) {
    return std::nullopt;
  }
  return Reshape(op.operand(0), op.dims());
}

// Reversing a dimension twice, or one of size 1, changes nothing.
std::optional<Tensor> MergeReversals(Tensor op) {
  Tensor x = op.operand(0);
  Dims all = DimensionsOf(op);
  if (x.opcode() == kReverse) {
    all = Join(std::move(all), DimensionsOf(x));
    x = x.operand(0);
  }
  Dims reversed = NonUnitDimensions(op.dims());
  std::erase_if(reversed, [&](int64_t d) { return std::ranges::count(all, d) != 1; });
  if (Same(x, op.operand(0)) && reversed == DimensionsOf(op) && !reversed.empty()) {
    return std::nullopt;
  }
  return Reverse(x, reversed);
}

// `count` elements, with no slack in the limit or the stride.
SliceDimension Take(int64_t start, int64_t count, int64_t stride) {
  return {start, start + (count - 1) * stride + 1, count == 1 ? 1 : stride};
}

// slice(slice(x)) => slice(x)
std::optional<Tensor> MergeSlices(Tensor op) {
  Tensor x = op.operand(0);
  if (x.dims() == op.dims()) return x;
  if (x.opcode() != kSlice) return std::nullopt;
  std::vector<SliceDimension> slice = x.attrs<SliceAttrs>().slice;
  for (int64_t d = 0; d < op.rank(); ++d) {
    const SliceDimension& outer = op.attrs<SliceAttrs>().slice[d];
    int64_t stride = op.dim(d) == 1 ? 1 : slice[d].stride * outer.stride;
    slice[d] = Take(slice[d].start + outer.start * slice[d].stride, op.dim(d), stride);
  }
  return Slice(x.operand(0), slice);
}

// slice(reshape(x)) => reshape(slice(x)), where only dimensions of size 1 come and go.
std::optional<Tensor> SliceBeforeUnitReshape(Tensor op) {
  Tensor reshape = op.operand(0);
  if (!IsUnitReshape(reshape)) return std::nullopt;
  Tensor x = reshape.operand(0);
  Dims from = NonUnitDimensions(reshape.dims()), to = NonUnitDimensions(x.dims());
  std::vector<SliceDimension> slice(x.rank(), {0, 1, 1});
  for (size_t i = 0; i < to.size(); ++i) slice[to[i]] = op.attrs<SliceAttrs>().slice[from[i]];
  return Reshape(Slice(x, slice), op.dims());
}

// Of the `count` elements that `range` takes, those that lie in [begin, end), by their number.
std::pair<int64_t, int64_t> TakenBetween(const SliceDimension& range, int64_t count, int64_t begin,
                                         int64_t end) {
  return {std::clamp<int64_t>(CeilDiv(begin - range.start, range.stride), 0, count),
          std::clamp<int64_t>(CeilDiv(end - range.start, range.stride), 0, count)};
}

// slice(concatenate(a, b, c)) => concatenate(slice(a), slice(b)), of the parts that it touches.
std::optional<Tensor> SliceParts(Tensor op) {
  Tensor whole = op.operand(0);
  if (whole.opcode() != kConcatenate || whole.instruction().operands.size() > kMaxParts) {
    return std::nullopt;
  }
  int64_t d = DimensionsOf(whole)[0];
  std::vector<SliceDimension> slice = op.attrs<SliceAttrs>().slice;
  SliceDimension range = slice[d];
  Tensors pieces;
  int64_t offset = 0;
  for (Tensor part : whole.operands()) {
    auto [first, end] = TakenBetween(range, op.dim(d), offset, offset + part.dim(d));
    slice[d] = Take(range.start + first * range.stride - offset, end - first, range.stride);
    if (first < end) pieces.push_back(Slice(part, slice));
    offset += part.dim(d);
  }
  if (pieces.size() > 1 && !HasOneUse(whole) && ElementCount(whole) > kMaxRebuiltElements)
    return std::nullopt;
  return Concatenate(pieces, d);
}

// slice(pad(x)) => pad(slice(x)), which often leaves no padding, or nothing else.
std::optional<Tensor> SliceBeforePadding(Tensor op) {
  Tensor padded = op.operand(0);
  if (padded.opcode() != kPad) return std::nullopt;
  Tensor x = padded.operand(0);
  std::vector<SliceDimension> slice;
  std::vector<PadDimension> padding;
  for (int64_t d = 0; d < op.rank(); ++d) {
    const PadDimension& pad = padded.attrs<PadAttrs>().padding[d];
    SliceDimension range = op.attrs<SliceAttrs>().slice[d];
    int64_t spacing = pad.interior + 1;
    if (op.dim(d) == 1) range.stride = spacing;
    if (range.stride % spacing != 0) return std::nullopt;
    auto [first, end] = TakenBetween(range, op.dim(d), pad.low, pad.low + x.dim(d) * spacing);
    if (first == end || (range.start - pad.low) % spacing != 0) {
      return Broadcast(padded.operand(1), op.dims());
    }
    int64_t start = (range.start + first * range.stride - pad.low) / spacing;
    slice.push_back(Take(start, end - first, range.stride / spacing));
    padding.push_back({first, op.dim(d) - end});
  }
  if (!HasOneUse(padded) && std::ranges::count(padding, PadDimension{}) < op.rank()) {
    return std::nullopt;
  }
  return Pad(Slice(x, slice), padded.operand(1), padding);
}

// pad(x, -1) => slice(x): edges that cut are left to a slice.
std::optional<Tensor> CutBeforePadding(Tensor op) {
  Tensor x = op.operand(0);
  std::vector<PadDimension> padding = op.attrs<PadAttrs>().padding;
  std::vector<SliceDimension> slice;
  for (int64_t d = 0; d < op.rank(); ++d) {
    PadDimension& pad = padding[d];
    int64_t spacing = pad.interior + 1;
    auto [first, end] = TakenBetween({pad.low, 0, spacing}, x.dim(d), 0, op.dim(d));
    if (first == end) return Broadcast(op.operand(1), op.dims());
    slice.push_back({first, end, 1});
    pad = {pad.low + first * spacing, pad.high + (x.dim(d) - end) * spacing,
           end - first == 1 ? 0 : pad.interior};
  }
  bool pads = std::ranges::count(padding, PadDimension{}) < op.rank();
  if (pads && padding == op.attrs<PadAttrs>().padding) return std::nullopt;
  return Pad(Slice(x, slice), op.operand(1), padding);
}

// pad(pad(x, v), v) => pad(x, v), and pad(broadcast(v), v) => broadcast(v).
std::optional<Tensor> MergePads(Tensor op) {
  Tensor inner = op.operand(0), value = op.operand(1);
  if (inner.opcode() == kBroadcast && Same(inner.operand(0), value)) {
    return Broadcast(value, op.dims());
  }
  if (inner.opcode() != kPad || !Same(inner.operand(1), value)) return std::nullopt;
  std::vector<PadDimension> padding = inner.attrs<PadAttrs>().padding;
  for (int64_t d = 0; d < op.rank(); ++d) {
    const PadDimension& outer = op.attrs<PadAttrs>().padding[d];
    int64_t spacing = outer.interior + 1;
    padding[d] = {outer.low + padding[d].low * spacing, outer.high + padding[d].high * spacing,
                  (padding[d].interior + 1) * spacing - 1};
  }
  return Pad(inner.operand(0), value, padding);
}

// The one value that two neighbours along `d` make, if they continue a slice or a broadcast.
std::optional<Tensor> JoinNeighbours(Tensor a, Tensor b, int64_t d) {
  Dims dims = a.dims();
  dims[d] += b.dim(d);
  if (SplatOf(a) != nullptr && SplatOf(b) != nullptr &&
      SplatOf(a)->GetBits(0) == SplatOf(b)->GetBits(0)) {
    return Splat(a.builder(), *SplatOf(a), dims);
  }
  if (a.opcode() != kSlice || b.opcode() != kSlice || !Same(a.operand(0), b.operand(0))) {
    return std::nullopt;
  }
  std::vector<SliceDimension> slice = a.attrs<SliceAttrs>().slice;
  std::vector<SliceDimension> next = b.attrs<SliceAttrs>().slice;
  if (slice[d].stride != 1 || next[d].stride != 1 || slice[d].limit != next[d].start) {
    return std::nullopt;
  }
  slice[d] = next[d] = {slice[d].start, next[d].limit, 1};
  return slice == next ? std::optional(Slice(a.operand(0), slice)) : std::nullopt;
}

// concatenate(concatenate(a, b), x[0:2], x[2:4]) => concatenate(a, b, x[0:4])
std::optional<Tensor> MergeParts(Tensor op) {
  int64_t d = DimensionsOf(op)[0];
  Tensors operands = op.operands(), parts;
  bool changed = operands.size() == 1;
  for (Tensor operand : operands) {
    bool opens = operand.opcode() == kConcatenate && DimensionsOf(operand)[0] == d &&
                 HasOneUse(operand) &&
                 operands.size() + operand.instruction().operands.size() <= kMaxParts;
    for (Tensor part : opens ? operand.operands() : Tensors{operand}) {
      std::optional<Tensor> joined =
          parts.empty() ? std::nullopt : JoinNeighbours(parts.back(), part, d);
      if (joined) parts.pop_back();
      parts.push_back(joined.value_or(part));
      changed = changed || opens || joined.has_value();
    }
  }
  return changed ? std::optional(Concatenate(parts, d)) : std::nullopt;
}

// concatenate(x, x, x) => broadcast(x), along a dimension of size 1.
std::optional<Tensor> RepeatPart(Tensor op) {
  Tensor x = op.operand(0);
  int64_t d = DimensionsOf(op)[0];
  if (std::ranges::count(op.instruction().operands, x.id()) != op.dim(d)) return std::nullopt;
  Dims others = Complement({d}, op.rank());
  return Broadcast(Reshape(x, Pick(x.dims(), others)), op.dims(), others);
}

// The dimension that a concatenation, or a pad of one dimension's edges, is pieced together along.
std::optional<int64_t> SeamDimension(Tensor x) {
  if (x.opcode() == kConcatenate) return DimensionsOf(x)[0];
  if (x.opcode() != kPad) return std::nullopt;
  const std::vector<PadDimension>& padding = x.attrs<PadAttrs>().padding;
  auto padded = std::ranges::find_if(padding, [](auto& pad) { return pad != PadDimension{}; });
  if (std::ranges::count(padding, PadDimension{}) != x.rank() - 1 || padded->interior != 0) {
    return std::nullopt;
  }
  return padded - padding.begin();
}

// Where each of its pieces ends along `d`.
Dims PieceEnds(Tensor x, int64_t d) {
  if (x.opcode() == kPad) {
    const PadDimension& padding = x.attrs<PadAttrs>().padding[d];
    return {padding.low, x.dim(d) - padding.high, x.dim(d)};
  }
  Dims ends;
  for (Tensor part : x.operands()) ends.push_back(part.dim(d) + (ends.empty() ? 0 : ends.back()));
  return ends;
}

// pad(a, 0) + pad(b, 0) => concatenate(a + 0, b + 0), if the two do not overlap. This is the
// gradient of taking an array apart.
std::optional<Tensor> AddDisjointPieces(Tensor op) {
  Tensor a = op.operand(0), b = op.operand(1);
  std::optional<int64_t> d = SeamDimension(a);
  if (!d || d != SeamDimension(b)) return std::nullopt;
  Dims ends = Join(PieceEnds(a, *d), PieceEnds(b, *d));
  if (ends.size() > kMaxParts) return std::nullopt;
  std::ranges::sort(ends);
  Tensors sums;
  int64_t begin = 0;
  for (int64_t end : ends) {
    if (end <= begin) continue;
    Tensor from_a = SliceInDim(a, *d, begin, end), from_b = SliceInDim(b, *d, begin, end);
    if (end - begin == op.dim(*d) || !(IsNumber(from_a, 0) || IsNumber(from_b, 0))) {
      return std::nullopt;
    }
    sums.push_back(from_a + from_b);
    begin = end;
  }
  return Concatenate(sums, *d);
}

// A part of an array that may hold anything may as well be zero, which needs no memory.
std::optional<Tensor> SliceUninitialized(Tensor op) {
  if (!IsUninitialized(op.operand(0).instruction())) return std::nullopt;
  return FullLike(op, 0);
}

}  // namespace

std::optional<Tensor> SimplifyViews(Tensor op) {
  switch (op.opcode()) {
    case kReshape:
      return MergeReshapes(op);
    case kTranspose:
      return FirstOf(op, MergeTransposes, TransposeToReshape);
    case kReverse:
      return MergeReversals(op);
    case kSlice:
      return FirstOf(op, MergeSlices, SliceBeforeUnitReshape, SliceParts, SliceBeforePadding,
                     SliceUninitialized);
    case kPad:
      return FirstOf(op, CutBeforePadding, MergePads);
    case kConcatenate:
      return FirstOf(op, MergeParts, RepeatPart);
    case kAdd:
      return FirstOf(op, ComputeBeforeUnsqueezing, AddDisjointPieces);
    default:
      return IsElementwise(op.opcode()) ? ComputeBeforeUnsqueezing(op) : std::nullopt;
  }
}

}  // namespace xjitc
