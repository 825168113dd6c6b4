// Simplification must not change a value. These tests interpret random programs before and after,
// built from few ops on tiny arrays so that the rules' patterns meet often.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "ir/hlo/printer.h"
#include "ir/reference/interpreter.h"
#include "ir/rewrite/ops.h"
#include "passes/pipeline.h"

namespace xjitc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFloats[] = {0, -0.0, 1, -1, 2, 3, 0.25, -7, kInfinity, -kInfinity, NAN};
constexpr int64_t kIntegers[] = {0, 1, -1, 2, 3, 4, 7, -5, 127, -128, INT32_MAX, INT32_MIN};

class ProgramMaker {
 public:
  ProgramMaker(Module& module, int seed, ElementType type)
      : builder_(module, "main"), random_(seed), type_(type) {}

  // Gives the arguments.
  std::vector<Literal> Make() {
    Tensors results;
    for (int i = 0; i < 3; ++i) {
      Tensor x = Source(RandomDims());
      for (int step = 0; step < 6; ++step) {
        Tensor next = Step(x);
        if (next.shape().element_count() <= 200 && next.rank() <= 4) values_.push_back(x = next);
      }
      results.push_back(x);
    }
    builder_.module().entry_id = builder_.Finish(MakeTuple(builder_, results));
    return arguments_;
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  template <typename Range>
  auto OneOf(const Range& range) {
    return range[Below(std::ssize(range))];
  }

  Dims RandomDims() {
    Dims dims(Below(4));
    for (int64_t& size : dims) size = 1 + Below(4);
    return dims;
  }

  Dims Shuffled(Dims list) {
    for (int64_t i = std::ssize(list); i > 1; --i) std::swap(list[i - 1], list[Below(i)]);
    return list;
  }

  Dims SomeDimensions(Tensor x) {
    Dims some = Sequence(0, x.rank());
    std::erase_if(some, [&](int64_t) { return Below(2) == 0; });
    return some;
  }

  Literal RandomLiteral(ElementType type, const Dims& dims) {
    Literal literal(Shape::Array(type, dims));
    for (int64_t i = 0; i < Product(dims); ++i) {
      IsFloat(type) ? literal.SetDouble(i, OneOf(kFloats))
                    : literal.SetInteger(i, OneOf(kIntegers));
    }
    return literal;
  }

  Tensor Input(ElementType type, const Dims& dims) {
    if (Below(3) == 0) return Constant(builder_, RandomLiteral(type, dims));
    arguments_.push_back(RandomLiteral(type, dims));
    return builder_.Parameter(arguments_.back().shape());
  }

  Tensor Source(const Dims& dims) {
    for (Tensor old : values_) {
      if (old.dims() == dims && Below(3) == 0) return old;
    }
    int64_t choice = Below(6);
    if (choice < 2) return Broadcast(Constant(builder_, RandomLiteral(type_, {})), dims);
    if (dims.empty() || choice > 3) return Input(type_, dims);
    int64_t d = Below(std::ssize(dims));
    return choice == 2 ? Iota(builder_, type_, dims, d)
                       : Broadcast(Input(type_, {dims[d]}), dims, {d});
  }

  Tensors Starts(Tensor x) {
    Tensors starts;
    for (int64_t d = 0; d < x.rank(); ++d) starts.push_back(Input(kS32, {}));
    return starts;
  }

  Dims Smaller(Dims dims) {
    for (int64_t& size : dims) size = Below(2) == 0 ? size : 1 + Below(size);
    return dims;
  }

  Tensor Step(Tensor x) {
    int64_t choice = Below(10);
    if (choice < 3) return Arithmetic(x);
    if (choice < 5 || x.rank() == 0) return Rearranged(x);
    if (choice < 8) return Resized(x);
    // Sums of floats may be reordered.
    return choice == 8 || IsFloat(type_) ? Indexed(x) : Combined(x);
  }

  Tensor Arithmetic(Tensor x) {
    constexpr Opcode kAny[] = {kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum, kRemainder};
    constexpr Opcode kBits[] = {
        kAnd, kOr, kXor, kShiftLeft, kShiftRightLogical, kShiftRightArithmetic};
    constexpr ElementType kTypes[] = {kPred, kS8, kU8, kS32, kU32, kS64, kU64, kBF16, kF32, kF64};
    Tensor y = Source(x.dims());
    if (Below(2) == 0) std::swap(x, y);
    switch (Below(7)) {
      case 0:
        return Below(2) == 0 ? -x : Abs(x);
      case 1: {
        Tensor wider = Convert(x, OneOf(kTypes));
        return Convert(Convert(wider, OneOf(kTypes)), type_);
      }
      case 2: {
        Tensor test = Compare(static_cast<Direction>(Below(6)), x, y);
        return Select(Below(2) == 0 ? test : ~test, x, Source(x.dims()));
      }
      case 3:
        if (!IsFloat(type_)) return Binary(OneOf(kBits), x, y);
        [[fallthrough]];
      default:
        return Binary(OneOf(kAny), x, y);
    }
  }

  Tensor Rearranged(Tensor x) {
    Dims dims = x.dims();
    int64_t at = Below(x.rank() + 1);
    switch (Below(5)) {
      case 0:
        return Transpose(x, Shuffled(Sequence(0, x.rank())));
      case 1:
        return Reverse(x, SomeDimensions(x));
      case 2:
        dims.insert(dims.begin() + at, 1);
        return Reshape(x, dims);
      case 3:
        if (at + 1 >= x.rank()) return Reshape(x, Shuffled(dims));
        dims[at + 1] *= dims[at];
        dims.erase(dims.begin() + at);
        return Reshape(x, dims);
      default:
        dims.insert(dims.begin() + at, 1 + Below(3));
        return Broadcast(x, dims, Complement({at}, x.rank() + 1));
    }
  }

  Tensor Resized(Tensor x) {
    int64_t d = Below(x.rank()), size = x.dim(d), start = Below(size);
    Dims dims = x.dims();
    switch (Below(7)) {
      case 0:
      case 1: {
        int64_t limit = start + 1 + Below(size - start);
        return SliceInDim(x, d, start, limit, 1 + Below(3));
      }
      case 2:
      case 3: {
        PadDimension padding = {Below(5) - 2, Below(5) - 2, Below(3)};
        if (padding.low + padding.high + size + (size - 1) * padding.interior <= 0) return x;
        return PadInDim(x, Below(2), d, padding);
      }
      case 4:
        dims[d] = 1 + Below(3);
        return Concatenate({x, Source(dims), x}, d);
      case 5:
        dims = Smaller(dims);
        return DynamicSlice(x, Starts(x), dims);
      default:
        Tensor update = Source(Smaller(dims));
        return DynamicUpdateSlice(x, update, Starts(x));
    }
  }

  // A gather or a scatter along one dimension, often of evenly spaced indices.
  Tensor Indexed(Tensor x) {
    int64_t d = Below(x.rank()), count = 1 + Below(3), at = Below(x.rank());
    Tensor indices = Iota(builder_, kS32, {count}, 0) * (Below(5) - 2);
    indices = Below(3) == 0 ? Input(kS32, {count}) : indices + Below(4);
    Dims sizes = Smaller(x.dims()), window = Complement({at}, x.rank());
    sizes[d] = 1;
    Tensor gathered = builder_.Op(kGather, {x, indices},
                                  GatherAttrs{.offset_dims = window,
                                              .collapsed_slice_dims = {d},
                                              .start_index_map = {d},
                                              .index_vector_dim = 1,
                                              .slice_sizes = sizes});
    if (Below(2) == 0) return gathered;
    ScatterAttrs attrs = {.update_window_dims = window,
                          .inserted_window_dims = {d},
                          .scatter_dims_to_operand_dims = {d},
                          .index_vector_dim = 1,
                          .to_apply = Combiner(builder_.module(), kMaximum, type_)};
    return builder_.Op(kScatter, {x, indices, Source(gathered.dims())}, attrs);
  }

  Tensor Combined(Tensor x) {
    constexpr Opcode kCombiners[] = {kAdd, kAdd, kMultiply, kMaximum, kXor};
    Dims some = SomeDimensions(x);
    if (Below(2) == 0) return Reduce(OneOf(kCombiners), x, some);
    some = Shuffled(some);
    int64_t count = std::ssize(some), batch = Below(count + 1);
    Tensor y = Source(Join(Pick(x.dims(), some), {1 + Below(3)}));
    DotAttrs attrs = {Dims(some.begin(), some.begin() + batch),
                      Dims(some.begin() + batch, some.end()), Sequence(0, batch),
                      Sequence(batch, count)};
    return Dot(x, y, attrs);
  }

  Builder builder_;
  std::mt19937_64 random_;
  ElementType type_;
  Tensors values_;
  std::vector<Literal> arguments_;
};

// Bit for bit, except that all NaNs are equal.
bool HaveSameValues(const Literal& a, const Literal& b) {
  for (int64_t i = 0; a.shape() == b.shape() && i < a.shape().element_count(); ++i) {
    bool both_nan = std::isnan(a.GetDouble(i)) && std::isnan(b.GetDouble(i));
    if (a.GetBits(i) != b.GetBits(i) && !both_nan) return false;
  }
  return a.shape() == b.shape();
}

class SimplifyTest : public testing::TestWithParam<ElementType> {};

TEST_P(SimplifyTest, KeepsTheValuesOfRandomPrograms) {
  constexpr int kProgramCount = 150;
  for (int seed = 0; seed < kProgramCount; ++seed) {
    Module original = {.name = "random"};
    std::vector<Literal> arguments = ProgramMaker(original, seed, GetParam()).Make();
    Module simplified = original;
    ASSERT_TRUE(RunPasses(simplified, {"simplify"}, {}, {.verify_each = true}).ok());
    ASSERT_TRUE(std::ranges::equal(*Interpret(original, arguments),
                                   *Interpret(simplified, arguments), HaveSameValues))
        << "seed " << seed << "\n"
        << ToText(original) << ToText(simplified);
  }
}

INSTANTIATE_TEST_SUITE_P(Types, SimplifyTest, testing::Values(kF32, kS32, kU8, kS64),
                         [](const auto& test) { return std::string(Spelling(test.param)); });

TEST(PowerTest, ExpansionsKeepSpecialValuesAndAccuracy) {
  std::vector<float> bases(std::begin(kFloats), std::end(kFloats));
  bases.insert(bases.end(), {1e-19F, 6e-20F, 1e19F, 3e25F, 1e-25F, 3e38F, 0.3F, -1e12F});
  Literal x = Literal::FromVector(Shape::Array(kF32, {std::ssize(bases)}), bases);
  for (double exponent : {0.0, 1.0, 2.0, 3.0, 4.0, -1.0, -2.0, 0.5, -0.5, 1.5, -1.5}) {
    Module module;
    Builder builder(module, "main");
    module.entry_id = builder.Finish(Binary(kPower, builder.Parameter(x.shape()), exponent));
    ASSERT_TRUE(RunPasses(module, {"simplify"}, {}).ok());
    EXPECT_EQ(std::ranges::count(module.entry().instructions, kPower, &Instruction::opcode), 0);
    Literal result = (*Interpret(module, {x}))[0];
    for (size_t i = 0; i < bases.size(); ++i) {
      SCOPED_TRACE(testing::Message() << bases[i] << " ^ " << exponent);
      auto got = static_cast<float>(result.GetDouble(i));
      auto want = static_cast<float>(std::pow(bases[i], exponent));
      ASSERT_EQ(std::isnan(got), std::isnan(want));
      if (std::isnan(want)) continue;
      EXPECT_FLOAT_EQ(got, want);
      EXPECT_EQ(std::signbit(got), std::signbit(want));
    }
  }
}

}  // namespace
}  // namespace xjitc
