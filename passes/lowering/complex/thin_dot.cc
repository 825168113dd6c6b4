#include "passes/lowering/complex/thin_dot.h"

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "ir/support/limits.h"
#include "passes/common/factors.h"

namespace xjitc {
namespace {

constexpr int64_t kMaxVectors = 4;
constexpr int64_t kMinMatrixWidth = 16;
constexpr int64_t kMinMatrixElements = 4096;

// Gives `factor` two values, along a new first dimension.
void SetPair(Factor& factor, Tensor first, Tensor second) {
  factor.value = Concatenate({ExpandDims(first, 0), ExpandDims(second, 0)}, 0);
  for (Dims* dimensions : {&factor.batch, &factor.contracting}) {
    for (int64_t& d : *dimensions) ++d;
  }
}

Complex Halves(Tensor x, int64_t dimension) {
  Dims dims = Pick(x.dims(), Complement({dimension}, x.rank()));
  Tensor first = Reshape(SliceInDim(x, dimension, 0, 1), dims);
  return {first, Reshape(SliceInDim(x, dimension, 1, 2), dims)};
}

Complex Expand(Tensor dot, int side, Complex vectors, Complex matrix) {
  Factors factors = FactorsOf(dot);
  Factor& thin = factors[side];
  Factor& wide = factors[1 - side];
  int64_t last = wide.value.rank() - 1;
  Tensor pairs = Interleave(matrix);
  bool is_interleaved = pairs.opcode() != kConcatenate;  // It lies in memory that way.
  if (is_interleaved && Contains(wide.contracting, last)) {
    // The terms must lie as the matrix's do, to be summed in one run.
    Dims order = Join(Complement(thin.contracting, thin.value.rank()), thin.contracting);
    vectors = {Transpose(vectors.re, order), Transpose(vectors.im, order)};
    thin.batch = Pick(InversePermutation(order), thin.batch);
    thin.contracting = Pick(InversePermutation(order), thin.contracting);
    // (a, b) . (x, -y) and (a, b) . (y, x)
    Tensor for_real = Interleave({vectors.re, -vectors.im});
    SetPair(thin, for_real, Interleave({vectors.im, vectors.re}));
    thin.contracting.push_back(thin.value.rank() - 1);
    wide = {pairs, wide.batch, Join(wide.contracting, {last + 1})};
    return Halves(DotLike(dot, factors), FirstFree(factors, side));
  }
  SetPair(thin, vectors.re, vectors.im);
  auto times = [&](Tensor value) {
    wide.value = value;
    return DotLike(dot, factors);
  };
  Complex by_part;  // Of the matrix.
  if (is_interleaved) {
    Tensor both = times(pairs);
    by_part = Halves(both, FirstFree(factors, 1 - side) + std::ssize(wide.Free()) - 1);
    wide.value = matrix.re;  // The halves have lost the dimension of the pairs.
  } else {
    by_part = {times(matrix.re), times(matrix.im)};
  }
  Complex real = Halves(by_part.re, FirstFree(factors, side));
  Complex imaginary = Halves(by_part.im, FirstFree(factors, side));
  return {real.re - imaginary.im, real.im + imaginary.re};
}

}  // namespace

std::optional<Complex> ExpandThinDot(Tensor op, const std::array<Complex, 2>& sides) {
  if (op.opcode() != kDot || op.operand(0).rank() + op.operand(1).rank() + 2 > kMaxRank)
    return std::nullopt;
  const Factors factors = FactorsOf(op);
  int64_t depth = factors[0].Depth();
  for (int side : {0, 1}) {
    int64_t width = factors[1 - side].Width();
    if (factors[side].Width() <= kMaxVectors && std::min(width, depth) >= kMinMatrixWidth &&
        width * depth >= kMinMatrixElements && op.shape().element_count() > 0) {
      return Expand(op, side, sides[side], sides[1 - side]);
    }
  }
  return std::nullopt;
}

}  // namespace xjitc
