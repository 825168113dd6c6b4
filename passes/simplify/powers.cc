// x ^ c => a few rounded products, roots and reciprocals, none of which can overflow or vanish
// unless the result does. A result that a float can hold stays exact for c > 0.

#include <cmath>

#include "ir/target/target.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/rules.h"

namespace xjitc {
namespace {

constexpr int kMaxNaturalExponent = 4;

Tensor NaturalPower(Tensor x, int n) {
  if (n <= 1) return n == 0 ? FullLike(x, 1) : x;
  Tensor half = NaturalPower(x, n / 2);
  return n % 2 == 0 ? half * half : half * half * x;
}

// Unlike a root, a power treats -0 and -inf as it does +0 and +inf.
Tensor Root(Opcode root, Tensor x) {
  Tensor magnitude = Abs(x);
  Tensor ignores_sign = Eq(x, -kInfinity);
  return Unary(root, Select(ignores_sign, magnitude, x + 0));
}

// x ^ -1.5, with one division. Only AVX-512 finds an inverse root without any.
Tensor InverseRootCubed(Tensor x, const Target& target) {
  Tensor magnitude = Abs(x);
  if (!target.is_gpu() && target.cpu.is_avx512()) return Root(kRsqrt, x) / magnitude;
  Tensor inverse = 1 / magnitude;
  Tensor power = Unary(kSqrt, inverse) * inverse;
  Tensor is_negative = x < 0;
  return Select(is_negative & (x > -kInfinity), kNan, power);
}

}  // namespace

std::optional<Tensor> SimplifyPowers(Tensor op, const Target& target) {
  if (op.opcode() != kPower || SplatOf(op.operand(1)) == nullptr) return std::nullopt;
  Tensor x = op.operand(0);
  double exponent = SplatOf(op.operand(1))->GetDouble(0);
  if (exponent == std::round(exponent) && 0 <= exponent && exponent <= kMaxNaturalExponent)
    return NaturalPower(x, static_cast<int>(exponent));
  if (!IsFloat(op.type())) return std::nullopt;
  if (exponent == -1 || exponent == -2) return NaturalPower(1 / x, static_cast<int>(-exponent));
  if (exponent == -1.5) return InverseRootCubed(x, target);
  if (exponent == -0.5) return Root(kRsqrt, x);
  if (exponent == -0.25) return Unary(kRsqrt, Root(kSqrt, x));
  if (exponent == 0.25) return Unary(kSqrt, Root(kSqrt, x));
  if (exponent == 0.5) return Root(kSqrt, x);
  if (exponent != 0.75 && exponent != 1.5 && exponent != 2.5) return std::nullopt;
  Tensor root = Root(kSqrt, x);
  if (exponent == 0.75) return root * Unary(kSqrt, root);
  return root * NaturalPower(Abs(x), static_cast<int>(exponent));
}

}  // namespace xjitc
