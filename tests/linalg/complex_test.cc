// Compiled complex math against the C++ library's, and other ops against the interpreter.

#include <gtest/gtest.h>

#include <limits>

#include "absl/strings/str_cat.h"
#include "tests/linalg/trial.h"
#include "tests/support/compiled.h"

namespace xjitc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Zeros of both signs lie on either side of each branch cut. The square of 1e30 overflows an f32,
// and so does e^89.
std::vector<Number> Grid() {
  std::vector<double> parts;
  for (float size : {0.f, 1e-30f, 1e-5f, 0.3f, 0.75f, 1.f, 1.5f, 3.f, 40.f, 89.f, 1e10f, 1e30f}) {
    parts.insert(parts.end(), {size, -size});
  }
  std::vector<Number> grid;
  for (double re : parts) {
    for (double im : parts) grid.emplace_back(re, im);
  }
  return grid;
}

Literal ArrayOf(const std::vector<Number>& values) {
  return Tabulate(Shape::Array(kC64, {std::ssize(values)}), [&](int64_t i) { return values[i]; });
}

Literal Apply(absl::string_view opcode, const std::vector<Literal>& operands) {
  std::string shape = operands[0].shape().ToString();
  std::string text = absl::StrCat("ENTRY main {\na = ", shape, " parameter(0)\n");
  if (operands.size() == 2) absl::StrAppend(&text, "b = ", shape, " parameter(1)\n");
  absl::StrAppend(&text, "ROOT y = ", opcode, operands.size() == 2 ? "(a, b)" : "(a)", "\n}");
  return RunCompiled(text, operands, NextFlavor())[0];
}

void ExpectClose(Number got, Number want, Number at) {
  auto rounded = std::complex<float>(want);
  if (std::isnan(std::abs(want))) return;
  if (std::isinf(std::abs(rounded))) {
    EXPECT_TRUE(std::isinf(std::abs(std::complex<float>(got)))) << got << " at " << at;
  } else {
    EXPECT_LE(std::abs(got - want), 1e-6 * std::abs(want) + 2e-38)
        << got << " at " << at << ", not " << want;
  }
}

struct Function {
  Opcode opcode;
  Number (*reference)(Number);
};

bool IsTiny(Number z) { return std::abs(z) < 1e-4; }

const Function kFunctions[] = {
    {kAbs, [](Number z) { return Number(std::abs(z)); }},
    {kSign, [](Number z) { return z == 0.0 ? z : z / std::abs(z); }},
    {kSqrt, [](Number z) { return std::sqrt(z); }},
    {kRsqrt, [](Number z) { return 1.0 / std::sqrt(z); }},
    {kExp, [](Number z) { return std::exp(z); }},
    {kExpm1, [](Number z) { return IsTiny(z) ? z + z * z / 2.0 : std::exp(z) - 1.0; }},
    {kLog, [](Number z) { return std::log(z); }},
    {kLog1p, [](Number z) { return IsTiny(z) ? z - z * z / 2.0 : std::log(z + 1.0); }},
    {kSin, [](Number z) { return std::sin(z); }},
    {kCos, [](Number z) { return std::cos(z); }},
    {kTan, [](Number z) { return std::tan(z); }},
    {kSinh, [](Number z) { return std::sinh(z); }},
    {kCosh, [](Number z) { return std::cosh(z); }},
    {kTanh, [](Number z) { return std::tanh(z); }},
    {kAsin, [](Number z) { return std::asin(z); }},
    {kAcos, [](Number z) { return std::acos(z); }},
    {kAsinh, [](Number z) { return std::asinh(z); }},
    {kAcosh, [](Number z) { return std::acosh(z); }},
    {kAtanh, [](Number z) { return std::atanh(z); }},
};

TEST(ComplexMath, IsAccurateAtAllScales) {
  std::vector<Number> grid = Grid();
  for (const Function& function : kFunctions) {
    SCOPED_TRACE(Spelling(function.opcode));
    Literal got = Apply(Spelling(function.opcode), {ArrayOf(grid)});
    for (int64_t i = 0; i < std::ssize(grid); ++i) {
      ExpectClose(ElementOf(got, i), function.reference(grid[i]), grid[i]);
    }
  }
}

TEST(ComplexMath, DividesWithoutOverflow) {
  std::vector<Number> a = Grid(), b;
  for (size_t i = 0; i < a.size(); ++i) b.push_back(a[(101 * i + 7) % a.size()]);
  Literal got = Apply("divide", {ArrayOf(a), ArrayOf(b)});
  for (int64_t i = 0; i < std::ssize(a); ++i) ExpectClose(ElementOf(got, i), a[i] / b[i], b[i]);
}

TEST(ComplexMath, KnowsItsLimits) {
  auto at = [](absl::string_view opcode, std::vector<Number> operands) {
    std::vector<Literal> arrays;
    for (Number operand : operands) arrays.push_back(ArrayOf({operand}));
    return ElementOf(Apply(opcode, arrays), 0);
  };
  EXPECT_EQ(at("abs", {{std::nan(""), kInfinity}}), kInfinity);
  EXPECT_EQ(at("sqrt", {{std::nan(""), -kInfinity}}), Number(kInfinity, -kInfinity));
  EXPECT_EQ(at("exponential", {{-kInfinity, kInfinity}}), 0.0);
  EXPECT_EQ(at("tanh", {{-kInfinity, 2}}), -1.0);
  EXPECT_EQ(at("divide", {{1, 2}, {kInfinity, kInfinity}}), 0.0);
  EXPECT_EQ(at("power", {0, 0}), 1.0);
  EXPECT_EQ(at("power", {0, 2}), 0.0);
}

TEST(ComplexOps, MatchTheInterpreter) {
  Trial trial;
  Tensor a = trial.Random(kC128, {5, 7});
  Tensor b = trial.Random(kC128, {5, 7});
  Tensor real = trial.Random(kF64, {5, 7});
  for (Tensor result :
       {Binary(kPower, a, b), Binary(kAtan2, a, b), Unary(kLogistic, a), a / Convert(real, kC128),
        Select(Ne(a, b) & (real > 0), a, b), Convert(a, kC64), Convert(a * 100, kS32),
        MatrixProduct(a, Adjoint(b)), Reduce(kAdd, a, {0}), Reduce(kMultiply, a, {1}),
        PadInDim(a, 2, 1, {1, 0, 1}), Iota(trial.builder(), kC64, {4}, 0)}) {
    trial.ExpectAsInterpreted(result);
  }
  trial.Check(64);
}

TEST(ComplexOps, CrossLoopsAndComparators) {
  Trial trial;
  Tensor z = trial.Random(kC64, {9});
  Tensor keys = trial.Random(kF32, {9});
  Tensors last = For(30, {z, keys, z}, [](Tensor, const Tensors& state) -> Tensors {
    return {state[2], -state[1], state[0] * 0.5 + state[2] * 0.25};
  });
  trial.ExpectAsInterpreted(last[0]);

  Builder less(trial.builder().module(), "less");
  Tensors pairs;
  for (ElementType type : {kF32, kF32, kC64, kC64})
    pairs.push_back(less.Parameter(Shape::Array(type)));
  Tensor first = Unary(kImag, pairs[2]);
  SortAttrs by_imaginary_part = {{0}, true, less.Finish(first < Unary(kImag, pairs[3]))};
  for (Tensor sorted : Untuple(trial.builder().Op(kSort, {keys, z}, by_imaginary_part))) {
    trial.ExpectAsInterpreted(sorted);
  }
  trial.Check(64);
}

}  // namespace
}  // namespace xjitc
