// Dots with a sparse factor, compiled, against the interpreter. The values are small whole numbers,
// so that every order of a sum gives the same, and a few that are not finite.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "ir/hlo/printer.h"
#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "passes/pipeline.h"
#include "tests/support/compiled.h"

namespace xjitc {
namespace {

class SkipZerosTest : public testing::TestWithParam<int> {
 protected:
  int64_t Between(int64_t low, int64_t high) { return low + random_() % (high - low + 1); }
  ElementType AnyFloat() { return std::array{kF32, kF32, kF64, kBF16}[Between(0, 3)]; }

  Tensor Input(Literal value) {
    arguments_.push_back(std::move(value));
    return builder.Parameter(arguments_.back().shape());
  }
  Tensor Integers(ElementType type, const Dims& dims, int64_t low, int64_t high) {
    Literal values(Shape::Array(type, dims));
    for (int64_t i = 0; i < Product(dims); ++i) values.SetInteger(i, Between(low, high));
    return Input(values);
  }
  Tensor Dense(ElementType type, const Dims& dims, int64_t oddities) {
    if (!IsFloat(type)) return Integers(type, dims, -3, 3);
    if (Between(0, 4) == 0 && type != kBF16) return Convert(Integers(kU8, dims, 0, 3), type);
    Literal values(Shape::Array(type, dims));
    for (int64_t i = 0; i < Product(dims); ++i) values.SetDouble(i, -1.0 * Between(-3, 3));
    for (int64_t i = 0; i < oddities; ++i)
      values.SetDouble(Between(0, Product(dims) - 1), std::array{INFINITY, -INFINITY, NAN}[i % 3]);
    return Input(values);
  }
  Tensor EitherWay(Tensor a, Dims a_terms, Tensor b, Dims b_terms) {
    return Between(0, 1) ? Dot(a, b, {{}, a_terms, {}, b_terms})
                         : Dot(b, a, {{}, b_terms, {}, a_terms});
  }

  void Check(Tensor result) {
    module_.entry_id = builder.Finish(result);
    Module rewritten = module_;
    ASSERT_TRUE(RunPasses(rewritten, {"widen-narrow-types", "simplify"}, {}).ok());
    std::string before = ToText(rewritten);
    ASSERT_TRUE(RunPasses(rewritten, {"skip-zeros"}, {}, {.verify_each = true}).ok());
    ASSERT_NE(ToText(rewritten), before);
    Literal want = Interpret(module_, arguments_).value()[0];
    Literal got = RunCompiled(ToText(module_), arguments_, NextFlavor())[0];
    for (int64_t i = 0; i < want.shape().element_count(); ++i) {
      if (IsFloat(want.shape().type) && std::isnan(want.GetDouble(i))) {
        ASSERT_TRUE(std::isnan(got.GetDouble(i))) << i << "\n" << before;
      } else {
        ASSERT_EQ(got.GetBits(i), want.GetBits(i)) << i << "\n" << before;
      }
    }
  }

 private:
  Module module_ = {.name = "sparse"};
  std::mt19937 random_{static_cast<uint32_t>(GetParam())};
  std::vector<Literal> arguments_;

 protected:
  Builder builder{module_, "main"};
};

TEST_P(SkipZerosTest, Band) {
  ElementType type = AnyFloat();
  int64_t terms = Between(100, 140), columns = Between(100, 200), along = Between(0, 1);
  Dims dims = along == 0 ? Dims{terms, columns} : Dims{columns, terms};
  Tensor middle = Iota(builder, kS32, dims, 1 - along) * terms / columns;
  Tensor distance = Abs(Iota(builder, kS32, dims, along) - middle);
  Tensor weights = Convert(Max(Between(1, 3) - distance, 0), type);
  Dims others = {Between(9, 20), Between(3, 4)};
  int64_t d = Between(0, 2);
  others.insert(others.begin() + d, terms);
  Tensor x = Dense(type, others, 5);
  if (Between(0, 1)) {
    x = Transpose(x, {1, 2, 0});
    d = (d + 2) % 3;
  }
  Check(EitherWay(x, {d}, weights, {along}));
}

TEST_P(SkipZerosTest, OneHot) {
  ElementType type = GetParam() % 5 == 0 ? kS32 : AnyFloat();
  int64_t count = Between(50, 70), along = Between(0, 2), width = Between(60, 70);
  Dims places = {Between(9, 12), Between(10, 13)}, others = Complement({along}, 3);
  Tensor classes = Integers(Between(0, 1) ? kS32 : kS64, places, -2, count + 1);
  Dims dims = places;
  dims.insert(dims.begin() + along, count);
  Tensor counts = Iota(builder, classes.type(), dims, along);
  Tensor hot = Convert(Eq(Broadcast(classes, dims, others), counts), type);
  bool is_last = Between(0, 1);
  if (GetParam() % 2 == 0) {
    Tensor table = Dense(type, is_last ? Dims{width, count} : Dims{count, width}, 9);
    return Check(EitherWay(hot, {along}, table, {is_last}));
  }
  Tensor x = Dense(type, is_last ? Join({width}, places) : Join(places, {width}), 9);
  Check(EitherWay(hot, others, x, {is_last, is_last + 1}));
}

// Some runs are empty, some pass the last row, and a few overlap.
TEST_P(SkipZerosTest, Groups) {
  ElementType type = AnyFloat();
  int64_t groups = Between(4, 9), rows = Between(64, 90), terms = Between(32, 40);
  Tensor sizes = Max(Integers(kS32, {groups}, -8, 3 * rows / groups), 0);
  Window running = {{.size = groups, .padding_low = groups - 1}};
  Tensor ends = builder.Op(kReduceWindow, {sizes, Scalar(builder, kS32, 0)},
                           ReduceWindowAttrs{running, Combiner(builder.module(), kAdd, kS32)});
  Dims dims = {groups, rows, terms};
  Tensor row = Iota(builder, kS32, dims, 1);
  Tensor is_kept = Broadcast(ends - sizes - (GetParam() % 5 == 4), dims, {0}) <= row;
  is_kept = is_kept & (row < Broadcast(ends, dims, {0}));
  Tensor copies = Select(is_kept, Broadcast(Dense(type, {rows, terms}, 3), dims, {1, 2}), 0);
  bool is_last = Between(0, 1);
  Dims sides = is_last ? Dims{groups, 33, terms} : Dims{groups, terms, 33};
  Check(Dot(copies, Dense(type, sides, GetParam() % 4 == 3), {{}, {2, 0}, {}, {1 + is_last, 0}}));
}

INSTANTIATE_TEST_SUITE_P(Seeds, SkipZerosTest, testing::Range(0, 12));

}  // namespace
}  // namespace xjitc
