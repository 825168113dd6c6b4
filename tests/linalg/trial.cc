#include "tests/linalg/trial.h"

#include <gtest/gtest.h>

#include "ir/hlo/printer.h"
#include "ir/reference/interpreter.h"
#include "passes/pipeline.h"
#include "tests/support/compiled.h"

namespace xjitc {
namespace {

Shape PartsOf(const Shape& shape) {
  return Shape::Array(RealType(shape.type),
                      {shape.element_count() * (IsComplex(shape.type) ? 2 : 1)});
}

testing::AssertionResult IsNear(const Literal& got, const Literal& want, double roundoffs) {
  ElementType type = RealType(want.shape().type);
  int64_t count = want.shape().element_count();
  double peak = 0;
  for (int64_t i = 0; i < count; ++i) peak = std::fmax(peak, std::abs(ElementOf(want, i)));
  double bound = roundoffs * peak * (type == kF32 ? 0x1p-24 : type == kF64 ? 0x1p-53 : 0);
  for (int64_t i = 0; i < count; ++i) {
    Number a = ElementOf(got, i), b = ElementOf(want, i);
    if (std::abs(a - b) <= bound || (std::isnan(std::abs(a)) && std::isnan(std::abs(b)))) continue;
    return testing::AssertionFailure()
           << want.shape().ToString() << " has " << a << " at " << i << ", not " << b;
  }
  return testing::AssertionSuccess();
}

}  // namespace

Literal Tabulate(const Shape& shape, absl::FunctionRef<Number(int64_t)> element) {
  Literal parts(PartsOf(shape));
  for (int64_t i = 0, at = 0; i < shape.element_count(); ++i) {
    Number value = element(i);
    if (IsInteger(shape.type)) {
      parts.SetInteger(at++, std::llround(value.real()));
    } else {
      parts.SetDouble(at++, value.real());
    }
    if (IsComplex(shape.type)) parts.SetDouble(at++, value.imag());
  }
  return parts.Reinterpret(shape);
}

Number ElementOf(const Literal& array, int64_t i) {
  ElementType type = array.shape().type;
  if (!IsComplex(type))
    return IsFloat(type) ? array.GetDouble(i) : static_cast<double>(array.GetInteger(i));
  Literal parts = array.Reinterpret(PartsOf(array.shape()));
  return {parts.GetDouble(2 * i), parts.GetDouble(2 * i + 1)};
}

Tensor Trial::Input(Literal value) {
  arguments_.push_back(std::move(value));
  return builder_.Parameter(arguments_.back().shape());
}

Tensor Trial::Random(ElementType type, const Dims& dims) {
  auto draw = [&] { return static_cast<double>(random_()) * 0x1p-31 - 1; };
  return Input(Tabulate(Shape::Array(type, dims), [&](int64_t) { return Number{draw(), draw()}; }));
}

Tensors Trial::Call(const std::string& target, const Tensors& operands, std::vector<Shape> results,
                    const std::string& options) {
  bool is_single = results.size() == 1;
  Instruction call = {.opcode = kCustomCall,
                      .shape = is_single ? results[0] : Shape::Tuple(results),
                      .attrs = CustomCallAttrs{target},
                      .backend_config = options};
  Tensor result = builder_.Copy(call, operands);
  return is_single ? Tensors{result} : Untuple(result);
}

void Trial::ExpectEqual(Tensor got, Tensor want) {
  ASSERT_EQ(got.shape(), want.shape());
  claims_.push_back({results_.size(), results_.size() + 1});
  results_.insert(results_.end(), {got, want});
}

void Trial::ExpectAsInterpreted(Tensor x) {
  claims_.push_back({results_.size(), results_.size()});
  results_.push_back(x);
}

void Trial::Check(double roundoffs, bool is_for_gpu) {
  ASSERT_FALSE(claims_.empty());
  module_.entry_id = builder_.Finish(MakeTuple(builder_, results_));
  absl::StatusOr<std::vector<Literal>> interpreted = Interpret(module_, arguments_);
  ASSERT_EQ(interpreted.status(), absl::OkStatus());
  std::vector<Literal> other;
  if (is_for_gpu) {
    PassOptions options = {.target = {.device = DeviceKind::kGpu}};
    ASSERT_EQ(RunPasses(module_, {"lower-linear-algebra"}, options, {.verify_each = true}),
              absl::OkStatus());
    other = Interpret(module_, arguments_).value();
  } else {
    other = RunCompiled(ToText(module_), arguments_, NextFlavor());
  }
  for (size_t i = 0; i < claims_.size(); ++i) {
    const Literal& want = (*interpreted)[claims_[i].want];
    EXPECT_TRUE(IsNear((*interpreted)[claims_[i].got], want, roundoffs))
        << "claim " << i << ", interpreted";
    EXPECT_TRUE(IsNear(other[claims_[i].got], want, roundoffs)) << "claim " << i;
  }
}

void Trial::CheckCompiled(double roundoffs) {
  module_.entry_id = builder_.Finish(MakeTuple(builder_, results_));
  std::vector<Literal> results = RunCompiled(ToText(module_), arguments_, NextFlavor());
  for (size_t i = 0; i < claims_.size(); ++i)
    EXPECT_TRUE(IsNear(results[claims_[i].got], results[claims_[i].want], roundoffs))
        << "claim " << i;
}

}  // namespace xjitc
