#include "ir/definitions/padded_ops.h"

#include <algorithm>

#include "ir/definitions/padded_updates.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/rewrite.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

Tensor ZeroOf(Tensor x) { return Zeros(x.builder(), Shape::Array(x.type())); }

// How many places a window takes over a dimension of `size`.
Tensor WindowCount(Tensor size, const WindowDimension& window) {
  if (!size.valid()) return size;
  int64_t extent = (window.size - 1) * window.window_dilation + 1;
  Tensor dilated = Max((size - 1) * window.base_dilation + 1, 0);
  return Max((dilated + (window.padding_low + window.padding_high - extent + window.stride)) /
                 window.stride,
             0);
}

// A reshape turns runs of dimensions into runs with as many elements. Where one run is dynamic, one
// dimension of the other takes up the difference.
Sizes ReshapedSizes(const Padded& x, const Shape& result, Seams& seams) {
  Sizes sizes(result.rank());
  const Dims& dims = x.data.dims();
  for (int64_t i = 0, j = 0; i < std::ssize(dims) && j < result.rank();) {
    int64_t first_i = i, first_j = j;
    int64_t from = dims[i++], to = result.dims[j++];
    while (from != to && from * to != 0) from < to ? from *= dims[i++] : to *= result.dims[j++];
    if (first_i > 0) seams.emplace_back(first_i, first_j);
    if (std::ranges::none_of(Subrange(x.sizes, first_i, i), &Tensor::valid) || to == 0) continue;
    Dims run = Sequence(first_j, j);
    int64_t taker = *std::ranges::max_element(
        run, {}, [&](int64_t d) { return std::pair(result.is_dynamic(d), result.dims[d] > 1); });
    Tensor live = x.Size(first_i);
    for (int64_t d = first_i + 1; d < i; ++d) live = live * x.Size(d);
    sizes[taker] = live / (to / result.dims[taker]);
  }
  return sizes;
}

// Lowers one op that has a dynamic operand.
class DynamicOp {
 public:
  explicit DynamicOp(Tensor op) : op_(op) {
    for (Tensor operand : op.operands()) {
      inputs_.push_back(Padded::Of(operand));
      operands_.push_back(inputs_.back().data);
    }
  }

  std::optional<Tensor> Lower() {
    switch (op_.opcode()) {
      case kBroadcast:
        return Broadcast();
      case kTranspose:
        return Finish(Pick(first().sizes, dimensions()));
      case kReshape:
      case kDynamicReshape:
        return Reshape();
      case kReverse:
        return Reverse();
      case kSlice:
        return Slice();
      case kPad:
        return Pad();
      case kConcatenate:
        return Concatenate();
      case kDynamicSlice:
        return DynamicSlice();
      case kDynamicUpdateSlice:
        return AttachSizes(UpdateSlicePadded(inputs_), first().sizes);
      case kGather:
        return Gather();
      case kScatter:
        return AttachSizes(ScatterPadded(op_.instruction(), inputs_), first().sizes);
      case kTopK:
        return TopK();
      case kReduce:
        return Reduce();
      case kReduceWindow:
        return ReduceWindow();
      case kSort:
        return Sort();
      case kDot:
        return Dot();
      case kConvolution:
        return Convolution();
      case kFft:
        return Batched(op_.rank() - std::ssize(op_.attrs<FftAttrs>().fft_length));
      case kCholesky:
      case kTriangularSolve:
        return Batched(op_.rank() - 2);
      case kBitcastConvert:
        return Batched(std::min(op_.rank(), first().data.rank()));
      default:
        if (!IsElementwise(op_.opcode()) && op_.opcode() != kMap) return std::nullopt;
        return Finish(SharedSizes(op_.rank()));
    }
  }

 private:
  const Padded& first() const { return inputs_[0]; }
  const Dims& dimensions() const { return op_.attrs<DimensionsAttrs>().dimensions; }

  Tensor Finish(const Sizes& sizes) const {
    return AttachSizes(op_.builder().Copy(op_.instruction(), operands_), sizes);
  }

  // A dimension is dynamic if it is in any operand of that rank.
  Sizes SharedSizes(int64_t rank) const {
    Sizes sizes(rank);
    for (const Padded& input : inputs_) {
      for (int64_t d = 0; d < rank && input.data.rank() == rank; ++d) {
        if (!sizes[d].valid()) sizes[d] = input.sizes[d];
      }
    }
    return sizes;
  }

  // Fills the arrays of a reduction with their initial values.
  Sizes MaskReduced(const Dims& reduced) {
    Sizes sizes = SharedSizes(first().data.rank());
    size_t count = operands_.size() / 2;
    for (size_t i = 0; i < count; ++i) {
      operands_[i] = Padded{operands_[i], sizes}.Masked(reduced, operands_[count + i]);
    }
    return sizes;
  }

  // Zeroes what lies past the size in a pair of contracted dimensions.
  void MaskContracted(int64_t lhs_dimension, int64_t rhs_dimension) {
    Tensor size = inputs_[0].sizes[lhs_dimension];
    if (!size.valid()) size = inputs_[1].sizes[rhs_dimension];
    for (int i : {0, 1}) {
      Tensor& x = operands_[i];
      x = Padded{x, Sizes(x.rank(), size)}.Masked({i == 0 ? lhs_dimension : rhs_dimension},
                                                  ZeroOf(x));
    }
  }

  // An op that treats each position of its first dimensions alike, and needs the others whole.
  std::optional<Tensor> Batched(int64_t batch_rank) const {
    for (const Padded& x : inputs_) {
      if (std::ranges::any_of(x.sizes | std::views::drop(batch_rank), &Tensor::valid))
        return std::nullopt;
    }
    Sizes sizes = SharedSizes(first().data.rank());
    sizes.resize(batch_rank);
    return Finish(sizes);
  }

  Tensor Broadcast() const {
    Sizes sizes(op_.rank());
    for (size_t d = 0; d < dimensions().size(); ++d) sizes[dimensions()[d]] = first().sizes[d];
    return Finish(sizes);
  }

  Tensor Reshape() const {
    Seams seams;
    Sizes sizes = op_.opcode() == kReshape ? ReshapedSizes(first(), op_.shape(), seams)
                                           : Subrange(operands_, 1, std::ssize(operands_));
    return AttachSizes(Regroup(first(), op_.dims(), sizes, seams), sizes);
  }

  // Reversing puts the padding first, so the result is shifted down by as much.
  Tensor Reverse() const {
    Tensor result = op_.builder().Copy(op_.instruction(), {first().Unneeded(dimensions())});
    for (int64_t d : dimensions()) {
      if (!first().sizes[d].valid()) continue;
      Tensor doubled = PadInDim(result, ZeroOf(result), d, {.high = op_.dim(d)});
      result = DynamicSliceInDim(doubled, d, op_.dim(d) - first().sizes[d], op_.dim(d));
    }
    return AttachSizes(result, first().sizes);
  }

  Tensor Slice() const {
    Sizes sizes = first().sizes;
    for (int64_t d = 0; d < op_.rank(); ++d) {
      auto [start, limit, stride] = op_.attrs<SliceAttrs>().slice[d];
      if (sizes[d].valid())
        sizes[d] = Max((Min(sizes[d], limit) + (stride - 1 - start)) / stride, 0);
    }
    return Finish(sizes);
  }

  Tensor Pad() {
    operands_[0] = first().Masked(Sequence(0, op_.rank()), operands_[1]);
    Sizes sizes = first().sizes;
    for (int64_t d = 0; d < op_.rank(); ++d) {
      auto [low, high, interior] = op_.attrs<PadAttrs>().padding[d];
      sizes[d] = WindowCount(
          sizes[d], {.padding_low = low, .padding_high = high, .base_dilation = interior + 1});
    }
    return Finish(sizes);
  }

  // Each part overwrites the padding of the one before it.
  Tensor Concatenate() const {
    int64_t along = dimensions()[0];
    Sizes sizes = SharedSizes(op_.rank());
    if (!sizes[along].valid()) return Finish(sizes);
    Tensor result = Uninitialized(op_.builder(), Shape::Array(op_.type(), op_.dims()));
    sizes[along] = Scalar(op_.builder(), kS32, 0);
    for (const Padded& part : inputs_) {
      result = DynamicUpdateSliceInDim(result, part.Unneeded(), along, sizes[along]);
      sizes[along] = sizes[along] + part.Size(along);
    }
    return AttachSizes(result, sizes);
  }

  // For each dynamic dimension, where the last window of these sizes starts.
  Tensors LastStarts(const Dims& window) const {
    Tensors starts = first().sizes;
    for (size_t d = 0; d < starts.size(); ++d) {
      if (starts[d].valid()) starts[d] = starts[d] - window[d];
    }
    return starts;
  }

  // A dimension that is taken whole stays dynamic.
  Tensor DynamicSlice() const {
    Sizes sizes = first().sizes;
    Tensors starts = LastStarts(op_.dims());
    bool has_vector = operands_[1].rank() == 1;
    for (int64_t d = 0; d < op_.rank(); ++d) {
      if (op_.dim(d) != first().data.dim(d)) sizes[d] = {};
      Tensor start = has_vector ? ElementOf(operands_[1], d) : operands_[1 + d];
      if (BitWidth(start.type()) < 32) start = Convert(start, kS32);
      starts[d] = starts[d].valid() ? Min(start, Convert(Max(starts[d], 0), start.type())) : start;
    }
    return AttachSizes(xjitc::DynamicSlice(first().Unneeded(), starts, op_.dims()), sizes);
  }

  Tensor Gather() {
    const GatherAttrs& attrs = op_.attrs<GatherAttrs>();
    operands_[0] = first().Unneeded(attrs.start_index_map);
    operands_[1] = LimitStarts(operands_[1], attrs, LastStarts(attrs.slice_sizes));
    Dims window = Complement(Join(attrs.collapsed_slice_dims, attrs.operand_batching_dims),
                             first().data.rank());
    Sizes sizes = Pick(inputs_[1].sizes, Complement({attrs.index_vector_dim}, operands_[1].rank()));
    for (size_t i = 0; i < window.size(); ++i) {
      bool is_whole = attrs.slice_sizes[window[i]] == first().data.dim(window[i]);
      sizes.insert(sizes.begin() + attrs.offset_dims[i],
                   is_whole ? first().sizes[window[i]] : Tensor());
    }
    return Finish(sizes);
  }

  // Past the size lies the value that comes last, and among equals the lower index wins.
  Tensor TopK() {
    const auto& attrs = op_.attrs<TopKAttrs>();
    ElementType type = first().data.type();
    Literal last = CombinerIdentity(attrs.largest ? kMaximum : kMinimum, type);
    if (IsFloat(type)) last.SetBits(0, ~uint64_t{0} >> (attrs.largest ? 0 : 65 - BitWidth(type)));
    operands_[0] = first().Masked({first().data.rank() - 1}, Constant(op_.builder(), last));
    Sizes sizes = first().sizes;
    if (sizes.back().valid()) sizes.back() = Min(sizes.back(), attrs.k);
    return Finish(sizes);
  }

  Tensor Reduce() {
    const Dims& reduced = op_.attrs<ReduceAttrs>().dimensions;
    Sizes sizes = MaskReduced(reduced);
    return Finish(Pick(sizes, Complement(reduced, std::ssize(sizes))));
  }

  Tensor ReduceWindow() {
    Sizes sizes = MaskReduced(Sequence(0, first().data.rank()));
    for (size_t d = 0; d < sizes.size(); ++d) {
      sizes[d] = WindowCount(sizes[d], op_.attrs<ReduceWindowAttrs>().window[d]);
    }
    return Finish(sizes);
  }

  // One more operand says which elements are live, and those come first.
  Tensor Sort() {
    SortAttrs attrs = op_.attrs<SortAttrs>();
    Sizes sizes = SharedSizes(first().data.rank());
    int64_t along = attrs.dimensions[0];
    for (Tensor& x : operands_) x = Padded{x, sizes}.Unneeded();
    if (!sizes[along].valid()) return Finish(sizes);
    Module& module = op_.builder().module();
    const Computation& comparator = module[attrs.to_apply];
    Builder builder(module, comparator.name);
    Tensors pairs;
    for (InstId id : comparator.Parameters()) pairs.push_back(builder.Copy(comparator[id], {}));
    Tensor a_lives = builder.Parameter(Shape::Array(kPred), "a_lives");
    Tensor b_lives = builder.Parameter(Shape::Array(kPred), "b_lives");
    Tensor is_less = Unpack(builder.Inline(comparator, pairs))[0];
    attrs.to_apply = builder.Finish(a_lives & (~b_lives | is_less));
    Tensor lives = Iota(op_.builder(), kS32, first().data.dims(), along) < sizes[along];
    Tensors sorted = Untuple(op_.builder().Op(kSort, Join(operands_, {lives}), attrs));
    sorted.pop_back();
    return AttachSizes(Pack(sorted), sizes);
  }

  Tensor Dot() {
    const DotAttrs& attrs = op_.attrs<DotAttrs>();
    for (size_t i = 0; i < attrs.lhs_contracting_dims.size(); ++i) {
      MaskContracted(attrs.lhs_contracting_dims[i], attrs.rhs_contracting_dims[i]);
    }
    Sizes sizes = Pick(inputs_[0].sizes, attrs.lhs_batch_dims);
    for (size_t i = 0; i < sizes.size(); ++i) {
      if (!sizes[i].valid()) sizes[i] = inputs_[1].sizes[attrs.rhs_batch_dims[i]];
    }
    auto free = [](const Padded& x, const Dims& batch, const Dims& contracting) {
      return Pick(x.sizes, Complement(Join(batch, contracting), x.data.rank()));
    };
    sizes = Join(sizes, free(inputs_[0], attrs.lhs_batch_dims, attrs.lhs_contracting_dims));
    return Finish(Join(sizes, free(inputs_[1], attrs.rhs_batch_dims, attrs.rhs_contracting_dims)));
  }

  std::optional<Tensor> Convolution() {
    const ConvolutionAttrs& attrs = op_.attrs<ConvolutionAttrs>();
    const ConvolutionLabels& labels = attrs.labels;
    if (inputs_[1].IsDynamic() || first().sizes[labels.input_feature].valid() ||
        attrs.batch_group_count > 1) {
      return std::nullopt;
    }
    operands_[0] = first().Masked(labels.input_spatial, ZeroOf(operands_[0]));
    Sizes sizes(op_.rank());
    sizes[labels.output_batch] = first().sizes[labels.input_batch];
    for (size_t i = 0; i < attrs.window.size(); ++i) {
      sizes[labels.output_spatial[i]] =
          WindowCount(first().sizes[labels.input_spatial[i]], attrs.window[i]);
    }
    return Finish(sizes);
  }

  Tensor op_;
  std::vector<Padded> inputs_;
  Tensors operands_;  // Static, and masked where the op needs it.
};

}  // namespace

std::optional<Tensor> PushSizesDown(Tensor op) {
  switch (op.opcode()) {
    case kSetDimensionSize: {
      Padded x = Padded::Of(op);
      int64_t d = op.attrs<DimensionsAttrs>().dimensions[0];
      if (x.sizes[d].valid() && !Padded::Of(op.operand(0)).sizes[d].valid()) return std::nullopt;
      return AttachSizes(x.data, x.sizes);
    }
    case kGetDimensionSize:
      return Padded::Of(op.operand(0)).Size(op.attrs<DimensionsAttrs>().dimensions[0]);
    case kGetTupleElement:
      return ForwardTupleElement(op);
    default:
      if (op.opcode() != kDynamicReshape &&
          std::ranges::count(op.operands(), kSetDimensionSize, &Tensor::opcode) == 0) {
        return std::nullopt;
      }
      return DynamicOp(op).Lower();
  }
}

}  // namespace xjitc
