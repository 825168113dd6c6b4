#include "passes/lowering/scalarize_reducers.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/scalar_computations.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

// Combines, for each of `steps`, the arrays that `select` takes from `inputs` into the results.
Tensor Fold(Tensor op, const Computation& reducer, const Tensors& inputs, int64_t steps,
            absl::FunctionRef<Tensor(Tensor input, Tensor step)> select) {
  int64_t count = std::ssize(inputs);
  Dims dims = op.shape().Leaves()[0].dims;
  Tensors totals = Subrange(op.operands(), count, 2 * count);
  for (Tensor& total : totals) total = Broadcast(total, dims);
  Tensors last = For(steps, Join(totals, inputs), [&](Tensor step, const Tensors& state) {
    Tensors arguments = state;
    for (int64_t i = count; i < 2 * count; ++i) arguments[i] = select(state[i], step);
    return Join(ApplyToElements(step.builder(), reducer, arguments, dims),
                Subrange(state, count, 2 * count));
  });
  return Pack(Subrange(last, 0, count));
}

Tensor ReduceByLoop(Tensor op, const Computation& reducer) {
  Tensors inputs = Subrange(op.operands(), 0, std::ssize(op.operands()) / 2);
  const Dims& dims = op.operand(0).dims();
  const Dims& reduced = op.attrs<ReduceAttrs>().dimensions;
  Dims kept = Complement(reduced, std::ssize(dims));
  int64_t steps = Product(Pick(dims, reduced));
  for (Tensor& input : inputs) {
    input = Reshape(Transpose(input, Join(reduced, kept)), Join(Dims{steps}, Pick(dims, kept)));
  }
  return Fold(op, reducer, inputs, steps,
              [](Tensor input, Tensor step) { return RowAt(input, 0, step); });
}

std::optional<Tensor> ReduceWindowByLoop(Tensor op, const Computation& reducer) {
  const Window& window = op.attrs<ReduceWindowAttrs>().window;
  Dims result_dims = op.shape().Leaves()[0].dims;
  std::vector<PadDimension> padding;
  std::vector<SliceDimension> strided;
  Dims window_sizes, spans;
  for (size_t d = 0; d < window.size(); ++d) {
    padding.push_back({window[d].padding_low, window[d].padding_high, window[d].base_dilation - 1});
    window_sizes.push_back(window[d].size);
    spans.push_back((result_dims[d] - 1) * window[d].stride + 1);
    strided.push_back({0, spans[d], window[d].stride});
  }
  if (!CanLoopOver(window_sizes)) return std::nullopt;
  int64_t count = std::ssize(op.operands()) / 2;
  Tensors inputs;
  for (int64_t i = 0; i < count; ++i) {
    inputs.push_back(Pad(op.operand(i), op.operand(count + i), padding));
  }
  Dims strides = RowMajorStrides(window_sizes);
  return Fold(op, reducer, inputs, Product(window_sizes), [&](Tensor input, Tensor step) {
    Tensors starts;
    for (size_t d = 0; d < window.size(); ++d) {
      starts.push_back(Convert(step / strides[d] % window[d].size, kS64) *
                       window[d].window_dilation);
    }
    return Slice(DynamicSlice(input, starts, spans), strided);
  });
}

// Odd-even transposition sort: n rounds, in each of which disjoint neighbours may swap.
Tensor SortByLoop(Tensor op, const Computation& comparator) {
  int64_t dimension = op.attrs<SortAttrs>().dimensions[0];
  const Dims& dims = op.operand(0).dims();
  auto next = [&](Tensor x) {
    return PadInDim(x, Zeros(x.builder(), {x.type()}), dimension, {-1, 1});
  };
  auto previous = [&](Tensor x) {
    return PadInDim(x, Zeros(x.builder(), {x.type()}), dimension, {1, -1});
  };
  return Pack(For(dims[dimension], op.operands(), [&](Tensor round, Tensors arrays) {
    Tensors pairs;
    for (Tensor array : arrays) pairs.insert(pairs.end(), {next(array), array});
    Tensor position = Iota(round.builder(), kS32, dims, dimension);
    Tensor has_turn = Eq((position ^ round) & 1, 0);
    Tensor swaps = has_turn & (position < dims[dimension] - 1);
    swaps = swaps & ApplyToElements(round.builder(), comparator, pairs, dims)[0];
    Tensor is_swapped = previous(swaps);
    for (Tensor& array : arrays) {
      Tensor otherwise = Select(is_swapped, previous(array), array);
      array = Select(swaps, next(array), otherwise);
    }
    return arrays;
  }));
}

// For each update, the row-major position that it goes to, or -1 if its window is out of bounds.
Tensor ScatterDestinations(const ScatterAttrs& attrs, const Dims& dims, Tensor indices,
                           const Dims& update_dims) {
  Builder& builder = indices.builder();
  GatherAttrs gather = AsGather(attrs, std::ssize(dims), update_dims);
  Tensor clamped = builder.Op(kGather, {LinearIota(builder, kS64, dims), indices}, gather);

  if (attrs.index_vector_dim == indices.rank()) indices = ExpandDims(indices, indices.rank());
  Dims limits;
  for (int64_t d : attrs.scatter_dims_to_operand_dims)
    limits.push_back(dims[d] - gather.slice_sizes[d]);
  Tensor limit =
      Constant(builder, Literal::FromVector(Shape::Array(kU64, {std::ssize(limits)}), limits));
  limit = Broadcast(limit, indices.dims(), {attrs.index_vector_dim});
  // A negative index converts to a huge one.
  Tensor fits = Reduce(kAnd, Convert(indices, kU64) <= limit, {attrs.index_vector_dim});
  Dims scatter_dims = Complement(attrs.update_window_dims, std::ssize(update_dims));
  return Select(Broadcast(fits, update_dims, scatter_dims), clamped, -1);
}

Tensor ScatterByLoop(Tensor op, const Computation& combiner) {
  Tensors operands = op.operands();
  int64_t count = std::ssize(operands) / 2;
  const Dims& dims = op.operand(0).dims();
  const Dims& update_dims = op.operand(count + 1).dims();
  operands[count] =
      ScatterDestinations(op.attrs<ScatterAttrs>(), dims, operands[count], update_dims);
  for (Tensor& operand : operands) operand = Reshape(operand, {operand.shape().element_count()});
  operands = For(Product(update_dims), operands, [&](Tensor step, Tensors state) {
    Tensor destination = RowAt(state[count], 0, step);
    Tensors arguments;
    for (int64_t i = 0; i < count; ++i) arguments.push_back(RowAt(state[i], 0, destination));
    for (int64_t i = 0; i < count; ++i) arguments.push_back(RowAt(state[count + 1 + i], 0, step));
    Tensors combined = ApplyToElements(step.builder(), combiner, arguments, {});
    for (int64_t i = 0; i < count; ++i) {
      Tensor element = Select(destination < 0, arguments[i], combined[i]);
      state[i] = WithRowAt(state[i], 0, destination, element);
    }
    return state;
  });
  Tensors results = Subrange(operands, 0, count);
  for (Tensor& result : results) result = Reshape(result, dims);
  return Pack(results);
}

Computation WithoutArrays(Module& module, const Computation& computation) {
  Builder builder(module, computation.name);
  Tensors parameters;
  for (InstId id : computation.Parameters())
    parameters.push_back(builder.Copy(computation[id], {}));
  return builder.Release(Pack(ApplyToElements(builder, computation, parameters, {})));
}

std::optional<Tensor> ToLoop(Tensor op) {
  if (!std::ranges::all_of(op.operands(), CanLoopOver, &Tensor::dims)) return std::nullopt;
  const Computation& computation = op.builder().module()[op.instruction().Callees()[0]];
  switch (op.opcode()) {
    case kReduce:
      return ReduceByLoop(op, computation);
    case kReduceWindow:
      return ReduceWindowByLoop(op, computation);
    case kSort:
      return SortByLoop(op, computation);
    default:
      return ScatterByLoop(op, computation);
  }
}

}  // namespace

absl::Status ScalarizeReducers(Module& module, const PassOptions& /*options*/) {
  auto needs_lowering = [&](const Instruction& instruction) {
    return AppliesScalarComputation(instruction) && !IsScalarMath(module[instruction.Callees()[0]]);
  };
  RewriteWhere(module, needs_lowering, [&](Tensor op) -> std::optional<Tensor> {
    Computation& computation = module[op.instruction().Callees()[0]];
    if (!IsSingleElementMath(computation)) return ToLoop(op);
    computation = WithoutArrays(module, computation);
    return std::nullopt;
  });
  return absl::OkStatus();
}

}  // namespace xjitc
