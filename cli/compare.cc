#include "cli/compare.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "cli/array_text.h"
#include "ir/float_format.h"

namespace xjitc {
namespace {

using Number = std::complex<double>;

double DefaultRelativeError(ElementType type) {
  switch (type) {
    case kF64:
      return 1e-10;
    case kF32:
      return 1e-4;
    case kF16:
      return 5e-3;
    case kBF16:
      return 3e-2;
    default:
      return 0;
  }
}

// Reads an array of floats or of complex numbers.
class Numbers {
 public:
  explicit Numbers(const Literal& array) : parts_(RealParts(array)), shape_(array.shape()) {}

  Number operator[](int64_t i) const {
    if (!IsComplex(shape_.type)) return parts_.GetDouble(i);
    return {parts_.GetDouble(2 * i), parts_.GetDouble(2 * i + 1)};
  }

  // Of those that are finite and not zero.
  double MedianSize() const {
    std::vector<double> sizes;
    for (int64_t i = 0, count = shape_.element_count(); i < count; ++i) {
      if (double size = std::abs((*this)[i]); std::isnormal(size)) sizes.push_back(size);
    }
    if (sizes.empty()) return 0;
    auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
    std::ranges::nth_element(sizes, middle);
    return *middle;
  }

 private:
  Literal parts_;
  Shape shape_;
};

class FloatJudge {
 public:
  FloatJudge(const Literal& got, const Literal& want, const Tolerance& tolerance)
      : got_(got), want_(want), ulp_(tolerance.ulp.value_or(0)) {
    ElementType type = RealType(want.shape().type);
    precision_ = MantissaBits(type) + 1;
    min_exponent_ = FormatOf(type).min_exponent();
    relative_ = tolerance.relative.value_or(tolerance.ulp ? 0 : DefaultRelativeError(type));
    // Compiled code may flush a subnormal value to zero.
    double subnormal = relative_ > 0 ? std::ldexp(1.0, min_exponent_) : 0;
    absolute_ = tolerance.absolute ? *tolerance.absolute
                : tolerance.ulp    ? 0
                                   : relative_ * want_.MedianSize() + subnormal;
  }

  // How far element `i` is beyond the tolerance, or nothing if it is within.
  std::optional<double> operator()(int64_t i) const {
    Number got = got_[i];
    Number want = want_[i];
    auto is_nan = [](Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); };
    if (got == want || (is_nan(got) && is_nan(want))) return std::nullopt;
    double error = std::abs(got - want);
    if (!std::isfinite(error)) return INFINITY;
    int exponent = std::max(std::ilogb(std::abs(want)), min_exponent_);
    double allowed = std::max(absolute_ + relative_ * std::abs(want),
                              ulp_ * std::ldexp(1.0, exponent - precision_ + 1));
    if (error <= allowed) return std::nullopt;
    return allowed > 0 ? error / allowed : error;
  }

 private:
  Numbers got_;
  Numbers want_;
  double ulp_;
  double relative_;
  double absolute_;
  int precision_;
  int min_exponent_;
};

Dims IndexOf(int64_t position, const Dims& dims) {
  Dims index(dims.size());
  for (size_t d = dims.size(); d-- > 0; position /= dims[d]) index[d] = position % dims[d];
  return index;
}

}  // namespace

Comparison Compare(std::string name, const Literal& got, const Literal& want,
                   const Tolerance& tolerance) {
  const Shape& shape = want.shape();
  std::function<std::optional<double>(int64_t)> excess = [&](int64_t i) -> std::optional<double> {
    if (got.GetInteger(i) == want.GetInteger(i)) return std::nullopt;
    return std::abs(got.GetDouble(i) - want.GetDouble(i));
  };
  if (IsFloat(RealType(shape.type))) excess = FloatJudge(got, want, tolerance);

  Comparison comparison{.name = std::move(name), .shape = shape};
  int64_t worst = 0;
  double worst_excess = -1;
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    std::optional<double> found = excess(i);
    if (!found) continue;
    ++comparison.differing_count;
    if (*found > worst_excess) std::tie(worst, worst_excess) = std::pair(i, *found);
  }
  if (comparison.differing_count > 0) {
    comparison.worst_index = IndexOf(worst, shape.dims);
    comparison.got = ElementText(got, worst);
    comparison.want = ElementText(want, worst);
  }
  return comparison;
}

}  // namespace xjitc
