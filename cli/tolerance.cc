#include "cli/tolerance.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "ir/hlo/float_format.h"

namespace xjitc {
namespace {

using Sizes = std::span<const double>;  // Ascending.

constexpr double kLargestNonFill = 10;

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

// Compiled code may flush a subnormal bf16, f32 or f64 to zero. Those of other types only round.
double SubnormalError(ElementType type) {
  int exponent = FormatOf(type).min_exponent();
  bool flushes = type == kBF16 || type == kF32 || type == kF64;
  return std::ldexp(1.0, flushes ? exponent : exponent - MantissaBits(type));
}

double Median(Sizes sizes) { return sizes.empty() ? 0 : sizes[(sizes.size() - 1) / 2]; }

// Those below the fill, if the median is one. By size alone, a fill above the data looks like data
// above rounding noise, so only a large value counts as one.
std::optional<Sizes> BelowFill(Sizes sizes) {
  double median = Median(sizes);
  // It was selected or added: a tenth of all the sizes lie within a hundredth of it.
  auto first = std::ranges::lower_bound(sizes, 0.99 * median);
  int64_t crowd = std::ranges::upper_bound(sizes, 1.01 * median) - first;
  if (median > kLargestNonFill && crowd > 1 && 10 * crowd >= std::ssize(sizes)) {
    return Sizes(sizes.begin(), first);
  }
  // It was then scaled or summed, but still stands far above the rest.
  for (auto size = first; size != sizes.begin() && *size >= 1e6; --size) {
    if (*size > 1e4 * size[-1]) return Sizes(sizes.begin(), size);
  }
  return std::nullopt;
}

}  // namespace

Tolerance ToleranceFlags::For(ElementType real_type,
                              absl::FunctionRef<double()> typical_size) const {
  Tolerance tolerance{relative.value_or(ulp ? 0 : DefaultRelativeError(real_type)),
                      absolute.value_or(0), ulp.value_or(0)};
  if (!absolute && !ulp && tolerance.relative > 0) {
    tolerance.absolute = tolerance.relative * typical_size() + SubnormalError(real_type);
  }
  return tolerance;
}

double TypicalSize(std::vector<double> sizes) {
  bool has_zero = std::ranges::count(sizes, 0.0) > 0;
  std::erase_if(sizes, [](double size) { return !std::isnormal(size); });
  if (sizes.empty()) return 0;
  auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  double typical = *middle;
  if (typical <= kLargestNonFill) return typical;  // Most results need no sorting.
  std::ranges::sort(sizes);
  for (std::optional<Sizes> rest = BelowFill(sizes); rest; rest = BelowFill(*rest)) {
    // A mask of zeros and fills has no size of its own.
    double below = !rest->empty() ? Median(*rest) : has_zero ? 1 : typical;
    if (10 * below < typical) typical = below;  // Else it was only a common value.
  }
  return typical;
}

}  // namespace xjitc
