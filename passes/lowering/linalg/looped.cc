#include "passes/lowering/linalg/looped.h"

#include <algorithm>

#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"
#include "passes/lowering/linalg/unrolled.h"

namespace xjitc {
namespace {

// Larger matrices go by blocks of this size, so that most of the work is in dots.
constexpr int64_t kBlock = 32;

Tensor Rows(Tensor a) { return Positions(a, -2); }
Tensor Columns(Tensor a) { return Positions(a, -1); }

Tensor IdentityLike(Tensor a) {
  Tensor rows = Rows(a);
  return Convert(Eq(rows, Columns(a)), a.type());
}

Tensor Outer(Tensor column, Tensor row, Tensor like) {
  Tensor left = Repeat(column, like);
  return left * RepeatRow(row, like);
}

// The lower triangle of `a`, extended by the identity to whole blocks.
Tensor PaddedTriangle(Tensor a) {
  int64_t n = a.dim(1);
  int64_t extra = RoundUp(n, kBlock) - n;
  Tensor padded = Pad(a, 0, {{}, {0, extra}, {0, extra}});
  Tensor rows = Rows(padded);
  Tensor is_stored = rows >= Columns(padded);
  Tensor identity = IdentityLike(padded);
  return Select(is_stored & (rows < n), padded, identity);
}

// ---- Triangular solves ----

Tensor Substitute(Tensor l, Tensor b, bool unit_diagonal) {
  return For(l.dim(1), {b, l}, [&](Tensor k, const Tensors& state) -> Tensors {
    Tensor x = state[0];
    Tensor column = At(state[1], 2, k);
    Tensor row = At(x, 1, k);
    if (!unit_diagonal) row = row / Repeat(At(column, 1, k), row);
    Tensor rest = x - Outer(column, row, x);
    Tensor rows = Rows(x);
    Tensor solved = RepeatRow(row, x);
    solved = Select(Eq(rows, k), solved, x);
    return {Select(rows > k, rest, solved), state[1]};
  })[0];
}

// The inverses of the diagonal blocks of `l`, all at once, one below the other.
Tensor InvertDiagonalBlocks(Tensor l, bool unit_diagonal) {
  int64_t count = l.dim(1) / kBlock;
  Tensor grid = Reshape(l, {l.dim(0), count, kBlock, count, kBlock});
  Tensor block_rows = Positions(grid, 1);
  Tensor blocks = Reduce(kAdd, Select(Eq(block_rows, Positions(grid, 3)), grid, 0), {3});
  blocks = Reshape(blocks, {l.dim(0) * count, kBlock, kBlock});
  Tensor inverses = Substitute(blocks, IdentityLike(blocks), unit_diagonal);
  return Reshape(inverses, {l.dim(0), l.dim(1), kBlock});
}

// The rows of x that are still to be found are zero, and so add nothing to the product.
Tensor SolveByBlocks(Tensor a, Tensor b, bool unit_diagonal) {
  Tensor l = PaddedTriangle(a);
  Tensor inverses = InvertDiagonalBlocks(l, unit_diagonal);
  Tensor rows = Rows(l);
  l = Select(rows > Columns(l), l, 0);
  b = PadInDim(b, 0, 1, {0, l.dim(1) - b.dim(1)});
  Tensors last =
      For(l.dim(1) / kBlock, {FullLike(b, 0), l, inverses, b}, [](Tensor block, Tensors state) {
        Tensor start = block * kBlock;
        auto band = [&](int i) { return DynamicSliceInDim(state[i], 1, start, kBlock); };
        Tensor known = MatrixProduct(band(1), state[0]);
        Tensor rest = band(3) - known;
        state[0] = DynamicUpdateSliceInDim(state[0], MatrixProduct(band(2), rest), 1, start);
        return state;
      });
  return SliceInDim(last[0], 1, 0, a.dim(1));
}

// ---- Cholesky ----

// A pivot that is not positive leaves NaN on the diagonal.
Tensor FactorByColumns(Tensor matrix) {
  return For(matrix.dim(1), {matrix}, [](Tensor k, const Tensors& state) -> Tensors {
    Tensor a = state[0];
    Tensor column = At(a, 2, k);
    Tensor square = RealPart(At(column, 1, k));
    Tensor root = Sqrt(square);
    Tensor scaled = column * Repeat(Convert(1 / root, a.type()), column);
    Tensor diagonal = Repeat(Convert(Sqrt(Select(square > 0, square, -1)), a.type()), column);
    Tensor places = Positions(column, 1);
    Tensor head = Select(Eq(places, k), diagonal, 0);
    column = Select(places > k, scaled, head);
    Tensor rest = a - Outer(column, Conjugated(column), a);
    Tensor columns = Columns(a);
    Tensor done = Repeat(column, a);
    done = Select(Eq(columns, k), done, a);
    return {Select(columns > k, rest, done)};
  })[0];
}

// Left-looking. The columns of l that are still to be found are zero.
Tensor FactorByBlocks(Tensor matrix) {
  Tensor padded = PaddedTriangle(matrix);
  Tensors last = For(
      padded.dim(1) / kBlock, {FullLike(padded, 0), padded},
      [](Tensor block, const Tensors& state) -> Tensors {
        Tensor l = state[0];
        Tensor start = block * kBlock;
        Tensor known = MatrixProduct(l, Adjoint(DynamicSliceInDim(l, 1, start, kBlock)));
        Tensor panel = DynamicSliceInDim(state[1], 2, start, kBlock) - known;
        Tensor corner = FactorByColumns(DynamicSliceInDim(panel, 1, start, kBlock));
        Tensor inverse = Substitute(corner, IdentityLike(corner), /*unit_diagonal=*/false);
        Tensor below = MatrixProduct(panel, Adjoint(inverse));
        panel = DynamicUpdateSliceInDim(Select(Rows(panel) >= start, below, 0), corner, 1, start);
        return {DynamicUpdateSliceInDim(l, panel, 2, start), state[1]};
      });
  int64_t n = matrix.dim(1);
  return SliceInDim(SliceInDim(last[0], 1, 0, n), 2, 0, n);
}

// LAPACK's `info`: the position of the first diagonal element for which `failed` holds, from 1.
Tensor FirstOnDiagonal(Tensor failed) {
  Tensor rows = Rows(failed);
  int64_t none = failed.dim(1) + 1;
  Tensor counts = failed & Eq(rows, Columns(failed));
  Tensor first = Reduce(kMinimum, Select(counts, rows + 1, none), {1, 2});
  return Select(Eq(first, none), 0, first);
}

Tensors Cholesky(Tensor a) {
  Tensor l = a.dim(1) <= kBlock ? FactorByColumns(a) : FactorByBlocks(a);
  return {l, FirstOnDiagonal(Ne(l, l))};
}

// ---- LU ----

// The first of the largest elements of `column` from `k` on, or `k` itself if there is a NaN.
Tensor FindPivot(Tensor column, Tensor k) {
  Tensor places = Positions(column, 1);
  Tensor size = PivotSize(column);
  size = Select(places >= k, size, -1);
  Tensor is_largest = Eq(size, Repeat(Reduce(kMaximum, size, {1}), size));
  Tensor first = Reduce(kMinimum, Select(is_largest, places, column.dim(1)), {1});
  return Select(Eq(first, column.dim(1)), k, first);
}

// Row `rows[i]` of each matrix i.
Tensor GatherRows(Tensor a, Tensor rows) {
  GatherAttrs attrs = {.offset_dims = {1},
                       .collapsed_slice_dims = {1},
                       .start_index_map = {1},
                       .operand_batching_dims = {0},
                       .start_indices_batching_dims = {0},
                       .index_vector_dim = 1,
                       .slice_sizes = {1, 1, a.dim(2)}};
  return a.builder().Op(kGather, {a, rows}, attrs);
}

Tensors EliminateColumn(Tensor k, const Tensors& state) {
  Tensor a = state[0];
  Tensor column = At(a, 2, k);
  Tensor pivot = FindPivot(column, k);
  Tensor pivot_row = GatherRows(a, pivot);
  Tensor displaced_row = At(a, 1, k);
  Tensor is_pivot = Repeat(pivot, column);
  is_pivot = Eq(Positions(column, 1), is_pivot);

  Tensor divisor = At(pivot_row, 1, k);
  divisor = Repeat(Select(Eq(divisor, 0), 1, divisor), column);
  Tensor factors = Select(is_pivot, Repeat(At(displaced_row, 1, k), column), column) / divisor;
  Tensor displaced = RepeatRow(displaced_row, a);
  Tensor swapped = Select(Repeat(is_pivot, a), displaced, a);
  Tensor rest = swapped - Outer(factors, pivot_row, a);

  Tensor rows = Rows(a), columns = Columns(a);
  Tensor lower = Repeat(factors, a);
  lower = Select(Eq(columns, k), lower, swapped);
  lower = Select(columns > k, rest, lower);
  Tensor upper = RepeatRow(pivot_row, a);
  upper = Select(Eq(rows, k), upper, a);
  return {Select(rows > k, lower, upper),
          DynamicUpdateSliceInDim(state[1], Stack({pivot + 1}, 1), 1, k)};
}

Tensors Lu(Tensor a) {
  int64_t steps = std::min(a.dim(1), a.dim(2));
  Tensors last = For(steps, {a, Full(a.builder(), kS32, {a.dim(0), steps}, 0)}, EliminateColumn);
  return {last[0], last[1], FirstOnDiagonal(Eq(last[0], 0))};
}

}  // namespace

std::optional<Tensors> LoopRoutine(const RoutineCall& call) {
  Tensor a = call.operands[0];
  if (call.routine == Routine::kPotrf) return Cholesky(a);
  if (call.routine == Routine::kGetrf) return Lu(a);
  if (call.routine != Routine::kTrsmLeft) return std::nullopt;
  auto* solve = a.dim(1) <= kBlock ? Substitute : SolveByBlocks;
  Tensor b = call.operands[1];
  if (!call.Has("upper")) return Tensors{solve(a, b, call.Has("unit"))};
  // Reversing the order of the unknowns makes an upper triangle a lower one.
  a = Reverse(a, {1, 2});
  return Tensors{Reverse(solve(a, Reverse(b, {1}), call.Has("unit")), {1})};
}

}  // namespace xjitc
