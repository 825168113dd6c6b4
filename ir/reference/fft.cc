// Fourier transforms of any length, by the textbook recursion, in complex doubles.

#include <cmath>
#include <numbers>

#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"

namespace xjitc::interpreter {
namespace {

using Values = std::vector<Complex>;

// The transform of every `step`th element of `x`, split by the smallest factor of their count.
// `roots` are those of unity for the whole length.
Values Transform(const Complex* x, int64_t step, const Values& roots) {
  int64_t length = std::ssize(roots), n = length / step;
  if (n == 1) return {*x};
  int64_t factor = 2;
  while (n % factor != 0) ++factor;
  Values result(n);
  for (int64_t r = 0; r < factor; ++r) {
    Values part = Transform(x + r * step, step * factor, roots);
    for (int64_t k = 0; k < n; ++k) result[k] += part[k % (n / factor)] * roots[r * k % n * step];
  }
  return result;
}

// Transforms each row along `dimension`, as one of `length` points, and keeps `kept` of them. Rows
// that are shorter are the first half of a spectrum with conjugate symmetry.
void TransformAlong(Values& values, Dims& dims, int64_t dimension, int64_t length, int64_t kept,
                    bool inverse) {
  Values roots;
  for (int64_t k = 0; k < length; ++k) {
    long double angle = (inverse ? 2 : -2) * std::numbers::pi_v<long double> * k / length;
    roots.emplace_back(std::cos(angle), std::sin(angle));
  }
  Dims others = Complement({dimension}, std::ssize(dims));
  Dims rows = PositionsAlong(dims, others);
  int64_t given = std::exchange(dims[dimension], kept);
  Dims result_rows = PositionsAlong(dims, others);
  int64_t stride = RowMajorStrides(dims)[dimension];
  Values result(Product(dims)), row(length);
  for (size_t r = 0; r < rows.size(); ++r) {
    for (int64_t k = 0; k < length; ++k) {
      row[k] = k < given ? values[rows[r] + k * stride] : std::conj(row[length - k]);
    }
    Values spectrum = Transform(row.data(), 1, roots);
    for (int64_t k = 0; k < kept; ++k) {
      result[result_rows[r] + k * stride] = spectrum[k] / static_cast<double>(inverse ? length : 1);
    }
  }
  values = std::move(result);
}

}  // namespace

Literal Fft(const Op& op) {
  const auto& [type, lengths] = op.attrs<FftAttrs>();
  if (op.shape().element_count() == 0 || Product(op.dims(0)) == 0) return Literal(op.shape());
  bool inverse = type == FftType::kIfft || type == FftType::kIrfft;
  Values values = ReadValues<Complex>(op.operands[0]);
  Dims dims = op.dims(0);
  // The last dimension goes last, since only then are the rows of an IRFFT symmetric.
  for (size_t i = 0; i < lengths.size(); ++i) {
    int64_t d = dims.size() - lengths.size() + i;
    TransformAlong(values, dims, d, lengths[i], op.shape().dims[d], inverse);
  }
  return RoundValues(op.shape(), values);
}

}  // namespace xjitc::interpreter
