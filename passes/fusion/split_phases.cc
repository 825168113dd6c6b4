#include "passes/fusion/split_phases.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

// Up to so many, the phases of a grouped convolution stay apart, so that each keeps its form.
constexpr int64_t kMaxSeparatePhases = 4;
constexpr int64_t kFeaturesInVector = 16;

bool CanSplit(const WindowDimension& window) {
  return window.base_dilation > 1 && window.stride == 1 && window.window_dilation == 1;
}

// `count` phases in a row. Their outputs read `taps` inputs from number `first` on. The last of
// them has that one under tap `tap`, and each phase before it under the next.
struct Phases {
  int64_t count = 0;
  int64_t first = 0;
  int64_t tap = 0;
  int64_t taps = 0;
};

std::vector<Phases> FindPhases(const WindowDimension& window, int64_t count, bool merges) {
  std::vector<Phases> runs;
  for (int64_t phase = 0; phase < count; ++phase) {
    int64_t first = CeilDiv(phase - window.padding_low, window.base_dilation);
    int64_t tap = first * window.base_dilation + window.padding_low - phase;
    int64_t taps = CeilDiv(window.size - tap, window.base_dilation);
    if (runs.empty() || runs.back().taps != taps ||
        (taps > 0 && (!merges || runs.back().first != first))) {
      runs.emplace_back();
    }
    runs.back() = {runs.back().count + 1, first, tap, taps};
  }
  return runs;
}

// `x` with dimension `d` cut into `sizes`.
Tensor Unfold(Tensor x, int64_t d, const Dims& sizes) {
  Dims dims = x.dims();
  dims.insert(dims.erase(dims.begin() + d), sizes.begin(), sizes.end());
  return Reshape(x, dims);
}

// `x` with dimension `from` taken out, and put where it then has the number `to`.
Tensor MoveDimension(Tensor x, int64_t from, int64_t to) {
  Dims order = Complement({from}, x.rank());
  order.insert(order.begin() + to, from);
  return Transpose(x, order);
}

class PhaseSplitter {
 public:
  PhaseSplitter(Tensor convolution, int64_t spatial)
      : op_(convolution),
        attrs_(convolution.attrs<ConvolutionAttrs>()),
        spatial_(spatial),
        window_(attrs_.window[spatial]),
        along_(attrs_.labels.output_spatial[spatial]),
        groups_(attrs_.feature_group_count * attrs_.batch_group_count),
        features_(op_.dim(attrs_.labels.output_feature)),
        length_(CeilDiv(op_.dim(along_), window_.base_dilation)) {}

  Tensor Split() const {
    int64_t count = std::min(window_.base_dilation, op_.dim(along_));
    Tensors parts;
    for (const Phases& run : FindPhases(window_, count, groups_ == 1 || count > kMaxSeparatePhases))
      parts.push_back(Outputs(run));
    Dims dims = op_.dims();
    dims[along_] = length_ * count;
    Tensor woven = Reshape(Concatenate(parts, along_ + 1), dims);
    // A transposition after it would otherwise join the product, and scatter every result.
    if (parts.size() == 1 && spatial_ == std::ssize(attrs_.window) - 1) woven = Stored(woven);
    return SliceInDim(woven, along_, 0, op_.dim(along_));
  }

 private:
  // The taps of `run`. Each group's output features come once for each phase.
  Tensor Filter(const Phases& run) const {
    int64_t d = attrs_.labels.kernel_spatial[spatial_];
    int64_t period = window_.base_dilation;
    Tensor filter = op_.operand(1);
    if (window_.reversal) filter = Reverse(filter, {d});
    if (run.count == 1) return SliceInDim(filter, d, run.tap, window_.size, period);
    Dims dims = filter.dims();
    int64_t feature = attrs_.labels.kernel_output_feature;
    dims[d] = run.taps;
    dims[feature] *= run.count;
    if (run.taps == 1) period = run.count;
    filter = PadInDim(filter, 0, d, {-run.tap, run.tap + run.taps * period - window_.size});
    filter = SliceInDim(Unfold(filter, d, {run.taps, period}), d + 1, 0, run.count);
    filter = Reverse(filter, {d + 1});
    filter = Unfold(filter, feature + (feature > d), {groups_, features_ / groups_});
    filter = Reshape(MoveDimension(filter, d + 1 + (feature < d), feature + 1), dims);
    // Only in a copy do the few features of several phases fill a vector together.
    return features_ / groups_ % kFeaturesInVector == 0 ? filter : Stored(filter);
  }

  // They have a dimension for the phase, after the one that is split.
  Tensor Outputs(const Phases& run) const {
    Dims dims = op_.dims();
    dims[along_] = length_;
    Dims by_phase = dims;
    by_phase.insert(by_phase.begin() + along_ + 1, run.count);
    if (run.taps == 0) return Full(op_.builder(), op_.type(), by_phase, 0);
    Tensor input = op_.operand(0);
    // The phases cut the rows into several axes, across which no product packs.
    if (run.count > 1 && input.opcode() == kTranspose) input = Stored(input);
    ConvolutionAttrs attrs = attrs_;
    int64_t inputs = input.dim(attrs.labels.input_spatial[spatial_]);
    attrs.window[spatial_] = {.size = run.taps,
                              .padding_low = -run.first,
                              .padding_high = run.first + length_ + run.taps - 1 - inputs};
    int64_t feature = attrs.labels.output_feature;
    dims[feature] *= run.count;
    Tensor part = Reissue(op_.builder(), op_.instruction(), {input, Filter(run)}, attrs,
                          Shape::Array(op_.type(), dims));
    if (run.count > 1) {
      part = MoveDimension(Unfold(part, feature, {groups_, run.count, features_ / groups_}),
                           feature + 1, along_ + 1 + (feature < along_));
    }
    return Reshape(part, by_phase);
  }

  Tensor op_;
  ConvolutionAttrs attrs_;
  int64_t spatial_;
  WindowDimension window_;
  int64_t along_;  // The dimension of the result that is split.
  int64_t groups_;
  int64_t features_;
  int64_t length_;  // Of each phase.
};

}  // namespace

std::optional<Tensor> SplitPhases(Tensor convolution) {
  const Window& window = convolution.attrs<ConvolutionAttrs>().window;
  // The last goes first, so that its phases lie nearest to the features.
  for (int64_t spatial = std::ssize(window) - 1; spatial >= 0; --spatial) {
    if (CanSplit(window[spatial])) return PhaseSplitter(convolution, spatial).Split();
  }
  return std::nullopt;
}

}  // namespace xjitc
