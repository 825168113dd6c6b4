// Cholesky factorization, left-looking: each block of columns first takes the updates of all the
// columns before it, in one product, and is then factored the same way in narrower blocks.

#include "runtime_stub/linalg/problem.h"

namespace xjitc_v1::linalg {
namespace {

constexpr int64_t kBlockWidths[] = {96, 24, 6, 1};  // Multiples of the width of the product's tile.

// Gives the number of leading columns that were positive definite.
template <typename T>
int64_t FactorColumns(const Kernels<T>& kernels, Matrix<T> a, const int64_t* block_width) {
  if (a.columns == 1) {
    if (!(Re(a(0, 0)) > 0)) return 0;
    Real<T> root = std::sqrt(Re(a(0, 0)));
    kernels.scale(a.data, 1 / root, a.rows);
    a(0, 0) = root;
    return 1;
  }
  for (int64_t j = 0; j < a.columns; j += *block_width) {
    int64_t width = std::min(*block_width, a.columns - j);
    Matrix<T> block = a.Block(j, j, a.rows - j, width);
    kernels.SubtractProduct(block, a.Block(j, 0, block.rows, j), a.Block(j, 0, width, j),
                            Form::kAdjoint);
    if (int64_t done = FactorColumns(kernels, block, block_width + 1); done < width)
      return j + done;
  }
  return a.columns;
}

}  // namespace

extern "C" int xjitc_v1_linalg_potrf(const xjitc_call* call) {
  return SolveBatch(call, []<typename T>(Problem<T> problem) {
    Matrix<T> a = problem.CopyMatrix(0, 0);
    int64_t done = FactorColumns(problem.kernels(), a, kBlockWidths);
    ClearAboveDiagonal(a);
    *problem.template Output<int32_t>(1) = done == a.columns ? 0 : static_cast<int32_t>(done + 1);
  });
}

}  // namespace xjitc_v1::linalg
