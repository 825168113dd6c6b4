#include "codegen/emit/math/polynomial.h"

#include <span>

#include "codegen/emit/emitter.h"

namespace xjitc {
namespace {

// From this length on, a single chain of multiply-adds would leave the CPU waiting.
constexpr size_t kSplitLength = 9;
// The terms that decide the rounding error stay in one chain.
constexpr size_t kLeadingTerms = 2;

// Horner's rule on every `stride`th coefficient.
Value Horner(std::span<const double> coefficients, size_t stride, Value x) {
  size_t next = (coefficients.size() - 1) / stride * stride;
  Value sum = x.emitter().Constant(x.type(), coefficients[next]);
  for (; next > 0; next -= stride) sum = MulAdd(sum, x, coefficients[next - stride]);
  return sum;
}

}  // namespace

Value Evaluate(const Polynomial& polynomial, Value x) {
  std::span<const double> coefficients = polynomial.For(x);
  if (coefficients.size() < kSplitLength) return Horner(coefficients, 1, x);
  Value square = x * x;
  Value even = Horner(coefficients.subspan(kLeadingTerms), 2, square);
  Value odd = Horner(coefficients.subspan(kLeadingTerms + 1), 2, square);
  Value sum = MulAdd(odd, x, even);
  for (size_t term = kLeadingTerms; term-- > 0;) sum = MulAdd(sum, x, coefficients[term]);
  return sum;
}

Value EvaluateOdd(const Polynomial& polynomial, Value x) {
  Value square = x * x;
  Value tail = Evaluate(polynomial, square);
  return MulAdd(square * x, tail, x);
}

}  // namespace xjitc
