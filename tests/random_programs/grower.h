// Grows one computation, an op at a time. Each step takes a recent value and makes whatever other
// operands its op needs out of older ones, so that values have several users and chains get long.

#pragma once

#include "ir/rewrite/ops.h"
#include "tests/random_programs/random.h"

namespace xjitc::random_programs {

// What all computations of a program share. Few types and sizes let values fit together.
struct Theme {
  Random random;
  std::vector<ElementType> types;
  Dims sizes;
  Dims tall;  // If given, the shape of most new arrays.
  int64_t max_elements;
  int64_t max_rank = 5;
  Dims step_weights;
};

class Grower {
 public:
  // Only the entry, at depth 0, can add parameters as it goes.
  Grower(Theme& theme, Builder& builder, int depth, Tensors values = {})
      : theme_(theme), random_(theme.random), builder_(builder), depth_(depth), values_(values) {}

  static Dims ChooseStepWeights(Random& random, bool is_model);
  void Grow(int64_t steps);
  // Adds a fusion of a few steps that is marked as a kernel, whether or not they make one.
  void GrowKernel();
  // The values that nothing uses yet, and a few that something does.
  Tensors Results();

 private:
  using Step = Tensor (Grower::*)(Tensor x);
  struct WeightedStep {
    Step step;
    int64_t weight;
    int64_t weight_in_models;
  };
  static const WeightedStep kSteps[];

  // grower.cc: choosing, and making operands.
  ElementType AnyType() { return random_.OneOf(theme_.types); }
  ElementType NumberType();
  ElementType FloatType();
  ElementType IndexType();
  int64_t AnySize() { return random_.OneOf(theme_.sizes); }
  int64_t AnyDimension(Tensor x) { return random_.Below(x.rank()); }
  Dims AnyDims(int64_t rank);
  Dims Limited(Dims dims, int64_t max_elements);
  // Without sizes of 0, since a later step may drop those dimensions.
  static int64_t Volume(Dims dims);
  bool Fits(const Dims& dims) const { return Product(dims) <= 2 * theme_.max_elements; }
  Tensor Keep(Tensor value);
  Tensor KeepAll(Tensor results);
  Tensors Unused() const;
  Tensor Recent();
  static Tensor Mix(Tensor a, Tensor b) { return a.type() == kPred ? a ^ b : a + b; }
  Tensor Fresh(ElementType type, const Dims& dims);
  Tensor Operand(ElementType type, const Dims& dims);
  Tensor Like(Tensor x) { return Operand(x.type(), x.dims()); }
  Tensor Fit(Tensor x, ElementType type, const Dims& dims);
  Tensor WithRank(Tensor x, int64_t min_rank);
  Tensor Index(ElementType type, const Dims& dims, int64_t limit);

  // grow_elementwise.cc
  Tensor UnaryStep(Tensor x);
  Tensor BinaryStep(Tensor x);
  Tensor MathStep(Tensor x);
  Tensor CompareStep(Tensor x);
  Tensor SelectStep(Tensor x);
  Tensor ConvertStep(Tensor x);
  Tensor BitcastStep(Tensor x);

  // grow_movement.cc
  Tensor BroadcastStep(Tensor x);
  Tensor ReshapeStep(Tensor x);
  Tensor TransposeStep(Tensor x);
  Tensor ReverseStep(Tensor x);
  Tensor SliceStep(Tensor x);
  Tensor PadStep(Tensor x);
  Tensor ConcatenateStep(Tensor x);
  Tensor MoveChainStep(Tensor x);
  Tensor DynamicSliceStep(Tensor x);
  Tensor UpdateStep(Tensor x);
  Tensor FramesStep(Tensor x);
  Tensor RollStep(Tensor x);
  Tensor GatherStep(Tensor x);
  Tensor ScatterStep(Tensor x);
  Tensor RowScatterStep(Tensor x);
  Tensor Shuffled(Tensor x);
  Dims BoxInside(const Dims& dims);
  void ChooseBox(const Dims& dims);
  Tensors StartsOf(const Dims& dims, const Dims& box);
  GatherAttrs AnyGather(const Dims& operand_dims, Dims& index_dims);

  // grow_updates.cc
  Tensor MaskedUpdateStep(Tensor x);
  Tensor SparseSumStep(Tensor x);
  Tensor RowUpdateStep(Tensor x);
  Tensor SmallUpdate(Tensor x, Tensor values, Tensor place, bool scatters);

  // grow_reductions.cc
  Tensor ReduceStep(Tensor x);
  Tensor VariadicReduceStep(Tensor x);
  Tensor WindowStep(Tensor x);
  Tensor CumulativeStep(Tensor x);
  Tensor PoolGradientStep(Tensor x);
  Tensor SortStep(Tensor x);
  Tensor TopKStep(Tensor x);
  Tensor NormalizeStep(Tensor x);
  Tensor GroupNormStep(Tensor x);
  Tensor BelowPeakStep(Tensor x);
  Opcode AnyCombiner(ElementType type);
  Tensor Identity(Opcode combiner, ElementType type);
  WindowDimension AnyWindow(int64_t size);
  Tensor PaddedAlong(Tensor x, const Dims& dimensions, Tensor value);
  Window PoolingWindow(const Dims& dims);

  // grow_contractions.cc
  Tensor DotStep(Tensor x);
  Tensor DenseLayerStep(Tensor x);
  Tensor AttentionStep(Tensor x);
  Tensor GroupedAttention(Tensor x);
  Tensor ConvolutionStep(Tensor x);
  Tensor MaskConvolutionStep(Tensor x);
  ElementType ProductType(ElementType operand);
  int64_t MaxProducts() const { return 100 * theme_.max_elements; }

  // grow_composites.cc
  Tensor LayoutStep(Tensor x);
  Tensor FftStep(Tensor x);
  Tensor RandomBitsStep(Tensor x);
  Tensor MapStep(Tensor x);
  Tensor RaggedDotStep(Tensor x);

  // grow_models.cc
  Tensor DynamicSizeStep(Tensor x);
  Tensor QuantizedLayerStep(Tensor x);
  Tensor ManyRowsStep(Tensor x);
  Tensor RowwiseOp(const Tensors& layers);
  Tensor SumOverRows(const Tensors& layers);
  Tensor DynamicOp(Tensor x, int64_t& along);
  Tensor Dequantized(Tensor values, int64_t terms, int64_t groups, bool has_zeros);

  // grow_control.cc
  Tensor LoopStep(Tensor x);
  Tensor ScanStep(Tensor x);
  Tensor ConditionalStep(Tensor x);
  Tensor CallStep(Tensor x);
  Tensor RepeatStep(Tensor x);
  Tensors Captured(Tensor x);
  Tensors NextState(const Tensors& state);
  Tensor Newest(const Shape& shape);

  Theme& theme_;
  Random& random_;
  Builder& builder_;
  int depth_;
  Tensors values_;  // Arrays, oldest first.
  // The box that was last read or written, since ops on the same one can cancel.
  Dims last_dims_;
  Dims last_box_;
  Tensors last_starts_;
};

}  // namespace xjitc::random_programs
