// Steps that change a small part of an array in a roundabout way, as JAX's transformations do.

#include "ir/rewrite/values.h"
#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {

// As `where` and the `vmap` of a `cond` choose between versions of an array.
Tensor Grower::MaskedUpdateStep(Tensor x) {
  x = WithRank(x, 1);
  Dims varying = random_.Subset(x.rank(), random_.Between(0, 1));
  Tensors arms = {x, x};
  for (int64_t i = random_.Between(1, 3); i > 0; --i) {
    Tensor& arm = arms[random_.Below(2)];
    arm = random_.Percent(50) ? UpdateStep(arm) : ScatterStep(arm);
    if (random_.Percent(15)) Keep(arm);
    if (arm.opcode() == kScatter) varying = arm.attrs<ScatterAttrs>().input_batching_dims;
  }
  Tensor condition = Broadcast(Operand(kPred, Pick(x.dims(), varying)), x.dims(), varying);
  return Select(condition, arms[0], arms[1]);
}

// Puts two rows of `values` into a matrix, near `place`. A scatter adds them, perhaps to one row.
Tensor Grower::SmallUpdate(Tensor x, Tensor values, Tensor place, bool scatters) {
  Builder& builder = x.builder();
  place = place * random_.Between(1, 3) + random_.Between(-2, 2);
  if (!scatters) return DynamicUpdateSliceInDim(x, values, 0, place);
  Tensor places = Iota(builder, kS32, {2}, 0) * random_.Between(0, 1) + place;
  ScatterAttrs attrs = {.update_window_dims = {1},
                        .inserted_window_dims = {0},
                        .scatter_dims_to_operand_dims = {0},
                        .index_vector_dim = 1,
                        .to_apply = Combiner(builder.module(), kAdd, x.type())};
  return builder.Op(kScatter, {x, places, values}, attrs);
}

// The gradient of reading a few rows on each trip, or steps of SGD.
Tensor Grower::SparseSumStep(Tensor x) {
  int64_t terms = random_.OneOf({1, 1, 2, 3, 8});
  Dims dims = {terms * 64 + random_.Between(64, 80), random_.Between(2, 3)};
  if (!Fits(dims) || depth_ > 0) return x;
  ElementType type = NumberType();
  x = random_.Percent(40) ? Full(builder_, type, dims, 0) : Fit(x, type, dims);
  Tensors state = {x, Operand(type, {2, dims[1]}), Index(kS32, {}, 8)};
  return For(random_.Between(0, 40), state, [&](Tensor counter, Tensors s) {
    bool all_scatter = random_.Percent(50);
    Tensor sum;
    for (int64_t i = 0; i < terms; ++i) {
      Tensor zeros =
          i > 0 && random_.Percent(10) && terms == 2 ? std::exchange(sum, {}) : FullLike(s[0], 0);
      Tensor values =
          random_.Percent(70) ? s[1] : DynamicSliceInDim(s[0], 0, counter, 2) * 0 - s[1];
      Tensor term = SmallUpdate(zeros, values, counter + s[2], all_scatter || random_.Percent(30));
      sum = sum.valid() ? sum + term : term;
    }
    if (random_.Percent(25)) sum = sum * random_.OneOf({-2, 3});
    s[0] = random_.Percent(20) ? s[0] - sum : random_.Percent(50) ? s[0] + sum : sum + s[0];
    return s;
  })[0];
}

// The cache of each layer is taken out, updated, read and put back.
Tensor Grower::RowUpdateStep(Tensor x) {
  Dims dims = {random_.Between(1, 3), random_.Between(342, 350), 3};
  if (!Fits(dims) || depth_ > 0) return x;
  x = Fit(x, NumberType(), dims);
  auto layer = [&](Tensor number, Tensor row, Tensor& values) {
    for (int64_t i = random_.Between(1, 2); i > 0; --i)
      row = SmallUpdate(row, values, number, random_.Percent(50));
    values = values + DynamicSliceInDim(row, 0, number, 2);
    return row;
  };
  Tensor values = Operand(x.type(), {2, 3});
  if (random_.Percent(50)) {
    int64_t source = random_.Percent(70) ? 0 : 1;  // A scan, or a loop over one array.
    Tensors ends =
        For(dims[0], {x, source == 0 ? FullLike(x, 0) : x, values}, [&](Tensor i, Tensors s) {
          s[1] = WithRowAt(s[1], 0, i, layer(i, RowAt(s[source], 0, i), s[2]));
          return s;
        });
    Keep(ends[2]);
    return ends[1];
  }
  bool stacks = random_.Percent(50);
  Tensors rows;
  for (int64_t i = 0; i < dims[0]; ++i) {
    Tensor number = stacks || random_.Percent(50) ? Scalar(builder_, kS32, i) : Index(kS32, {}, 3);
    rows.push_back(ExpandDims(layer(number, RowAt(x, 0, number), values), 0));
    if (!stacks) x = DynamicUpdateSliceInDim(x, rows.back(), 0, number);
  }
  Keep(values);
  return stacks ? Concatenate(rows, 0) : x;
}

}  // namespace xjitc::random_programs
