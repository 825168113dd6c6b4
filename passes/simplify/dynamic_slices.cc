// Simplifies `dynamic-slice` and `dynamic-update-slice`, above all where the starts are known.

#include <algorithm>

#include "ir/rewrite/values.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

// The part of an array that one of the two ops reads or writes.
struct Box {
  explicit Box(Tensor op) : array(op.operand(0)) {
    bool is_update = op.opcode() == kDynamicUpdateSlice;
    sizes = is_update ? op.operand(1).dims() : op.dims();
    starts = Subrange(op.operands(), is_update ? 2 : 1, std::ssize(op.instruction().operands));
  }

  // Once it is clamped.
  std::optional<int64_t> KnownStart(int64_t d) const {
    int64_t last = array.dim(d) - sizes[d];
    std::optional<int64_t> start = last == 0 ? 0 : IntegerOf(starts[d]);
    return start ? std::optional(std::clamp<int64_t>(*start, 0, last)) : std::nullopt;
  }

  std::optional<std::vector<SliceDimension>> Known() const {
    std::vector<SliceDimension> slice;
    for (int64_t d = 0; d < array.rank(); ++d) {
      std::optional<int64_t> start = KnownStart(d);
      if (!start) return std::nullopt;
      slice.push_back({*start, *start + sizes[d], 1});
    }
    return slice;
  }

  bool CoversSameAs(const Box& other) const {
    return sizes == other.sizes && array.dims() == other.array.dims() &&
           std::ranges::equal(starts, other.starts, Same);
  }

  Tensor array;
  Tensors starts;
  Dims sizes;
};

// A start that is known becomes the constant that it is clamped to.
std::optional<Tensor> SettleStarts(Tensor op) {
  Box box(op);
  Tensors operands = op.operands();
  auto start = operands.end() - op.rank();
  bool changed = false;
  for (int64_t d = 0; d < op.rank(); ++d, ++start) {
    std::optional<int64_t> known = box.KnownStart(d);
    if (!known || known == IntegerOf(*start)) continue;
    *start = Scalar(op.builder(), start->type(), *known);
    changed = true;
  }
  return changed ? std::optional(WithOperands(op, operands, op.dims())) : std::nullopt;
}

std::optional<Tensor> ReadKnownBox(Tensor op) {
  std::optional<std::vector<SliceDimension>> slice = Box(op).Known();
  return slice ? std::optional(Slice(op.operand(0), *slice)) : std::nullopt;
}

// update(x, u, i)[i] => u
std::optional<Tensor> ReadWhatWasWritten(Tensor op) {
  Tensor x = op.operand(0);
  if (x.opcode() != kDynamicUpdateSlice || !Box(x).CoversSameAs(Box(op))) return std::nullopt;
  return x.operand(1);
}

// update(x, x[i], i) => x, and update(update(x, u, i), v, i) => update(x, v, i).
std::optional<Tensor> DropNeedlessWrite(Tensor op) {
  Tensor x = op.operand(0), update = op.operand(1);
  if (update.dims() == x.dims()) return update;
  if (update.opcode() == kDynamicSlice && Same(update.operand(0), x) &&
      Box(update).CoversSameAs(Box(op))) {
    return x;
  }
  if (x.opcode() == kDynamicUpdateSlice && HasOneUse(x) && Box(x).CoversSameAs(Box(op))) {
    return DynamicUpdateSlice(x.operand(0), update, Box(op).starts);
  }
  return std::nullopt;
}

// update(broadcast(v), u, known) => pad(u, v). In a small array, a band that goes all the way
// across becomes concatenate(before, u, after). So does one of a few channels, where the array has
// yet to be written or copied anyway.
std::optional<Tensor> WriteKnownBox(Tensor op) {
  Tensor x = op.operand(0), update = op.operand(1);
  std::optional<std::vector<SliceDimension>> box = Box(op).Known();
  if (!box) return std::nullopt;
  std::vector<PadDimension> padding;
  Dims cut;
  for (int64_t d = 0; d < op.rank(); ++d) {
    padding.push_back({(*box)[d].start, x.dim(d) - (*box)[d].limit});
    if (padding.back() != PadDimension{}) cut.push_back(d);
  }
  if (x.opcode() == kBroadcast && x.operand(0).rank() == 0) {
    return Pad(update, x.operand(0), padding);
  }
  if (cut.size() != 1) return std::nullopt;
  constexpr int64_t kMaxChannels = 8;
  int64_t d = cut[0];
  bool is_unwritten = x.opcode() == kParameter ||
                      (HasOneUse(x) && (IsElementwise(x.opcode()) || x.opcode() == kConcatenate));
  if (ElementCount(x) > kMaxRebuiltElements &&
      !(d == op.rank() - 1 && x.dim(d) <= kMaxChannels && is_unwritten)) {
    return std::nullopt;
  }
  Tensors parts;
  if (padding[d].low > 0) parts.push_back(SliceInDim(x, d, 0, (*box)[d].start));
  parts.push_back(update);
  if (padding[d].high > 0) parts.push_back(SliceInDim(x, d, (*box)[d].limit, x.dim(d)));
  return Concatenate(parts, d);
}

// slice(update(x, u, known)) => slice(u), if it lies within the update. Where u is most of a large
// array that is needed anyway, as a stencil's interior is, that would only store it twice.
std::optional<Tensor> SliceWhatWasWritten(Tensor op) {
  constexpr int64_t kMinLarge = 2048;
  Tensor x = op.operand(0);
  if (x.opcode() != kDynamicUpdateSlice) return std::nullopt;
  if (!HasOneUse(x) && ElementCount(x.operand(1)) > std::max(ElementCount(x) / 2, kMinLarge))
    return std::nullopt;
  std::optional<std::vector<SliceDimension>> box = Box(x).Known();
  if (!box) return std::nullopt;
  std::vector<SliceDimension> slice = op.attrs<SliceAttrs>().slice;
  for (int64_t d = 0; d < op.rank(); ++d) {
    if (slice[d].start < (*box)[d].start || slice[d].limit > (*box)[d].limit) return std::nullopt;
    slice[d].start -= (*box)[d].start;
    slice[d].limit -= (*box)[d].start;
  }
  return Slice(x.operand(1), slice);
}

}  // namespace

std::optional<Tensor> SimplifyDynamicSlices(Tensor op) {
  switch (op.opcode()) {
    case kDynamicSlice:
      return FirstOf(op, ReadKnownBox, SettleStarts, ReadWhatWasWritten);
    case kDynamicUpdateSlice:
      return FirstOf(op, DropNeedlessWrite, WriteKnownBox, SettleStarts);
    case kSlice:
      return SliceWhatWasWritten(op);
    default:
      return std::nullopt;
  }
}

}  // namespace xjitc
