#include "passes/lowering/pad_dynamic_dimensions.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

// An s32 scalar for each dynamic dimension, and an invalid tensor for each static one.
using Sizes = Tensors;

struct Padded {
  Tensor data;
  Sizes sizes;

  Tensor Size(int64_t d) const {
    return sizes[d].valid() ? sizes[d] : Scalar(data.builder(), kS32, data.dim(d));
  }
  bool IsDynamic() const { return std::ranges::any_of(sizes, &Tensor::valid); }
};

Padded Split(Tensor x) {
  if (x.opcode() != kSetDimensionSize) return {x, Sizes(x.rank())};
  Padded padded = Split(x.operand(0));
  int64_t d = x.attrs<DimensionsAttrs>().dimensions[0];
  Tensor size = x.operand(1);
  bool is_whole =
      size.opcode() == kConstant && size.attrs<ConstantAttrs>().literal.GetInteger(0) == x.dim(d);
  padded.sizes[d] = is_whole ? Tensor() : size;
  return padded;
}

// Gives each array of `results` the sizes.
Tensor Attach(Tensor results, const Sizes& sizes) {
  Tensors arrays = Unpack(results);
  for (Tensor& array : arrays) {
    for (int64_t d = 0; d < std::ssize(sizes); ++d) {
      if (!sizes[d].valid()) continue;
      array = array.builder().Op(kSetDimensionSize, {array, sizes[d]}, DimensionsAttrs{{d}});
    }
  }
  return PackLike(results, arrays);
}

// `x` with `filler` past its size in each of `dimensions`.
Tensor Masked(const Padded& x, const Dims& dimensions, Tensor filler) {
  Tensor data = x.data;
  for (int64_t d : dimensions) {
    if (!x.sizes[d].valid()) continue;
    data = Select(Iota(data.builder(), kS32, data.dims(), d) < x.sizes[d], data, filler);
  }
  return data;
}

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

// The live elements of `x` in row-major order, dealt out to an array of `dims` and `sizes`.
Tensor Regroup(const Padded& x, const Dims& dims, const Sizes& sizes) {
  Builder& builder = x.data.builder();
  if (Product(dims) == 0) return Reshape(x.data, dims);
  Tensor ordinal = Full(builder, kS64, dims, 0);
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    ordinal = sizes[d].valid() ? ordinal * Convert(sizes[d], kS64) : ordinal * dims[d];
    ordinal = ordinal + Iota(builder, kS64, dims, d);
  }
  Dims strides = RowMajorStrides(x.data.dims());
  Tensor position = FullLike(ordinal, 0);
  for (int64_t d = x.data.rank() - 1; d >= 0; --d) {
    Tensor size = Convert(x.Size(d), kS64);
    position = position + ordinal % size * strides[d];
    ordinal = ordinal / size;
  }
  GatherAttrs gather = {.collapsed_slice_dims = {0},
                        .start_index_map = {0},
                        .index_vector_dim = std::ssize(dims),
                        .slice_sizes = {1}};
  return builder.Op(kGather, {Reshape(x.data, {Product(dims)}), position}, gather);
}

// A reshape turns runs of dimensions into runs with as many elements. Where one run is dynamic, one
// dimension of the other takes up the difference.
Sizes ReshapedSizes(const Padded& x, const Shape& result) {
  Sizes sizes(result.rank());
  const Dims& dims = x.data.dims();
  for (int64_t i = 0, j = 0; i < std::ssize(dims) && j < result.rank();) {
    int64_t first_i = i, first_j = j;
    int64_t from = dims[i++], to = result.dims[j++];
    while (from != to && from * to != 0) from < to ? from *= dims[i++] : to *= result.dims[j++];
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
      inputs_.push_back(Split(operand));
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
      case kDynamicUpdateSlice:
        return DynamicSlice();
      case kGather:
        return Gather();
      case kScatter:
        return Scatter();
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
      default:
        if (!IsElementwise(op_.opcode()) && op_.opcode() != kMap) return std::nullopt;
        if (op_.opcode() == kBitcastConvert && op_.rank() != first().data.rank())
          return std::nullopt;
        return Finish(SharedSizes(op_.rank()));
    }
  }

 private:
  const Padded& first() const { return inputs_[0]; }
  const Dims& dimensions() const { return op_.attrs<DimensionsAttrs>().dimensions; }

  Tensor Finish(const Sizes& sizes) const {
    return Attach(op_.builder().Copy(op_.instruction(), operands_), sizes);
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
      operands_[i] = Masked({operands_[i], sizes}, reduced, operands_[count + i]);
    }
    return sizes;
  }

  // Zeroes what lies past the size in a pair of contracted dimensions.
  void MaskContracted(int64_t lhs_dimension, int64_t rhs_dimension) {
    Tensor size = inputs_[0].sizes[lhs_dimension];
    if (!size.valid()) size = inputs_[1].sizes[rhs_dimension];
    for (int i : {0, 1}) {
      Tensor& x = operands_[i];
      x = Masked({x, Sizes(x.rank(), size)}, {i == 0 ? lhs_dimension : rhs_dimension}, ZeroOf(x));
    }
  }

  Tensor Broadcast() const {
    Sizes sizes(op_.rank());
    for (size_t d = 0; d < dimensions().size(); ++d) sizes[dimensions()[d]] = first().sizes[d];
    return Finish(sizes);
  }

  Tensor Reshape() const {
    Sizes sizes = op_.opcode() == kReshape ? ReshapedSizes(first(), op_.shape())
                                           : Subrange(operands_, 1, std::ssize(operands_));
    return Attach(Regroup(first(), op_.dims(), sizes), sizes);
  }

  // Reversing puts the padding first, so the result is shifted down by as much.
  Tensor Reverse() const {
    Tensor result = op_.builder().Copy(op_.instruction(), operands_);
    for (int64_t d : dimensions()) {
      if (!first().sizes[d].valid()) continue;
      Tensor doubled = PadInDim(result, ZeroOf(result), d, {.high = op_.dim(d)});
      result = DynamicSliceInDim(doubled, d, op_.dim(d) - first().sizes[d], op_.dim(d));
    }
    return Attach(result, first().sizes);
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
    operands_[0] = Masked(first(), Sequence(0, op_.rank()), operands_[1]);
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
    Tensor result = Zeros(op_.builder(), op_.shape());
    sizes[along] = Scalar(op_.builder(), kS32, 0);
    for (const Padded& part : inputs_) {
      result = DynamicUpdateSliceInDim(result, part.data, along, sizes[along]);
      sizes[along] = sizes[along] + part.Size(along);
    }
    return Attach(result, sizes);
  }

  // A dimension that is taken whole stays dynamic.
  std::optional<Tensor> DynamicSlice() const {
    Sizes sizes = first().sizes;
    for (int64_t d = 0; d < op_.rank(); ++d) {
      if (op_.dim(d) != first().data.dim(d)) sizes[d] = {};
      if (op_.opcode() == kDynamicSlice) continue;
      if (inputs_[1].sizes[d].valid() && !(sizes[d].valid() && operands_[1].dim(d) == op_.dim(d))) {
        return std::nullopt;
      }
    }
    return Finish(sizes);
  }

  Tensor Gather() const {
    const GatherAttrs& attrs = op_.attrs<GatherAttrs>();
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

  // Indices past their size point outside the array, where a scatter skips them.
  Tensor Scatter() {
    size_t at = operands_.size() / 2;
    const auto& attrs = op_.attrs<ScatterAttrs>();
    const Padded& updates = inputs_.back();
    Padded indices = inputs_[at];
    Dims numbering = Complement({attrs.index_vector_dim}, indices.data.rank());
    Sizes counts = Pick(updates.sizes, Complement(attrs.update_window_dims, updates.data.rank()));
    for (size_t i = 0; i < numbering.size(); ++i) {
      if (counts[i].valid()) indices.sizes[numbering[i]] = counts[i];
    }
    if (indices.IsDynamic()) {
      indices.data = Convert(indices.data, kS64);
      operands_[at] = Masked(indices, numbering, Scalar(op_.builder(), kS64, -1));
    }
    return Finish(first().sizes);
  }

  // Past the size lies the value that comes last, and among equals the lower index wins.
  Tensor TopK() {
    const auto& attrs = op_.attrs<TopKAttrs>();
    ElementType type = first().data.type();
    Literal last = CombinerIdentity(attrs.largest ? kMaximum : kMinimum, type);
    if (IsFloat(type)) last.SetBits(0, ~uint64_t{0} >> (attrs.largest ? 0 : 65 - BitWidth(type)));
    operands_[0] = Masked(first(), {first().data.rank() - 1}, Constant(op_.builder(), last));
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
    return Attach(Pack(sorted), sizes);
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
    operands_[0] = Masked(first(), labels.input_spatial, ZeroOf(operands_[0]));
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

std::optional<Tensor> PushSizesDown(Tensor op) {
  switch (op.opcode()) {
    case kSetDimensionSize: {
      Padded x = Split(op);
      int64_t d = op.attrs<DimensionsAttrs>().dimensions[0];
      if (x.sizes[d].valid() && !Split(op.operand(0)).sizes[d].valid()) return std::nullopt;
      return Attach(x.data, x.sizes);
    }
    case kGetDimensionSize:
      return Split(op.operand(0)).Size(op.attrs<DimensionsAttrs>().dimensions[0]);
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

// What still reads a size is an op that cannot take one, unless it gives the module's results.
absl::Status CheckNoSizeIsLost(const Computation& computation, bool is_entry) {
  for (InstId id : computation.ids()) {
    const Instruction& user = computation[id];
    if (user.opcode == kSetDimensionSize || (is_entry && id == computation.root)) continue;
    for (InstId operand : user.operands) {
      if (computation[operand].opcode != kSetDimensionSize) continue;
      return ErrorAt(user,
                     "is a `%s` of an array with a dynamic dimension, which xjitc cannot compile",
                     Spelling(user.opcode))
          .Hint("fill the array up to its bound, and `set-dimension-size` it to that bound");
    }
  }
  return absl::OkStatus();
}

bool HandlesSizes(const Instruction& instruction) {
  return instruction.opcode == kSetDimensionSize || instruction.opcode == kGetDimensionSize ||
         instruction.opcode == kDynamicReshape;
}

absl::Status PadComputation(Module& module, ComputationId id) {
  if (std::ranges::any_of(module[id].instructions, HandlesSizes)) {
    RewriteComputation(module, id, PushSizesDown);
    RETURN_IF_ERROR(CheckNoSizeIsLost(module[id], id == module.entry_id));
    RewriteComputation(module, id, [](Tensor op) {
      return op.opcode() == kSetDimensionSize ? std::optional(op.operand(0)) : std::nullopt;
    });
  }
  for (Instruction& instruction : module[id].instructions) {
    ForEachSubshape(instruction.shape, [](Shape& shape) { shape.dynamic_mask = 0; });
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status PadDynamicDimensions(Module& module, const PassOptions& /*options*/) {
  absl::Status status;
  ForEachComputation(module, [&](ComputationId id) { status.Update(PadComputation(module, id)); });
  return status;
}

}  // namespace xjitc
