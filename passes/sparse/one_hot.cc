// A dot with a one-hot factor is a gather if it sums over the classes, and else a scatter.

#include "passes/simplify/matchers.h"
#include "passes/sparse/rules.h"

namespace xjitc {
namespace {

// With fewer, the dot takes no longer than the search for NaNs.
constexpr int64_t kMinClasses = 48;
constexpr int64_t kMinLookups = 16;

struct OneHot {
  Tensor classes;  // It lacks the dimension below.
  int64_t dimension;
  Tensor scales;  // If valid, what stands in place of each 1. It has the shape of `classes`.
};

// convert(broadcast(classes) == iota), or a select of a broadcast and 0 by that, as `diag` is. Of
// two ways to read it, this prefers the one whose classes are `summed` over.
std::optional<OneHot> MatchOneHot(Tensor x, const Dims& summed) {
  Tensor scales;
  x = Narrowest(x);
  if (x.opcode() == kSelect && IsNumber(x.operand(2), 0) && x.operand(1).opcode() == kBroadcast) {
    scales = x.operand(1);
    x = x.operand(0);
  }
  while (x.opcode() == kConvert && x.type() != kS1 && x.type() != kF8E8M0FNU) x = x.operand(0);
  if (x.opcode() != kCompare || x.attrs<CompareAttrs>().direction != Direction::kEq)
    return std::nullopt;
  std::optional<OneHot> found;
  for (int side : {0, 1}) {
    std::optional<int64_t> dimension = CountedDimension(x.operand(side));
    Tensor classes = x.operand(1 - side);
    if (!dimension || classes.opcode() != kBroadcast || x.dim(*dimension) < kMinClasses) continue;
    Dims others = Complement({*dimension}, x.rank());
    // On a square's diagonal, a scale for each column is one for each row.
    bool is_diagonal = x.rank() == 2 && x.dim(0) == x.dim(1) && CountedDimension(classes);
    bool scales_fit = !scales.valid() || DimensionsOf(scales) == others ||
                      (is_diagonal && scales.operand(0).rank() == 1);
    if (DimensionsOf(classes) == others && scales_fit && (!found || Contains(summed, *dimension)))
      found = {classes.operand(0), *dimension, scales.valid() ? scales.operand(0) : scales};
  }
  return found;
}

// dot(one_hot(i), table) => table[i], or zeros where i is no class.
Tensor LookUp(Tensor dot, const Factors& factors, int side, const OneHot& hot) {
  const Factor& table = factors[1 - side];
  Tensor classes = hot.classes;
  int64_t rows = table.contracting[0], first = FirstFree(factors, side);
  Dims own = Sequence(first, first + classes.rank());
  GatherAttrs attrs = {.offset_dims = Complement(own, dot.rank()),
                       .collapsed_slice_dims = {rows},
                       .start_index_map = {rows},
                       .index_vector_dim = classes.rank(),
                       .slice_sizes = table.value.dims()};
  attrs.slice_sizes[rows] = 1;
  Tensor picked = dot.builder().Op(kGather, {table.value, classes}, attrs);
  if (hot.scales.valid())
    picked = picked * Broadcast(Convert(hot.scales, dot.type()), dot.dims(), own);
  Tensor is_class = classes >= 0;
  is_class = is_class & (classes < table.value.dim(rows));
  // A sum starts from +0, so it is never -0.
  picked = Select(Broadcast(is_class, dot.dims(), own), picked + 0, 0);
  Tensor wanted = Broadcast(classes, dot.dims(), own);
  Tensor positions = Iota(dot.builder(), classes.type(), table.value.dims(), rows);
  return RestoreNans(picked, {wanted, wanted}, table, positions, attrs.offset_dims);
}

// dot(transpose(one_hot(i)), x) => zeros.at[i].add(x). The classes run along `terms` of x.
Tensor SumByClass(Tensor dot, const Factors& factors, int side, Tensor classes, const Dims& terms) {
  const Factor& dense = factors[1 - side];
  Builder& builder = dot.builder();
  int64_t own = FirstFree(factors, side);
  ScatterAttrs attrs = {.update_window_dims = dense.Free(),
                        .inserted_window_dims = {own},
                        .scatter_dims_to_operand_dims = {own},
                        .index_vector_dim = classes.rank(),
                        .to_apply = Combiner(builder.module(), kAdd, dot.type())};
  Tensor sums = builder.Op(kScatter, {FullLike(dot, 0), classes, dense.value}, attrs);
  Tensor wanted = Iota(builder, classes.type(), dot.dims(), own);
  return RestoreNans(sums, {wanted, wanted}, dense, Broadcast(classes, dense.value.dims(), terms),
                     Complement({own}, dot.rank()));
}

}  // namespace

std::optional<Tensor> MultiplyByOneHot(Tensor dot, int side) {
  Factors factors = FactorsOf(dot);
  const Factor& sparse = factors[side];
  std::optional<OneHot> hot = MatchOneHot(sparse.value, sparse.contracting);
  if (!hot || dot.type() == kPred) return std::nullopt;
  if (sparse.contracting == Dims{hot->dimension} && ElementCount(hot->classes) >= kMinLookups)
    return LookUp(dot, factors, side, *hot);
  if (sparse.Free() != Dims{hot->dimension} || hot->scales.valid()) return std::nullopt;
  Dims terms;
  for (int64_t d : Complement({hot->dimension}, sparse.value.rank()))
    terms.push_back(factors[1 - side].contracting[IndexOf(sparse.contracting, d)]);
  if (!std::ranges::is_sorted(terms)) return std::nullopt;
  return SumByClass(dot, factors, side, hot->classes, terms);
}

}  // namespace xjitc
