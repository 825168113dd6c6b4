#include "frontend/stablehlo/convert_ranged.h"

#include <algorithm>

#include "frontend/stablehlo/converters.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"

namespace xjitc::stablehlo {
namespace {

class RangedOp {
 public:
  // `given` has the formulas of each size operand, and `op` no longer has those operands.
  RangedOp(Op& op, std::vector<Dims> given)
      : op_(op),
        values_(*op.frame().ranged()),
        algebra_(values_.algebra()),
        given_(std::move(given)) {}

  Results Broadcast() { return AtBounds("stablehlo.broadcast_in_dim"); }
  Results Iota() { return AtBounds("stablehlo.iota"); }

  Results Reshape() {
    RETURN_IF_ERROR(op_.Expect(1, 1));
    const Dims& to = given_[0];
    RETURN_IF_ERROR(CheckSizes(to));
    Dims from = values_.SizesOf(op_.operands[0]);
    Dims before_from = RunningProducts(from);
    Dims before_to = RunningProducts(to);
    if (before_from.back() != before_to.back()) return op_.Error("changes the number of elements");
    Seams seams;
    for (int64_t i = 1, j = 1; i < std::ssize(from); ++i) {
      auto same = std::find(before_to.begin() + j, before_to.end(), before_from[i]);
      if (same - before_to.begin() >= std::ssize(to)) continue;
      seams.emplace_back(i, same - before_to.begin());
      j = seams.back().second + 1;
    }
    Sizes sizes(to.size());
    for (size_t d = 0; d < to.size(); ++d) {
      if (!algebra_.AsConstant(to[d])) sizes[d] = values_.Emit(to[d]);
    }
    return Finish(Regroup(Padded::Of(op_.operands[0]), values_.Bounds(to), sizes, seams), to);
  }

  Results Pad() {
    RETURN_IF_ERROR(op_.Expect(2, 1));
    ASSIGN_OR_RETURN(Tensor x,
                     PadBy(op_.operands[0], op_.operands[1], given_[0], given_[1], given_[2]));
    return Tensors{x};
  }

  Results Slice() {
    RETURN_IF_ERROR(op_.Expect(1, 1));
    Tensor x = op_.operands[0];
    ASSIGN_OR_RETURN(Dims strides, Constants(given_[2]));
    RETURN_IF_ERROR(CheckLengths(x.rank()));
    Tensor data = Padded::Of(x).data;
    Dims sizes;
    for (int64_t d = 0; d < x.rank(); ++d) {
      int64_t length = algebra_.Subtract(given_[1][d], given_[0][d]);
      RETURN_IF_ERROR(CheckSizes({given_[0][d], length, algebra_.Constant(strides[d] - 1)}));
      data = Window(data, d, given_[0][d], algebra_.Range(length).max);
      data = SliceInDim(data, d, 0, data.dim(d), strides[d]);
      sizes.push_back(algebra_.FloorDivide(algebra_.Add(length, algebra_.Constant(strides[d] - 1)),
                                           given_[2][d]));
    }
    return Finish(data, sizes);
  }

  // The starts are data, and are the second operand.
  Results DynamicSlice() {
    RETURN_IF_ERROR(op_.Expect(2, 1));
    Padded x = Padded::Of(op_.operands[0]);
    const Dims& sizes = given_[0];
    RETURN_IF_ERROR(CheckLengths(x.data.rank()));
    RETURN_IF_ERROR(CheckSizes(sizes));
    if (op_.operands[1].dims() != Dims{x.data.rank()})
      return op_.Error("needs a start for each dimension");
    Dims whole = values_.SizesOf(op_.operands[0]);
    Tensor data = x.Unneeded();
    for (int64_t d = 0; d < data.rank(); ++d) {
      if (sizes[d] == whole[d]) continue;
      int64_t last = algebra_.Subtract(whole[d], sizes[d]);
      int64_t bound = algebra_.Range(sizes[d]).max;
      Tensor start = Convert(ElementOf(op_.operands[1], d), kS64);
      start = Min(start, Convert(values_.Emit(last), kS64));
      data = DynamicSliceInDim(AtLeast(data, d, algebra_.Range(last).max + bound), d, start, bound);
    }
    return Finish(data, sizes);
  }

  Results Gather() {
    RETURN_IF_ERROR(op_.Expect(2, 1));
    const Dims& window = given_[0];
    Padded x = Padded::Of(op_.operands[0]);
    RETURN_IF_ERROR(CheckLengths(x.data.rank()));
    RETURN_IF_ERROR(CheckSizes(window));
    op_.Set("slice_sizes", op_.pool().Integers(values_.Bounds(window)));
    auto attrs = std::get<GatherAttrs>(TakeAttrs(kGather, op_));
    RETURN_IF_ERROR(op_.Emit(kGather, op_.operands, attrs).status());  // Checks the attributes.
    Dims whole = values_.SizesOf(op_.operands[0]);
    Tensor data = x.Unneeded(attrs.start_index_map);
    // JAX writes `x[:n]` as a gather of one window, whose start follows from the sizes.
    Dims known = values_.ElementsOf(op_.operands[1]);
    bool is_slice = !known.empty() && known.size() == attrs.start_index_map.size();
    Tensors limits(data.rank());
    for (size_t i = 0; i < attrs.start_index_map.size(); ++i) {
      int64_t d = attrs.start_index_map[i];
      int64_t last = algebra_.Subtract(whole[d], window[d]);
      RETURN_IF_ERROR(CheckSizes({last}));
      if (is_slice) {
        int64_t start = algebra_.Min(algebra_.Max(known[i], algebra_.Constant(0)), last);
        RETURN_IF_ERROR(CheckSizes({start}));
        data = Window(data, d, start, attrs.slice_sizes[d]);
      } else {
        limits[d] = values_.Emit(last);
        data = AtLeast(data, d, algebra_.Range(last).max + attrs.slice_sizes[d]);
      }
    }
    Tensor starts =
        is_slice ? FullLike(op_.operands[1], 0) : LimitStarts(op_.operands[1], attrs, limits);
    ASSIGN_OR_RETURN(Tensor gathered, op_.Emit(kGather, {data, starts}, attrs));
    Dims sizes = values_.SizesOf(gathered);
    Dims kept =
        Complement(Join(attrs.collapsed_slice_dims, attrs.operand_batching_dims), data.rank());
    for (size_t i = 0; i < kept.size(); ++i) sizes[attrs.offset_dims[i]] = window[kept[i]];
    return Finish(Padded::Of(gathered).data, sizes);
  }

  Results Convolution() {
    RETURN_IF_ERROR(op_.Expect(2, 1));
    Tensor& x = op_.operands[0];
    Dims spatial = op_.Integers("input_spatial_dimensions");
    Dims dilations = op_.Integers("lhs_dilation");
    dilations.resize(spatial.size(), 1);
    auto is_inside = [&](int64_t d) { return d >= 0 && d < x.rank(); };
    if (given_[0].size() != 2 * spatial.size() || !std::ranges::all_of(spatial, is_inside)) {
      return op_.Error("needs two paddings for each spatial dimension");
    }
    std::vector<Dims> padding(3, Dims(x.rank(), algebra_.Constant(0)));
    for (size_t i = 0; i < spatial.size(); ++i) {
      for (int side : {0, 1}) padding[side][spatial[i]] = given_[0][2 * i + side];
      padding[2][spatial[i]] = algebra_.Constant(dilations[i] - 1);
    }
    ASSIGN_OR_RETURN(
        x, PadBy(x, Scalar(op_.frame(), x.type(), 0), padding[0], padding[1], padding[2]));
    op_.Set("input_spatial_dimensions", op_.pool().Integers(spatial));
    op_.Take("padding");
    return Static("stablehlo.convolution");
  }

  // A ranged window must span its dimension, as those of a cumulative sum and of global pooling do.
  Results ReduceWindow() {
    size_t count = op_.operands.size() / 2;
    if (count == 0) return op_.Error("has too few operands");
    Dims sizes = values_.SizesOf(op_.operands[0]);
    Dims padding = given_.back();
    given_.pop_back();
    RETURN_IF_ERROR(CheckLengths(std::ssize(sizes)));
    RETURN_IF_ERROR(CheckSizes(given_[0]));
    if (padding.size() != 2 * sizes.size())
      return op_.Error("needs two paddings for each dimension");
    int64_t zero = algebra_.Constant(0);
    int64_t one = algebra_.Constant(1);
    std::vector<Dims> before(3, Dims(sizes.size(), zero));
    Dims pooled;
    for (size_t d = 0; d < sizes.size(); ++d) {
      int64_t &low = padding[2 * d], &high = padding[2 * d + 1];
      if (algebra_.AsConstant(given_[0][d])) {
        if (algebra_.AsConstant(low) && algebra_.AsConstant(high)) continue;
        before[0][d] = std::exchange(low, zero);
        before[1][d] = std::exchange(high, zero);
        before[2][d] = algebra_.Subtract(std::exchange(given_[2][d], one), one);
        continue;
      }
      int64_t rest = algebra_.Subtract(sizes[d], one);
      bool is_cumulative = given_[1][d] == one && std::minmax(low, high) == std::minmax(zero, rest);
      bool is_global = low == zero && high == zero;
      if (given_[0][d] != sizes[d] || given_[2][d] != one || given_[3][d] != one ||
          !(is_cumulative || is_global)) {
        return Refuse();
      }
      given_[1][d] = one;
      if (is_global) pooled.push_back(static_cast<int64_t>(d));
    }
    for (size_t i = 0; i < count; ++i) {
      Tensor& x = op_.operands[i];
      ASSIGN_OR_RETURN(x, PadBy(x, op_.operands[count + i], before[0], before[1], before[2]));
      Padded padded = Padded::Of(x);
      padded.data = padded.Masked(pooled, op_.operands[count + i]);
      for (int64_t d : pooled) padded.sizes[d] = {};
      x = AttachSizes(padded.data, padded.sizes);
    }
    op_.Set("window_dimensions", op_.pool().Integers(values_.Bounds(given_[0])));
    op_.Set("padding", op_.pool().Integers(values_.Bounds(padding)));
    for (auto [i, name] :
         {std::pair(1, "window_strides"), {2, "base_dilations"}, {3, "window_dilations"}}) {
      ASSIGN_OR_RETURN(Dims numbers, Constants(given_[i]));
      op_.Set(name, op_.pool().Integers(numbers));
    }
    return Static("stablehlo.reduce_window");
  }

 private:
  absl::Status Refuse() const {
    return op_.Error("cannot take a ranged size there").Hint("fix that size, as in `--dim n=8`");
  }

  absl::Status CheckSizes(const Dims& formulas) {
    double elements = 1;
    for (int64_t formula : formulas) {
      if (formula == SizeAlgebra::kUnknown || !algebra_.Range(formula).Within(0, INT32_MAX)) {
        return op_.Error("has a size that is negative or too large, somewhere in the ranges");
      }
      elements *= static_cast<double>(std::max<int64_t>(algebra_.Range(formula).max, 1));
    }
    if (elements <= kMaxElements && std::ssize(formulas) <= kMaxRank) return absl::OkStatus();
    return op_.Error("is too large at the top of the ranges");
  }

  absl::Status CheckLengths(int64_t rank) const {
    auto has_rank = [&](const Dims& list) { return std::ssize(list) == rank; };
    if (std::ranges::all_of(given_, has_rank)) return absl::OkStatus();
    return op_.Error("needs a size for each of %d dimensions", rank);
  }

  absl::StatusOr<Dims> Constants(const Dims& formulas) {
    auto is_constant = [&](int64_t formula) { return algebra_.AsConstant(formula).has_value(); };
    if (!std::ranges::all_of(formulas, is_constant)) return Refuse();
    return values_.Bounds(formulas);
  }

  // The product of the sizes before each place between them.
  Dims RunningProducts(const Dims& sizes) {
    Dims products = {algebra_.Constant(1)};
    for (int64_t size : sizes) products.push_back(algebra_.Multiply(products.back(), size));
    return products;
  }

  Results Finish(Tensor data, const Dims& sizes) { return Tensors{values_.WithSizes(data, sizes)}; }

  Results Static(const char* name) {
    op_.name = name;
    return Convert(op_);
  }

  Results AtBounds(const char* name) {
    RETURN_IF_ERROR(CheckSizes(given_[0]));
    op_.results[0] = Shape::Array(op_.results[0].type, values_.Bounds(given_[0]));
    for (Tensor& operand : op_.operands) operand = op_.frame().Static(operand);
    ASSIGN_OR_RETURN(Tensors results, Static(name));
    return Finish(results[0], given_[0]);
  }

  static Tensor AtLeast(Tensor data, int64_t d, int64_t length) {
    return PadInDim(data, 0, d, {.high = std::max<int64_t>(length - data.dim(d), 0)});
  }

  // `length` elements from `start` on. Those past the end of `data` are undefined.
  Tensor Window(Tensor data, int64_t d, int64_t start, int64_t length) {
    int64_t last = algebra_.Range(start).max;
    data = AtLeast(data, d, last + length);
    if (algebra_.AsConstant(start)) return SliceInDim(data, d, last, last + length);
    return DynamicSliceInDim(data, d, values_.Emit(start), length);
  }

  // Pads by the most that the sizes allow, and takes a window of that.
  absl::StatusOr<Tensor> PadBy(Tensor x, Tensor filler, const Dims& low, const Dims& high,
                               const Dims& interior) {
    ASSIGN_OR_RETURN(Dims gaps, Constants(interior));
    Dims sizes = values_.SizesOf(x);
    if (low.size() != sizes.size() || high.size() != sizes.size() || gaps.size() != sizes.size() ||
        filler.shape() != Shape::Array(x.type())) {
      return op_.Error("needs a scalar, and paddings for each dimension");
    }
    int64_t zero = algebra_.Constant(0);
    Dims changed = Sequence(0, x.rank());
    std::erase_if(changed,
                  [&](int64_t d) { return low[d] == zero && high[d] == zero && gaps[d] == 0; });
    Tensor data = Padded::Of(x).Masked(changed, filler);
    for (int64_t d : changed) {
      int64_t between = algebra_.Max(algebra_.Subtract(sizes[d], algebra_.Constant(1)), zero);
      int64_t spread = algebra_.Add(sizes[d], algebra_.Multiply(between, interior[d]));
      sizes[d] = algebra_.Add(algebra_.Add(spread, low[d]), high[d]);
      RETURN_IF_ERROR(CheckSizes(sizes));
      int64_t most = algebra_.Range(algebra_.Max(low[d], zero)).max;
      int64_t start = algebra_.Subtract(algebra_.Constant(most), low[d]);
      RETURN_IF_ERROR(CheckSizes({start, interior[d]}));
      int64_t bound = algebra_.Range(sizes[d]).max;
      int64_t reach = most + data.dim(d) + std::max<int64_t>(data.dim(d) - 1, 0) * gaps[d];
      int64_t missing = std::max<int64_t>(algebra_.Range(start).max + bound - reach, 0);
      data = Window(PadInDim(data, filler, d, {most, missing, gaps[d]}), d, start, bound);
    }
    return values_.WithSizes(data, sizes);
  }

  Op& op_;
  RangedValues& values_;
  SizeAlgebra& algebra_;
  std::vector<Dims> given_;
};

struct RangedForm {
  absl::string_view operation;
  Results (RangedOp::*convert)();
};

constexpr RangedForm kRangedForms[] = {
    {"stablehlo.dynamic_broadcast_in_dim", &RangedOp::Broadcast},
    {"stablehlo.dynamic_conv", &RangedOp::Convolution},
    {"stablehlo.dynamic_gather", &RangedOp::Gather},
    {"stablehlo.dynamic_iota", &RangedOp::Iota},
    {"stablehlo.dynamic_pad", &RangedOp::Pad},
    {"stablehlo.dynamic_reduce_window", &RangedOp::ReduceWindow},
    {"stablehlo.dynamic_reshape", &RangedOp::Reshape},
    {"stablehlo.dynamic_slice", &RangedOp::DynamicSlice},
    {"stablehlo.real_dynamic_slice", &RangedOp::Slice},
};

}  // namespace

std::optional<Results> ConvertRanged(Op& op, size_t count) {
  const RangedForm* form = std::ranges::find(kRangedForms, op.name, &RangedForm::operation);
  RangedValues* values = op.frame().ranged();
  if (values == nullptr || form == std::end(kRangedForms) || op.operands.size() < count ||
      op.results.empty()) {
    return std::nullopt;
  }
  bool is_ranged = std::ranges::count(op.operands, kSetDimensionSize, &Tensor::opcode) > 0;
  std::vector<Dims> given;
  for (Tensor operand : std::span(op.operands).last(count)) {
    if (given.emplace_back(values->ElementsOf(operand)).empty()) return std::nullopt;
    is_ranged |= op.frame().Known(operand) == nullptr;
  }
  if (!is_ranged) return std::nullopt;
  op.operands.resize(op.operands.size() - count);
  return (RangedOp(op, std::move(given)).*form->convert)();
}

}  // namespace xjitc::stablehlo
