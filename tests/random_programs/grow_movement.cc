// Steps that move data, by indices that are known at compile time or only at run time.

#include <algorithm>

#include "tests/random_programs/grower.h"

namespace xjitc::random_programs {

Tensor Grower::BroadcastStep(Tensor x) {
  if (x.rank() >= theme_.max_rank) return x;
  int64_t room = theme_.max_elements / Volume(x.dims());
  Dims added = Limited(AnyDims(random_.Between(1, 2)), room);
  Dims dims(x.rank() + added.size());
  Dims kept = random_.Subset(std::ssize(dims), x.rank());
  if (random_.Percent(10)) kept = Pick(kept, random_.Permutation(x.rank()));
  Dims all = Join(x.dims(), added), places = Join(kept, Complement(kept, std::ssize(dims)));
  return Broadcast(x, Pick(all, InversePermutation(places)), kept);
}

// Mostly splits and merges neighbours, as real programs do.
Tensor Grower::ReshapeStep(Tensor x) {
  if (x.shape().element_count() == 0) return Reshape(x, {AnySize(), 0});
  Dims factors;
  for (int64_t size : x.dims()) {
    int64_t factor = random_.Between(1, std::min<int64_t>(size, 20));
    while (size % factor != 0) --factor;
    if (factor > 1 || random_.Percent(10)) factors.push_back(factor);
    factors.push_back(size / factor);
  }
  if (random_.Percent(25)) factors = Pick(factors, random_.Permutation(std::ssize(factors)));
  Dims dims;
  for (int64_t factor : factors) {
    if (dims.empty() || (std::ssize(dims) < theme_.max_rank && random_.Percent(60)))
      dims.push_back(1);
    dims.back() *= factor;
  }
  return Reshape(x, dims);
}

Tensor Grower::TransposeStep(Tensor x) { return Transpose(x, random_.Permutation(x.rank())); }

Tensor Grower::ReverseStep(Tensor x) {
  if (x.rank() > 0 && random_.Percent(15)) {
    ShuffleAttrs attrs = {.dimensions = {AnyDimension(x)}, .shifts = {random_.Between(-9, 9)}};
    return builder_.Op(kShuffle, {x}, attrs);
  }
  return x.rank() == 0 ? x : Reverse(x, random_.Subset(x.rank(), random_.Between(1, x.rank())));
}

Dims Grower::BoxInside(const Dims& dims) {
  Dims box;
  for (int64_t size : dims) {
    int64_t part =
        random_.OneOf<int64_t>({1, size - 1, size / 2, random_.Between(0, size), AnySize()});
    box.push_back(
        random_.Percent(45) ? size : std::clamp<int64_t>(part, std::min<int64_t>(size, 1), size));
  }
  return box;
}

Tensor Grower::SliceStep(Tensor x) {
  Dims box = BoxInside(x.dims());
  std::vector<SliceDimension> slice;
  for (int64_t d = 0; d < x.rank(); ++d) {
    int64_t start = random_.Between(0, x.dim(d) - box[d]);
    slice.push_back({start, start + box[d], random_.Percent(75) ? 1 : random_.Between(2, 4)});
  }
  return Slice(x, slice);
}

Tensor Grower::PadStep(Tensor x) {
  std::vector<PadDimension> padding(x.rank());
  Dims dims = x.dims();
  for (int64_t d = 0; d < x.rank(); ++d) {
    if (random_.Percent(35)) continue;
    auto& [low, high, interior] = padding[d];
    interior = random_.Percent(75) ? 0 : random_.Between(1, 3);
    dims[d] += std::max<int64_t>(dims[d] - 1, 0) * interior;
    for (int64_t* edge : {&low, &high}) {
      *edge = std::max(random_.Percent(90) ? random_.Between(-2, 4) : AnySize(), -dims[d]);
      dims[d] += *edge;
    }
  }
  if (!Fits(dims)) return x;
  return Pad(x, random_.Percent(50) ? Scalar(builder_, x.type(), 0) : Operand(x.type(), {}),
             padding);
}

Tensor Grower::ConcatenateStep(Tensor x) {
  if (x.rank() == 0) x = Reshape(x, {1});
  int64_t along = AnyDimension(x);
  if (random_.Percent(20)) {  // A rotation.
    int64_t cut = random_.Between(0, x.dim(along));
    Tensor tail = SliceInDim(x, along, cut, x.dim(along));
    return Concatenate({tail, SliceInDim(x, along, 0, cut)}, along);
  }
  Tensors parts = {x};
  Dims total = x.dims();
  for (int64_t i = random_.OneOf({1, 1, 1, 2, 3, 9}); i > 0; --i) {
    Dims dims = x.dims();
    dims[along] = random_.OneOf<int64_t>({dims[along], 1, AnySize()});
    total[along] += dims[along];
    if (!Fits(total)) break;
    Tensor part = Operand(x.type(), dims);
    parts.insert(parts.begin() + random_.Between(0, std::ssize(parts)), part);
  }
  return Concatenate(parts, along);
}

// The same elements in other places. A kernel that reads both must not write over `x`, though the
// sizes invite it.
Tensor Grower::Shuffled(Tensor x) {
  if (x.rank() == 0) return x;
  if (random_.Percent(50)) return Reverse(x, {random_.Below(x.rank())});
  return Reshape(Transpose(x, random_.Permutation(x.rank())), x.dims());
}

// Many moves in a row, which one kernel would have to compose into a single index.
Tensor Grower::MoveChainStep(Tensor x) {
  x = WithRank(x, 2);
  int64_t shuffle_percent = random_.OneOf({30, 70, 100});
  for (int64_t i = random_.Between(4, 40); i > 0; --i) {
    Step move =
        random_.OneOf<Step>({&Grower::ReshapeStep, &Grower::ReshapeStep, &Grower::TransposeStep,
                             &Grower::TransposeStep, &Grower::PadStep, &Grower::SliceStep});
    x = random_.Percent(shuffle_percent) ? Shuffled(x) : (this->*move)(x);
  }
  return x;
}

Tensors Grower::StartsOf(const Dims& dims, const Dims& box) {
  ElementType type = IndexType();
  Tensors starts;
  for (size_t d = 0; d < dims.size(); ++d) {
    bool is_zero = dims[d] == box[d] && random_.Percent(80);
    starts.push_back(is_zero ? Scalar(builder_, type, 0) : Index(type, {}, dims[d] - box[d]));
  }
  return starts;
}

void Grower::ChooseBox(const Dims& dims) {
  if (dims == last_dims_ && random_.Percent(50)) return;
  last_dims_ = dims;
  Dims box = BoxInside(dims);
  last_starts_ = StartsOf(dims, box);
  last_box_ = box;
}

Tensor Grower::DynamicSliceStep(Tensor x) {
  x = WithRank(x, 1);
  ChooseBox(x.dims());
  return DynamicSlice(x, last_starts_, last_box_);
}

// The update often depends on the array itself, which is what makes doing it in place hard.
Tensor Grower::UpdateStep(Tensor x) {
  x = WithRank(x, 1);
  ChooseBox(x.dims());
  if (random_.Percent(45)) return DynamicUpdateSlice(x, Operand(x.type(), last_box_), last_starts_);
  Tensors from = random_.Percent(50) ? last_starts_ : StartsOf(x.dims(), last_box_);
  Tensor old = DynamicSlice(x, from, last_box_);
  if (random_.Percent(20)) old = ReverseStep(old);
  return DynamicUpdateSlice(x, random_.Percent(80) ? BinaryStep(old) : old, last_starts_);
}

// Reads a vector, or adds to it, at places that step evenly and mostly lie inside.
Tensor Grower::FramesStep(Tensor x) {
  int64_t length = x.shape().element_count();
  Dims dims = {random_.Between(1, 9), random_.Between(1, 40)};
  if (length == 0 || !Fits(dims)) return x;
  x = Reshape(x, {length});
  ElementType type = random_.OneOf({kS32, kS32, kS64});
  Tensor places = Full(builder_, type, dims, random_.Between(0, length / 2));
  for (int64_t d : {0, 1}) {
    int64_t step = d == 1 && random_.Percent(60) ? 1 : random_.Between(-2, 4);
    places = places + Broadcast(Iota(builder_, type, {dims[d]}, 0) * step, dims, {d});
  }
  if (random_.Percent(40)) places = places + Index(type, {}, 8);
  if (random_.Percent(20)) places = places % random_.Between(60, 80);
  GatherAttrs gather = {.collapsed_slice_dims = {0},
                        .start_index_map = {0},
                        .index_vector_dim = 2,
                        .slice_sizes = {1}};
  if (random_.Percent(50)) return builder_.Op(kGather, {x, places}, gather);
  ScatterAttrs scatter = {.inserted_window_dims = {0},
                          .scatter_dims_to_operand_dims = {0},
                          .index_vector_dim = 2,
                          .to_apply = Combiner(builder_.module(), AnyCombiner(x.type()), x.type())};
  return builder_.Op(kScatter, {x, places, Operand(x.type(), dims)}, scatter);
}

Tensor Grower::RollStep(Tensor x) {
  x = WithRank(x, 1);
  int64_t along = random_.Percent(70) ? x.rank() - 1 : AnyDimension(x);
  Tensor start = Index(kS32, {}, x.dim(along));
  return DynamicSliceInDim(Concatenate({x, x}, along), along, start, x.dim(along));
}

GatherAttrs Grower::AnyGather(const Dims& operand_dims, Dims& index_dims) {
  GatherAttrs attrs = {.slice_sizes = BoxInside(operand_dims)};
  Dims batch;
  int64_t window_rank = 0;
  for (int64_t d : random_.Permutation(std::ssize(operand_dims))) {
    if (!attrs.start_index_map.empty() && random_.Percent(20)) {
      attrs.operand_batching_dims.push_back(d);
      attrs.slice_sizes[d] = 1;
      continue;
    }
    bool is_indexed = attrs.start_index_map.empty() || random_.Percent(35);
    if (is_indexed) attrs.start_index_map.push_back(d);
    if (random_.Percent(is_indexed ? 65 : 10)) {
      attrs.collapsed_slice_dims.push_back(d);
      attrs.slice_sizes[d] = 1;
    } else {
      ++window_rank;
    }
  }
  std::ranges::sort(attrs.operand_batching_dims);
  std::ranges::sort(attrs.collapsed_slice_dims);
  batch = Pick(operand_dims, attrs.operand_batching_dims);
  int64_t room = theme_.max_elements / Product(batch) / Product(attrs.slice_sizes);
  batch = Join(batch, Limited(AnyDims(random_.OneOf({0, 1, 1, 1, 2})), room));
  int64_t batch_rank = std::ssize(batch);
  attrs.offset_dims = random_.Percent(60) ? Sequence(batch_rank, batch_rank + window_rank)
                                          : random_.Subset(batch_rank + window_rank, window_rank);

  Dims order = random_.Permutation(batch_rank);
  index_dims = Pick(batch, order);
  attrs.index_vector_dim = random_.Percent(70) ? batch_rank : random_.Between(0, batch_rank);
  if (attrs.start_index_map.size() > 1 || attrs.index_vector_dim < batch_rank ||
      random_.Percent(70)) {
    index_dims.insert(index_dims.begin() + attrs.index_vector_dim,
                      std::ssize(attrs.start_index_map));
  }
  for (size_t i = 0; i < attrs.operand_batching_dims.size(); ++i) {
    int64_t d = IndexOf(order, i);
    attrs.start_indices_batching_dims.push_back(d < attrs.index_vector_dim ? d : d + 1);
  }
  return attrs;
}

Tensor Grower::GatherStep(Tensor x) {
  x = WithRank(x, 1);
  Dims index_dims;
  GatherAttrs attrs = AnyGather(x.dims(), index_dims);
  ElementType type = IndexType();
  return builder_.Op(kGather, {x, Index(type, index_dims, x.dim(attrs.start_index_map[0]))}, attrs);
}

// Indices may repeat, so the combiner does not care for order.
Tensor Grower::ScatterStep(Tensor x) {
  x = WithRank(x, 1);
  Dims index_dims;
  GatherAttrs gather = AnyGather(x.dims(), index_dims);
  int64_t first = gather.start_index_map[0];
  ElementType type = IndexType();
  Tensor indices = Index(type, index_dims, x.dim(first) - gather.slice_sizes[first]);
  Tensor updates = builder_.Op(kGather, {x, indices}, gather);
  if (random_.Percent(80)) updates = Like(updates);
  ScatterAttrs attrs = {.update_window_dims = gather.offset_dims,
                        .inserted_window_dims = gather.collapsed_slice_dims,
                        .scatter_dims_to_operand_dims = gather.start_index_map,
                        .input_batching_dims = gather.operand_batching_dims,
                        .scatter_indices_batching_dims = gather.start_indices_batching_dims,
                        .index_vector_dim = gather.index_vector_dim,
                        .to_apply = Combiner(builder_.module(), AnyCombiner(x.type()), x.type())};
  return builder_.Op(kScatter, {x, indices, updates}, attrs);
}

// Overwrites distinct rows of one array, or of two at once.
Tensor Grower::RowScatterStep(Tensor x) {
  x = WithRank(x, 1);
  int64_t along = AnyDimension(x);
  Dims dims = x.dims();
  dims[along] = random_.Between(1, dims[along]);
  Dims rows = random_.Permutation(x.dim(along));
  rows.resize(dims[along]);
  Tensor indices = Constant(builder_, Literal::FromVector(Shape::Array(kS64, {dims[along]}), rows));
  if (random_.Percent(50)) indices = indices + Operand(kS64, {});

  Tensors targets = {x};
  if (random_.Percent(30)) targets.push_back(Operand(AnyType(), x.dims()));
  Tensors operands = targets, news;
  operands.push_back(indices);
  Builder overwrite(builder_.module(), "overwrite");
  for (Tensor target : targets) overwrite.Parameter(Shape::Array(target.type()));
  for (Tensor target : targets) {
    news.push_back(overwrite.Parameter(Shape::Array(target.type())));
    operands.push_back(Operand(target.type(), dims));
  }
  ScatterAttrs attrs = {.update_window_dims = Complement({along}, x.rank()),
                        .inserted_window_dims = {along},
                        .scatter_dims_to_operand_dims = {along},
                        .index_vector_dim = 1,
                        .unique_indices = random_.Percent(50)};
  attrs.to_apply = overwrite.Finish(news.size() == 1 ? news[0] : MakeTuple(overwrite, news));
  return KeepAll(builder_.Op(kScatter, operands, attrs));
}

}  // namespace xjitc::random_programs
