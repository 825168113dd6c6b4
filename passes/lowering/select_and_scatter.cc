#include "passes/lowering/select_and_scatter.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/common/scalar_computations.h"

namespace xjitc {
namespace {

// Each tap, and each window over a cell, is written out.
constexpr int64_t kMaxTaps = 27;

// (value, position) pairs => the one that `select` keeps. A position of -1 marks padding. Taking
// the earlier element as the first operand makes the result independent of the order of reduction.
ComputationId PositionSelector(Module& module, const Computation& select, ElementType type,
                               ElementType position_type) {
  Builder builder(module, select.name);
  Tensor a = builder.Parameter(Shape::Array(type), "a");
  Tensor a_position = builder.Parameter(Shape::Array(position_type), "a_position");
  Tensor b = builder.Parameter(Shape::Array(type), "b");
  Tensor b_position = builder.Parameter(Shape::Array(position_type), "b_position");
  Tensor a_is_first = a_position < b_position;
  Tensors in_order = {Select(a_is_first, a, b), Select(a_is_first, b, a)};
  Tensor keeps_first = ApplyToElements(builder, select, in_order, {})[0];
  Tensor a_wins = Eq(keeps_first, a_is_first);
  a_wins = a_wins & (a_position >= 0);
  a_wins = a_wins | (b_position < 0);
  return builder.Finish(Pack({Select(a_wins, a, b), Select(a_wins, a_position, b_position)}));
}

// Finds the position that each window selects, then scatters to it. This serves any window.
Tensor ScatterToPositions(Tensor op) {
  const auto& attrs = op.attrs<SelectAndScatterAttrs>();
  Builder& builder = op.builder();
  Tensor x = op.operand(0), source = op.operand(1), initial = op.operand(2);
  int64_t size = x.shape().element_count();
  ElementType position_type = IndexType(size);
  ComputationId selector =
      PositionSelector(builder.module(), builder.module()[attrs.select], x.type(), position_type);
  Tensors inputs = {x, LinearIota(builder, position_type, x.dims()), initial,
                    Scalar(builder, position_type, -1)};
  Tensor selected = builder.Op(kReduceWindow, inputs, ReduceWindowAttrs{attrs.window, selector});
  ScatterAttrs scatter = {.inserted_window_dims = {0},
                          .scatter_dims_to_operand_dims = {0},
                          .index_vector_dim = source.rank(),
                          .to_apply = attrs.scatter};
  Tensors operands = {Broadcast(initial, {size}), GetTupleElement(selected, 1), source};
  return Reshape(builder.Op(kScatter, operands, scatter), x.dims());
}

// All indices into an array of `sizes`, in row-major order.
std::vector<Dims> AllIndices(const Dims& sizes) {
  Dims strides = RowMajorStrides(sizes);
  std::vector<Dims> indices(Product(sizes), sizes);
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    for (size_t d = 0; d < sizes.size(); ++d) indices[i][d] = i / strides[d] % sizes[d];
  }
  return indices;
}

class SmallWindow {
 public:
  explicit SmallWindow(Tensor op)
      : op_(op),
        builder_(op.builder()),
        attrs_(op.attrs<SelectAndScatterAttrs>()),
        counts_(op.operand(1).dims()) {
    for (const WindowDimension& window : attrs_.window) {
      sizes_.push_back(window.size);
      strides_.push_back(window.stride);
      covers_.push_back(CeilDiv(window.size, window.stride));
    }
  }

  bool Applies() const {
    auto is_plain = [](const WindowDimension& window) {
      return window.base_dilation == 1 && window.window_dilation == 1 && window.size <= kMaxTaps &&
             window.stride <= window.size;
    };
    return op_.rank() <= kMaxRank / 4 && !Contains(counts_, 0) &&
           std::ranges::all_of(attrs_.window, is_plain) && Product(sizes_) <= kMaxTaps &&
           IsSingleElementMath(module()[attrs_.select]) &&
           IsSingleElementMath(module()[attrs_.scatter]);
  }

  Tensor Build() {
    Dims extents;
    for (int64_t d = 0; d < op_.rank(); ++d) extents.push_back(covers_[d] * strides_[d]);
    tap_weights_ = RowMajorStrides(extents);
    return Spread(WinningTaps());
  }

 private:
  const Module& module() const { return builder_.module(); }

  // Also for places in a cell that lie past the end of a window, and so never win.
  int64_t TapNumber(const Dims& tap) const {
    return std::inner_product(tap.begin(), tap.end(), tap_weights_.begin(), int64_t{0});
  }

  // The number of each window's winner, or -1 if it holds only padding.
  Tensor WinningTaps() const {
    std::vector<PadDimension> padding;
    for (const WindowDimension& window : attrs_.window) {
      padding.push_back({window.padding_low, window.padding_high});
    }
    Tensor values = Pad(op_.operand(0), op_.operand(2), padding);
    Tensor is_real = Pad(Full(builder_, kPred, op_.dims(), 1), 0, padding);
    Tensor best, winner = Full(builder_, kS32, counts_, -1);
    for (const Dims& tap : AllIndices(sizes_)) {
      std::vector<SliceDimension> slice;
      for (int64_t d = 0; d < op_.rank(); ++d) {
        slice.push_back({tap[d], tap[d] + (counts_[d] - 1) * strides_[d] + 1, strides_[d]});
      }
      Tensor value = Slice(values, slice);
      if (!best.valid()) best = value;
      Tensor keeps = ApplyToElements(builder_, module()[attrs_.select], {best, value}, counts_)[0];
      keeps = keeps & (winner >= 0);
      keeps = keeps | ~Slice(is_real, slice);
      best = Select(keeps, best, value);
      winner = Select(keeps, winner, TapNumber(tap));
    }
    return winner;
  }

  // Works on arrays that have two dimensions for each of the result's: the cell, and the place in
  // it.
  Tensor Spread(Tensor winners) const {
    Dims dims, of_cells, covered;
    std::vector<PadDimension> to_result;
    for (int64_t d = 0; d < op_.rank(); ++d) {
      int64_t cells = counts_[d] + covers_[d] - 1, low = attrs_.window[d].padding_low;
      of_cells.push_back(2 * d);
      dims = Join(std::move(dims), {cells, strides_[d]});
      covered.push_back(cells * strides_[d]);
      to_result.push_back({-low, op_.dim(d) + low - covered.back()});
    }
    Tensor place = Full(builder_, kS32, dims, 0);
    for (int64_t d = 0; d < op_.rank(); ++d) {
      if (strides_[d] > 1) place = place + Iota(builder_, kS32, dims, 2 * d + 1) * tap_weights_[d];
    }
    Tensor initial = op_.operand(2), result = Broadcast(initial, dims);
    // How many cells before this one each window starts. The earliest window scatters first.
    std::vector<Dims> backs = AllIndices(covers_);
    std::ranges::reverse(backs);
    for (Dims& back : backs) {
      std::vector<PadDimension> shift;
      for (int64_t d = 0; d < op_.rank(); ++d) {
        shift.push_back({back[d], covers_[d] - 1 - back[d]});
        back[d] *= strides_[d];
      }
      Tensor winner = Broadcast(Pad(winners, -1, shift), dims, of_cells);
      Tensor source = Broadcast(Pad(op_.operand(1), initial, shift), dims, of_cells);
      Tensor added = ApplyToElements(builder_, module()[attrs_.scatter], {result, source}, dims)[0];
      result = Select(Eq(winner, place + TapNumber(back)), added, result);
    }
    return Pad(Reshape(result, covered), initial, to_result);
  }

  Tensor op_;
  Builder& builder_;
  const SelectAndScatterAttrs& attrs_;
  // By dimension.
  Dims counts_;  // Of windows.
  Dims sizes_;
  Dims strides_;
  Dims covers_;  // How many windows lie over a cell.
  Dims tap_weights_;
};

}  // namespace

Tensor DecomposeSelectAndScatter(Tensor op) {
  SmallWindow window(op);
  return window.Applies() ? window.Build() : ScatterToPositions(op);
}

}  // namespace xjitc
