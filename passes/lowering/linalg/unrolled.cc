#include "passes/lowering/linalg/unrolled.h"

#include <algorithm>

#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

// The largest real matrices to unroll. Complex ones cost four times as much, so half as large.
constexpr int64_t kMaxTriangle = 8;
constexpr int64_t kMaxLu = 4;
// In a batch this large, putting many elements back in place costs more than a call.
constexpr int64_t kLargeBatch = 8;

// The elements of a matrix, by rows.
using Grid = std::vector<Tensors>;

Tensor ElementAt(Tensor a, int64_t i, int64_t j) {
  return Reshape(Slice(a, {{0, a.dim(0), 1}, {i, i + 1, 1}, {j, j + 1, 1}}), {a.dim(0)});
}

Tensor Assemble(const Grid& grid) {
  Tensors rows;
  for (const Tensors& row : grid) rows.push_back(Stack(row, 1));
  return Stack(rows, 1);
}

// LAPACK's `info`: the position of the first of `failures` that holds, from 1.
Tensor FirstFailure(const Tensors& failures) {
  Tensor info = Full(failures[0].builder(), kS32, failures[0].dims(), 0);
  for (int64_t i = std::ssize(failures); i > 0; --i) info = Select(failures[i - 1], i, info);
  return info;
}

Tensors Cholesky(Tensor a) {
  int64_t n = a.dim(1);
  Grid l(n, Tensors(n, Full(a.builder(), a.type(), {a.dim(0)}, 0)));
  Tensors failures;
  for (int64_t j = 0; j < n; ++j) {
    auto rest = [&](int64_t i) {
      Tensor sum = ElementAt(a, i, j);
      for (int64_t k = 0; k < j; ++k) sum = sum - l[i][k] * Conjugated(l[j][k]);
      return sum;
    };
    Tensor square = RealPart(rest(j));
    failures.push_back(~(square > 0));
    Tensor root = Sqrt(square);
    Tensor reciprocal = Convert(1 / root, a.type());
    l[j][j] = Convert(root, a.type());
    for (int64_t i = j + 1; i < n; ++i) l[i][j] = rest(i) * reciprocal;
  }
  return {Assemble(l), FirstFailure(failures)};
}

// Works on whole rows of `b`. The reciprocals do not wait for them.
Tensor Substitute(const RoutineCall& call) {
  Tensor a = call.operands[0];
  Dims order = Sequence(0, a.dim(1));
  if (call.Has("upper")) std::ranges::reverse(order);
  Tensors x(order.size());
  for (int64_t i : order) {
    Tensor row = At(call.operands[1], 1, i);
    for (int64_t k : order) {
      if (x[k].valid()) row = row - Repeat(ElementAt(a, i, k), row) * x[k];
    }
    x[i] = call.Has("unit") ? row : row * Repeat(1 / ElementAt(a, i, i), row);
  }
  return Stack(x, 1);
}

// Swaps row `k` with the best pivot at or below it, and gives that row's number.
Tensor BringUpPivot(Grid& a, int64_t k) {
  Tensor largest = PivotSize(a[k][k]);
  Tensor pivot = Full(largest.builder(), kS32, largest.dims(), k);
  for (int64_t i = k + 1; i < std::ssize(a); ++i) {
    Tensor size = PivotSize(a[i][k]);
    Tensor is_larger = size > largest;
    largest = Select(is_larger, size, largest);
    pivot = Select(is_larger, i, pivot);
  }
  Tensors displaced = a[k];
  for (int64_t i = k + 1; i < std::ssize(a); ++i) {
    Tensor is_pivot = Eq(pivot, i);
    for (size_t j = 0; j < displaced.size(); ++j) {
      a[k][j] = Select(is_pivot, a[i][j], a[k][j]);
      a[i][j] = Select(is_pivot, displaced[j], a[i][j]);
    }
  }
  return pivot;
}

Tensors Lu(Tensor matrix) {
  int64_t rows = matrix.dim(1), columns = matrix.dim(2);
  Grid a(rows);
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) a[i].push_back(ElementAt(matrix, i, j));
  }
  Tensors pivots;
  Tensors failures;
  for (int64_t k = 0; k < std::min(rows, columns); ++k) {
    pivots.push_back(BringUpPivot(a, k) + 1);
    failures.push_back(Eq(a[k][k], 0));
    Tensor divisor = Select(failures.back(), 1, a[k][k]);
    for (int64_t i = k + 1; i < rows; ++i) {
      a[i][k] = a[i][k] / divisor;
      for (int64_t j = k + 1; j < columns; ++j) a[i][j] = a[i][j] - a[i][k] * a[k][j];
    }
  }
  return {Assemble(a), Stack(pivots, 1), FirstFailure(failures)};
}

}  // namespace

Tensor PivotSize(Tensor x) {
  Tensor size = Abs(RealPart(x));
  return IsComplex(x.type()) ? size + Abs(Unary(kImag, x)) : size;
}

std::optional<Tensors> UnrollRoutine(const RoutineCall& call) {
  Tensor a = call.operands[0];
  int64_t size = std::max(a.dim(1), a.dim(2)) * (IsComplex(a.type()) ? 2 : 1);
  int64_t max_cholesky = a.dim(0) < kLargeBatch ? kMaxTriangle : kMaxLu;
  if (call.routine == Routine::kPotrf && size <= max_cholesky) return Cholesky(a);
  if (call.routine == Routine::kTrsmLeft && size <= kMaxTriangle) return Tensors{Substitute(call)};
  if (call.routine == Routine::kGetrf && size <= kMaxLu) return Lu(a);
  return std::nullopt;
}

}  // namespace xjitc
