#include "passes/fusion/prepare_winograd.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/scheduling/cpu/winograd.h"
#include "passes/simplify/matchers.h"

namespace xjitc {
namespace {

constexpr int64_t kMinPixels = 128;
constexpr int64_t kMaxPlanes = 3;
constexpr int64_t kMaxGroups = 16;
constexpr WindowDimension kPlain = {.size = 3};

// Whether so many more products are computed than are wanted that the method saves nothing.
bool Wastes(int64_t computed, int64_t wanted) { return 5 * computed > 7 * wanted; }

// A convolution that suits the method, but perhaps for its window and its counts of features.
struct Candidate {
  Tensor op;
  ConvolutionAttrs attrs;
  int64_t inputs;  // Of a group.
  int64_t outputs;

  bool EndsPlain() const {
    return attrs.window.size() >= 2 && attrs.window.end()[-2] == kPlain &&
           attrs.window.back() == kPlain;
  }
  bool IsPlain() const { return attrs.window.size() == 2 && EndsPlain(); }
  bool IsGrouped() const { return attrs.feature_group_count > 1; }
  // With room for a copy of its image or its result.
  bool RepaysCopy() const { return RepaysWinograd(inputs / 2, outputs / 2); }

  Tensor With(Tensor input, Tensor filter, Dims dims) const {
    return Reissue(op.builder(), op.instruction(), {input, filter}, attrs,
                   Shape::Array(kF32, std::move(dims)));
  }
};

std::optional<Candidate> MatchCandidate(Tensor op, const CpuTarget& target) {
  if (op.opcode() != kConvolution || op.type() != kF32) return std::nullopt;
  const auto& attrs = op.attrs<ConvolutionAttrs>();
  const ConvolutionLabels& at = attrs.labels;
  int64_t last = op.rank() - 1;
  Tensor filter = op.operand(1);
  Candidate candidate = {op, attrs, filter.dim(at.kernel_input_feature),
                         op.dim(last) / attrs.feature_group_count};
  ElementType stored = (filter.opcode() == kConvert ? filter.operand(0) : filter).type();
  bool suits = attrs.batch_group_count == 1 && at.input_spatial == Sequence(1, last) &&
               at.output_spatial == at.input_spatial && at.input_feature == last &&
               at.output_feature == last && AllowsWinograd(attrs, stored, target) &&
               RepaysWinograd(candidate.inputs, candidate.outputs) &&
               ElementCount(op) >= kMinPixels * op.dim(last);
  return suits ? std::optional(candidate) : std::nullopt;
}

// A 3x3x3 window gives a sum, with a term for each of its planes.
std::optional<Tensor> SumOverPlanes(Candidate c) {
  if (c.attrs.window.size() != 3 || c.IsGrouped()) return std::nullopt;
  WindowDimension depth = std::exchange(c.attrs.window[0], {.size = 1});
  if (depth.size == 1 || depth.size > kMaxPlanes || !c.EndsPlain()) return std::nullopt;
  Tensor input = Stored(c.op.operand(0));
  Tensor sum;
  for (int64_t place = 0; place < depth.size; ++place) {
    int64_t tap = depth.reversal ? depth.size - 1 - place : place;
    int64_t first = place * depth.window_dilation;
    Tensor planes =
        SliceInDim(input, 1, first, first + (c.op.dim(1) - 1) * depth.stride + 1, depth.stride);
    Tensor filter = SliceInDim(c.op.operand(1), c.attrs.labels.kernel_spatial[0], tap, tap + 1);
    Tensor part = c.With(planes, filter, c.op.dims());
    sum = place == 0 ? part : sum + part;
  }
  return sum;
}

// A window that is dilated by d never mixes pixels whose positions differ modulo d. Each such class
// of them becomes an image of the batch.
std::optional<Tensor> BatchDilatedPixels(Candidate c) {
  if (c.attrs.window.size() != 2 || c.IsGrouped() || !c.RepaysCopy()) return std::nullopt;
  const Dims dims = c.op.dims();
  int64_t down = std::exchange(c.attrs.window[0].window_dilation, 1);
  int64_t across = std::exchange(c.attrs.window[1].window_dilation, 1);
  int64_t height = CeilDiv(dims[1], down), width = CeilDiv(dims[2], across);
  int64_t batch = dims[0], classes = down * across;
  if (classes == 1 || !c.IsPlain() ||
      Wastes(classes * RoundUp(height, 2) * RoundUp(width, 2), dims[1] * dims[2])) {
    return std::nullopt;
  }
  Tensor input = Pad(c.op.operand(0), 0,
                     {{}, {0, height * down - dims[1]}, {0, width * across - dims[2]}, {}});
  input = Reshape(input, {batch, height + 2, down, width + 2, across, c.inputs});
  input = Stored(Transpose(input, {0, 2, 4, 1, 3, 5}));
  input = Reshape(input, {batch * classes, height + 2, width + 2, c.inputs});
  Tensor result =
      Stored(c.With(input, c.op.operand(1), {batch * classes, height, width, c.outputs}));
  result = Reshape(result, {batch, down, across, height, width, c.outputs});
  result = Reshape(Transpose(result, {0, 3, 1, 4, 2, 5}),
                   {batch, height * down, width * across, c.outputs});
  return SliceInDim(SliceInDim(result, 1, 0, dims[1]), 2, 0, dims[2]);
}

// A few wide groups, as the `vmap` of an ensemble gives, each become a convolution.
std::optional<Tensor> SeparateGroups(Candidate c) {
  int64_t groups = std::exchange(c.attrs.feature_group_count, 1);
  if (groups == 1 || groups > kMaxGroups || !c.IsPlain() || !c.RepaysCopy()) return std::nullopt;
  Dims dims = c.op.dims();
  dims.back() = c.outputs;
  Tensors parts;
  for (int64_t g = 0; g < groups; ++g) {
    Tensor input = Stored(SliceInDim(c.op.operand(0), 3, g * c.inputs, (g + 1) * c.inputs));
    Tensor filter = Stored(SliceInDim(c.op.operand(1), c.attrs.labels.kernel_output_feature,
                                      g * c.outputs, (g + 1) * c.outputs));
    parts.push_back(Stored(c.With(input, filter, dims)));
  }
  return Concatenate(parts, 3);
}

// Adds features of zeros, up to whole vectors and tiles.
std::optional<Tensor> PadFeatures(Candidate c, const CpuTarget& target) {
  int64_t lanes = target.vector_bytes / ByteWidth(kF32);
  int64_t inputs = RoundUp(c.inputs, lanes), outputs = RoundUp(c.outputs, lanes);
  int64_t plain_products = c.inputs * outputs;
  while (WinogradTiles(outputs, target).empty()) outputs += lanes;
  if (!c.IsPlain() || c.IsGrouped() || !c.RepaysCopy() ||
      (inputs == c.inputs && outputs == c.outputs) || Wastes(inputs * outputs, plain_products)) {
    return std::nullopt;
  }
  const ConvolutionLabels& at = c.attrs.labels;
  Tensor input = c.op.operand(0);
  if (inputs > c.inputs) input = Stored(PadInDim(input, 0, 3, {0, inputs - c.inputs}));
  Tensor filter = PadInDim(c.op.operand(1), 0, at.kernel_input_feature, {0, inputs - c.inputs});
  filter = Stored(PadInDim(filter, 0, at.kernel_output_feature, {0, outputs - c.outputs}));
  Dims dims = c.op.dims();
  dims.back() = outputs;
  Tensor result = c.With(input, filter, dims);
  return outputs == c.outputs ? result : SliceInDim(Stored(result), 3, 0, c.outputs);
}

// The kernel writes its features last, so it cannot take in a transposition of its result.
std::optional<Tensor> StoreBeforeTransposing(Tensor transpose, const CpuTarget& target) {
  auto is_winograd = [&](Tensor op) {
    std::optional<Candidate> c = MatchCandidate(op, target);
    return c && c->EndsPlain() && !c->IsGrouped() && c->RepaysCopy();
  };
  if (!Follows(transpose.operand(0), is_winograd)) return std::nullopt;
  return Transpose(Stored(transpose.operand(0)), DimensionsOf(transpose));
}

std::optional<Tensor> MakePlain(Tensor op, const CpuTarget& target) {
  std::optional<Candidate> candidate = MatchCandidate(op, target);
  if (!candidate) return std::nullopt;
  for (auto* rule : {SumOverPlanes, BatchDilatedPixels, SeparateGroups}) {
    if (std::optional<Tensor> result = rule(*candidate)) return result;
  }
  return PadFeatures(*candidate, target);
}

}  // namespace

void PrepareWinograd(Module& module, const CpuTarget& target) {
  ForEachComputation(module, [&](ComputationId id) {
    if (!std::ranges::count(module[id].instructions, kConvolution, &Instruction::opcode)) return;
    RewriteComputation(module, id, [&](Tensor op) {
      return op.opcode() == kTranspose ? StoreBeforeTransposing(op, target) : MakePlain(op, target);
    });
  });
}

}  // namespace xjitc
