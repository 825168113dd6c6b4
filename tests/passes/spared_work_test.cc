// Programs with work to spare, compiled, against the interpreter. The values are small whole
// numbers, so that every order of a sum gives the same, and a few that are not finite.

#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "ir/hlo/printer.h"
#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/pipeline.h"
#include "passes/simplify/work.h"
#include "tests/support/compiled.h"

namespace xjitc {
namespace {

double CombiningSteps(const Module& module) {
  double steps = 0;
  for (const Instruction& op : module.entry().instructions) {
    if (op.opcode == kDot || op.opcode == kReduceWindow || op.opcode == kSort)
      steps += CountSteps(module, module.entry(), op);
  }
  return steps;
}

class SparedWorkTest : public testing::TestWithParam<int> {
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

  Module Finish(Tensor result, const std::vector<std::string>& passes) {
    module_.entry_id = builder.Finish(result);
    Module rewritten = module_;
    EXPECT_TRUE(RunPasses(rewritten, passes, {}, {.verify_each = true}).ok());
    return rewritten;
  }

  void Check(Tensor result) {
    Module rewritten = Finish(
        result, {"widen-narrow-types", "simplify", "narrow-to-uses", "skip-zeros", "simplify"});
    ASSERT_LT(CombiningSteps(rewritten), 0.9 * CombiningSteps(module_)) << ToText(module_);
    CheckResult();
  }

  void CheckResult() {
    std::string before = ToText(module_);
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

TEST_P(SparedWorkTest, Band) {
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

TEST_P(SparedWorkTest, OneHot) {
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
TEST_P(SparedWorkTest, Groups) {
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

TEST_P(SparedWorkTest, Diagonal) {
  ElementType type = AnyFloat();
  int64_t size = Between(70, 90), along = Between(0, 1);
  Dims dims = {size, size};
  Tensor rows = Iota(builder, kS32, dims, 0);
  Tensor is_diagonal = Eq(rows, Iota(builder, kS32, dims, 1));
  Tensor scales = Broadcast(Dense(type, {size}, 1), dims, {Between(0, 1)});
  Check(EitherWay(Select(is_diagonal, scales, 0), {along}, Dense(type, {size, 60}, 6), {0}));
}

// Two layers with a product of a batch between them, and then some part of the result.
TEST_P(SparedWorkTest, PartOfLayers) {
  int64_t batch = Between(2, 4), rows = Between(60, 70), width = Between(20, 24);
  Tensor x = Dense(kF64, {batch, rows, width}, GetParam() % 3 == 0);
  Tensor y = Dot(x, Dense(kF64, {width, width}, 0), {{}, {2}, {}, {0}});
  y = y - Broadcast(Reduce(kMaximum, y, {2}), y.dims(), {0, 1});
  y = Dot(Reverse(y, {2}), x, {{0}, {2}, {0}, {2}});
  y = Transpose(y + Broadcast(Dense(kF64, {rows}, 0), y.dims(), {Between(1, 2)}), {0, 2, 1});
  if (GetParam() % 6 == 0) return Check(SliceInDim(SliceInDim(y, 1, 5, 50, 3), 2, 7, 9));
  if (GetParam() % 6 == 1)
    return Check(DynamicSliceInDim(y, Between(1, 2), Integers(kS32, {}, -9, 80), 3));
  if (GetParam() % 6 == 2) {
    Tensor row = Iota(builder, kS32, y.dims(), 1);
    return Check(Reduce(kAdd, Select(Eq(row, Iota(builder, kS32, y.dims(), 2)), y, 0), {1, 2}));
  }
  GatherAttrs attrs = {.index_vector_dim = 2, .slice_sizes = y.dims()};
  attrs.start_index_map = std::array{Dims{2, 0}, Dims{2, 1}, Dims{1, 2, 0}}[GetParam() / 6 % 3];
  if (GetParam() % 6 == 3) {
    std::erase(attrs.start_index_map, 0);
    attrs.operand_batching_dims = {0};
    attrs.start_indices_batching_dims = {1};
  }
  attrs.collapsed_slice_dims = attrs.start_index_map;
  std::ranges::sort(attrs.collapsed_slice_dims);
  Dims indexed = Join(attrs.start_index_map, attrs.operand_batching_dims);
  for (int64_t d : indexed) attrs.slice_sizes[d] = 1;
  if (indexed.size() == 2) attrs.offset_dims = {Between(0, 2)};
  Tensor places = Integers(kS32, {2, batch, std::ssize(attrs.start_index_map)}, -3, rows + 3);
  Check(builder.Op(kGather, {y, places}, attrs));
}

TEST_P(SparedWorkTest, RepeatedRows) {
  ElementType type = AnyFloat();
  int64_t rows = Between(80, 100), width = Between(24, 40);
  Tensor places = Integers(kS32, {rows}, -2, 22);
  Tensor taken = builder.Op(kGather, {Dense(type, {20, width}, 2), places},
                            GatherAttrs{{1}, {0}, {0}, {}, {}, 1, {1, width}});
  if (Between(0, 1)) taken = Select(Broadcast(places >= 0, taken.dims(), {0}), taken, 2);
  Tensors parts = {taken, Broadcast(Dense(type, {width}, 0), taken.dims(), {1}),
                   Dense(type, {rows, 3}, 1), Dense(type, {rows, 5}, 0)};
  std::rotate(parts.begin(), parts.begin() + Between(0, 3), parts.end());
  Tensor x = GetParam() % 3 == 0 ? taken : Concatenate(parts, 1);
  bool is_last = Between(0, 1);
  Tensor weights = Dense(type, is_last ? Dims{30, x.dim(1)} : Dims{x.dim(1), 30}, 1);
  Check(Dot(x, weights, {{}, {1}, {}, {is_last}}));
}

TEST_P(SparedWorkTest, LargeWindow) {
  Opcode combiner = std::array{kAdd, kMaximum, kMinimum}[Between(0, 2)];
  auto any = [&](int64_t size) {
    return WindowDimension{size, Between(1, 2), Between(0, size - 1), Between(-2, size - 1)};
  };
  bool is_line = GetParam() % 2 == 0;
  Window window = is_line ? Window{{}, any(Between(110, 150))}
                          : Window{any(Between(8, 10)), any(Between(8, 10))};
  Tensor x = Dense(kF32, is_line ? Dims{2, 1500} : Dims{80, 90}, 3);
  Tensor initial = Constant(builder, CombinerIdentity(combiner, kF32));
  Check(builder.Op(kReduceWindow, {x, initial},
                   ReduceWindowAttrs{window, Combiner(builder.module(), combiner, kF32)}));
}

// Most keys have equals, whose order shows in the second operand.
TEST_P(SparedWorkTest, EndOfSort) {
  int64_t d = Between(0, 1);
  Dims dims = {3, 3};
  dims[d] = Between(90, 300);
  Builder less(builder.module(), "less");
  Tensors sides;
  for (ElementType type : {kF32, kF32, kS32, kS32})
    sides.push_back(less.Parameter(Shape::Array(type)));
  Direction direction = GetParam() % 2 == 0 ? Direction::kLt : Direction::kGt;
  SortAttrs attrs = {
      {d},
      true,
      less.Finish(Compare(direction, Abs(sides[0]), Abs(sides[1]), CompareType::kTotalOrder))};
  Tensor others = Between(0, 1) ? Iota(builder, kS32, dims, d) : Integers(kS32, dims, 0, 999);
  Tensor sorted =
      Untuple(builder.Op(kSort, {Dense(kF32, dims, 5), others}, attrs))[Between(0, 3) > 0];
  if (GetParam() / 2 % 2 == 0) sorted = Reverse(sorted, {d});
  int64_t first = GetParam() / 4 % 2 == 0 ? Between(0, 2) : dims[d] - Between(8, 10);
  Check(SliceInDim(sorted, d, first, first + 8, Between(1, 2)));
}

TEST_P(SparedWorkTest, GradientOfEachMember) {
  ElementType type = GetParam() % 3 == 0 ? kF64 : kF32;
  int64_t batch = Between(2, 9), rows = Between(16, 20), columns = Between(16, 35);
  int64_t depth = Between(1, 2), trips = Between(0, 5);
  Dims order = {0, 1, 2};
  std::ranges::rotate(order, order.begin() + Between(0, 2));
  bool is_read_whole = GetParam() % 6 == 5, branches = Between(0, 1);
  // The state is the copies, and the two factors.
  auto add_product = [&](Tensors s) {
    s[0] = s[0] + Transpose(Dot(s[1], s[2], {{0}, {1}, {0}, {1}}), order);
    s[1] = 1 - s[1];
    return s;
  };
  auto add_inner_loop = [&](Tensors s) {
    Tensors inner = For(2, {FullLike(s[0], 0), s[1], s[2]},
                        [&](Tensor, const Tensors& state) { return add_product(state); });
    return Pack({inner[0] + s[0], inner[1], s[2]});
  };
  Tensors start = {Full(builder, type, Pick(Dims{batch, rows, columns}, order), 0),
                   Dense(type, {batch, depth, rows}, Between(0, 1)),
                   Dense(type, {batch, depth, columns}, 0)};
  Tensor copies = For(trips, start, [&](Tensor trip, const Tensors& s) {
    if (!branches) return add_product(s);
    return Unpack(IfElse(Eq(trip, 1), s, Pack, add_inner_loop));
  })[0];
  int64_t along = IndexOf(order, 0);
  Tensor total = Reduce(kAdd, copies, {along});
  if (is_read_whole) total = total + Reduce(kMaximum, copies, {along});
  Shape shape = copies.shape();
  Module rewritten = Finish(total, {"flatten-tuples", "simplify", "sum-products-early"});
  auto gives_copies = [&](const Instruction& op) {
    return op.opcode == kGetTupleElement && op.shape == shape;
  };
  EXPECT_EQ(std::ranges::any_of(rewritten.entry().instructions, gives_copies), is_read_whole);
  CheckResult();
}

// Taps that meet only the zeros between the inputs are left out, for any dilation and layout.
TEST_P(SparedWorkTest, TransposedConvolution) {
  int64_t groups = GetParam() % 3 == 2 ? 2 : 1, spatial = Between(1, 2), rank = spatial + 2;
  bool groups_batch = groups > 1 && Between(0, 1);
  ConvolutionAttrs attrs;
  (groups_batch ? attrs.batch_group_count : attrs.feature_group_count) = groups;
  int64_t terms = Between(26, 28);
  Dims input = {2, terms * attrs.feature_group_count};
  Dims filter = {terms, groups * (GetParam() % 4 == 0 ? 16 : Between(1, 3))};
  for (int64_t d = 0; d < spatial; ++d) {
    int64_t dilation = Between(2, spatial == 1 ? 9 : 5);
    int64_t size = Between(0, 1) ? dilation * Between(1, 2) : Between(1, 2 * dilation);
    attrs.window.push_back({.size = size,
                            .padding_low = Between(0, 1) ? size - 1 : Between(-1, size + 1),
                            .padding_high = Between(size - 1, size + dilation),
                            .base_dilation = dilation,
                            .reversal = Between(0, 1) == 0});
    input.push_back(Between(2, 4));
    filter.push_back(size);
  }
  auto any_order = [&] {
    Dims order = Sequence(0, rank);
    for (int64_t i = 1; i < rank; ++i) std::swap(order[i], order[Between(0, i)]);
    return order;
  };
  Dims in = any_order(), weight = any_order(), out = any_order(), space = Sequence(2, rank);
  attrs.labels = {in[0],  in[1],  Pick(in, space), weight[0], weight[1], Pick(weight, space),
                  out[0], out[1], Pick(out, space)};
  Tensors operands = {Dense(kF32, Pick(input, InversePermutation(in)), 1),
                      Dense(kF32, Pick(filter, InversePermutation(weight)), 0)};
  Module rewritten =
      Finish(builder.Op(kConvolution, operands, attrs, Shape::Array(kF32)), {"prepare-fusion"});
  for (const Instruction& op : rewritten.entry().instructions) {
    if (op.opcode != kPad) continue;
    for (const PadDimension& padding : op.as<PadAttrs>().padding) EXPECT_EQ(padding.interior, 0);
  }
  CheckResult();
}

INSTANTIATE_TEST_SUITE_P(Seeds, SparedWorkTest, testing::Range(0, 18));

}  // namespace
}  // namespace xjitc
