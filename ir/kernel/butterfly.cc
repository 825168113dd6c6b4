#include "ir/kernel/butterfly.h"

#include <algorithm>
#include <cmath>

namespace xjitc {

// Only an angle below a quarter turn is rounded, so the error stays under one ulp of 1.
Parts<double> RootOfUnity(int64_t k, int64_t n) {
  int64_t quarters = 4 * (k % n);
  double angle =
      std::numbers::pi / 2 * (static_cast<double>(quarters % n) / static_cast<double>(n));
  Parts<double> root = {std::cos(angle), -std::sin(angle)};
  for (int64_t turn = 0; turn < quarters / n; ++turn) root = OverI(root);
  return root;
}

Literal TabulateParts(ElementType type, int64_t count,
                      absl::FunctionRef<Parts<double>(int64_t)> entry) {
  Literal table(Shape::Array(type, {count, 2}));
  for (int64_t i = 0; i < count; ++i) {
    Parts<double> value = entry(i);
    table.SetDouble(2 * i, value.re);
    table.SetDouble(2 * i + 1, value.im);
  }
  return table;
}

Dims PrimeFactors(int64_t n) {
  Dims primes;
  for (int64_t p = 2; p * p <= n; ++p) {
    for (; n % p == 0; n /= p) primes.push_back(p);
  }
  if (n > 1) primes.push_back(n);
  return primes;
}

Dims ChooseRadices(int64_t n, int64_t limit) {
  Dims radices;
  for (; limit >= 8 && n % 8 == 0; n /= 8) radices.push_back(8);
  for (; n % 4 == 0; n /= 4) radices.push_back(4);
  radices = Join(radices, PrimeFactors(n));
  std::ranges::sort(radices);
  while (radices.size() > 1 && radices[0] * radices[1] <= limit) {
    radices[1] *= radices[0];
    radices.erase(radices.begin());
    std::ranges::sort(radices);
  }
  return radices;
}

}  // namespace xjitc
