#include "cli/compare.h"

#include <algorithm>
#include <cmath>
#include <complex>

#include "cli/array_text.h"
#include "ir/hlo/float_format.h"

namespace xjitc {
namespace {

using Number = std::complex<double>;

bool IsNan(Number x) { return std::isnan(x.real()) || std::isnan(x.imag()); }

// NaN matches NaN, and an infinity only itself.
double Difference(Number a, Number b) {
  if (a == b || (IsNan(a) && IsNan(b))) return 0;
  double difference = std::abs(a - b);
  return std::isnan(difference) ? kInfinity : difference;
}

// Reads an array of any type.
class Numbers {
 public:
  explicit Numbers(const Literal& array)
      : parts_(RealParts(array)),
        count_(array.shape().element_count()),
        is_complex_(IsComplex(array.shape().type)) {}

  int64_t size() const { return count_; }
  Number operator[](int64_t i) const {
    if (!is_complex_) return parts_.GetDouble(i);
    return {parts_.GetDouble(2 * i), parts_.GetDouble(2 * i + 1)};
  }

  double Typical() const {
    std::vector<double> sizes(count_);
    for (int64_t i = 0; i < count_; ++i) sizes[i] = std::abs((*this)[i]);
    return TypicalSize(std::move(sizes));
  }

 private:
  Literal parts_;
  int64_t count_;
  bool is_complex_;
};

class FloatJudge {
 public:
  FloatJudge(ElementType type, const Tolerance& tolerance)
      : tolerance_(tolerance),
        mantissa_bits_(MantissaBits(type)),
        min_exponent_(FormatOf(type).min_exponent()) {}

  // How far `got` is beyond the tolerance, or nothing if it is within.
  std::optional<double> Excess(Number got, Number want) const {
    double error = Difference(got, want);
    if (error == 0) return std::nullopt;
    if (std::isinf(error)) return error;
    int exponent = std::max(std::ilogb(std::abs(want)), min_exponent_);
    double allowed = std::max(tolerance_.absolute + tolerance_.relative * std::abs(want),
                              tolerance_.ulp * std::ldexp(1.0, exponent - mantissa_bits_));
    if (error <= allowed) return std::nullopt;
    return allowed > 0 ? error / allowed : error;
  }

 private:
  Tolerance tolerance_;
  int mantissa_bits_;
  int min_exponent_;
};

Dims IndexOf(int64_t position, const Dims& dims) {
  Dims index(dims.size());
  for (size_t d = dims.size(); d-- > 0; position /= dims[d]) index[d] = position % dims[d];
  return index;
}

}  // namespace

Comparison Compare(std::string name, const Literal& got, const Literal& want,
                   const ToleranceFlags& flags, double rounding) {
  const Shape& shape = want.shape();
  Comparison comparison{.name = std::move(name), .shape = shape};
  Numbers got_numbers(got);
  Numbers want_numbers(want);
  std::optional<FloatJudge> judge;
  if (ElementType type = RealType(shape.type); IsFloat(type)) {
    Tolerance& tolerance =
        comparison.tolerance.emplace(flags.For(type, [&] { return want_numbers.Typical(); }));
    tolerance.absolute += rounding;
    judge.emplace(type, tolerance);
  }
  int64_t worst = 0;
  double worst_excess = -1;
  for (int64_t i = 0; i < want_numbers.size(); ++i) {
    if (!judge && got.GetInteger(i) == want.GetInteger(i)) continue;
    Number a = got_numbers[i];
    Number b = want_numbers[i];
    comparison.nan_count += IsNan(a) && IsNan(b) ? 1 : 0;
    std::optional<double> excess = judge ? judge->Excess(a, b) : Difference(a, b);
    if (!excess) continue;
    ++comparison.differing_count;
    if (*excess > worst_excess) std::tie(worst, worst_excess) = std::pair(i, *excess);
  }
  if (comparison.differing_count > 0) {
    comparison.worst_index = IndexOf(worst, shape.dims);
    comparison.got = ElementText(got, worst);
    comparison.want = ElementText(want, worst);
  }
  return comparison;
}

double Distance(const Literal& a, const Literal& b) {
  Numbers first(a);
  Numbers second(b);
  double largest = 0;
  for (int64_t i = 0; i < first.size(); ++i) {
    largest = std::max(largest, Difference(first[i], second[i]));
  }
  return largest;
}

// Each side errs by about as much, and may err the other way. Values far above the typical one,
// such as fills, have the relative tolerance, and say nothing of the others.
double RoundingAllowance(const Literal& rounded, const Literal& exact) {
  Numbers got(rounded);
  Numbers want(exact);
  double typical = want.Typical();
  double largest = 0;
  for (int64_t i = 0; i < want.size(); ++i) {
    if (std::abs(want[i]) <= 10 * typical) largest = std::max(largest, Difference(got[i], want[i]));
  }
  double allowance = 2 * largest;
  return allowance <= typical / 4 ? allowance : 0;
}

bool IsAllNan(const Literal& array) {
  Numbers numbers(array);
  int64_t i = 0;
  while (i < numbers.size() && IsNan(numbers[i])) ++i;
  return i > 0 && i == numbers.size();
}

}  // namespace xjitc
