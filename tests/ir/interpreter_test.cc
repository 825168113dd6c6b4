// The interpreter is what all else is compared with, so its answers here are worked out from the
// definitions of the ops. Each case computes `got`, and states `want`.

#include "ir/reference/interpreter.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/support/hlo.h"

namespace xjitc {
namespace {

using ::testing::HasSubstr;

constexpr char kCallees[] = R"(
  sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = add(a, b) }
  sum_bf16 { a = bf16[] parameter(0)  b = bf16[] parameter(1)  ROOT c = add(a, b) }
  minus { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = subtract(a, b) }
  at_least { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = compare(a, b), direction=GE }
  first_less {
    a = s32[] parameter(0)  b = s32[] parameter(1)  c = f32[] parameter(2)  d = f32[] parameter(3)
    ROOT e = compare(a, b), direction=LT
  }
  running { x = f32[] parameter(0)  c = f32[] parameter(1)  s = add(x, c)  ROOT t = tuple(s, s) }
  twice { x = f32[] parameter(0)  ROOT y = add(x, x) }
  negated { x = f32[] parameter(0)  ROOT y = negate(x) }
  twice_by_call { x = f32[] parameter(0)  ROOT y = f32[] call(x), to_apply=twice }
  is_small { x = f32[] parameter(0)  n = f32[] constant(20)  ROOT y = compare(x, n), direction=LT }
)";

struct Case {
  const char* name;
  const char* body;
};

constexpr Case kCases[] = {
    {"IntegerDivisionNeverTraps", R"(
      a = s32[4] constant({7, -7, -2147483648, 5})  b = s32[4] constant({0, 2, -1, -3})
      got = tuple(divide(a, b), remainder(a, b))
      want = (s32[4], s32[4]) constant(({-1, -3, -2147483648, -1}, {7, -1, 0, 2})))"},
    {"ProductsOfDoublesSumInAWiderType", R"(
      a = f64[3] constant({9007199254740992, 1, 1})  b = f64[3] constant({1, 1, 1})
      got = f64[] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}
      want = f64[] constant(9007199254740994))"},
    {"ShiftsPastTheWidth", R"(
      a = u8[3] constant({129, 129, 129})  n = u8[3] constant({1, 8, 255})
      got = tuple(shift-left(a, n), shift-right-logical(a, n), shift-right-arithmetic(a, n))
      want = (u8[3], u8[3], u8[3]) constant(({2, 0, 0}, {64, 0, 0}, {192, 255, 255})))"},
    {"IntegerPowerAndHighProduct", R"(
      a = s8[4] constant({-1, 2, 3, -128})  b = s8[4] constant({-3, -1, 5, 2})
      got = tuple(power(a, b), mulhi(a, b))
      want = (s8[4], s8[4]) constant(({-1, 0, -13, 0}, {0, -1, 0, -1})))"},
    {"NarrowIntegersWrap", R"(
      a = s4[2] constant({7, -8})
      got = tuple(add(a, a), abs(a), count-leading-zeros(a))
      want = (s4[2], s4[2], s4[2]) constant(({-2, 0}, {7, -8}, {1, 0})))"},
    {"FloatToIntegerSaturates", R"(
      x = f32[5] constant({nan, -inf, -1.9, 200, 1e30})
      got = tuple(s8[5] convert(x), u64[5] convert(x))
      want = (s8[5], u64[5]) constant(({0, -128, -1, 127, 127},
                                       {0, 0, 0, 200, 18446744073709551615})))"},
    // 2^62 + 2^38 + 1 lies just above a tie of f32, and rounding to f64 first would make it one.
    {"IntegerToFloatRoundsOnce", R"(
      got = s64[] convert(f32[] convert(s64[] constant(4611686293305294849)))
      want = s64[] constant(4611686568183201792))"},
    {"OverflowByType", R"(
      x = f32[] constant(1e6)
      got = tuple(f16[] convert(x), f8e4m3fn[] convert(x), f4e2m1fn[] convert(x))
      want = (f16[], f8e4m3fn[], f4e2m1fn[]) constant((inf, nan, 6)))"},
    {"ExtremesKeepNanAndSignedZero", R"(
      a = f32[3] constant({nan, -0.0, 0})  b = f32[3] constant({1, 0, -0.0})
      got = tuple(maximum(a, b), minimum(b, a))
      want = (f32[3], f32[3]) constant(({nan, 0, 0}, {nan, -0.0, -0.0})))"},
    {"TotalOrder", R"(
      a = f32[3] constant({-0.0, inf, -nan})  b = f32[3] constant({0, nan, -inf})
      total = compare(a, b), direction=LT, type=TOTALORDER
      partial = compare(a, b), direction=LT
      got = tuple(total, partial)
      want = (pred[3], pred[3]) constant(({1, 1, 1}, {0, 0, 0})))"},
    {"ReducePrecision", R"(
      x = f32[4] constant({1.125, 1.375, 15.5, -0.1})
      got = reduce-precision(x), exponent_bits=3, mantissa_bits=2
      want = f32[4] constant({1, 1.5, inf, -0.0}))"},
    {"ComplexArithmetic", R"(
      a = c64[] constant((3, 4))  b = c64[] constant((1, -2))
      got = tuple(multiply(a, b), divide(a, b), abs(a), sqrt(a))
      want = (c64[], c64[], f32[], c64[]) constant(((11, -2), (-1, 2), 5, (2, 1))))"},
    {"BitsOfNarrowerTypes", R"(
      got = u4[4] bitcast-convert(u16[] constant(4660))
      want = u4[4] constant({4, 3, 2, 1}))"},
    {"BitcastReadsLayouts", R"(
      x = s32[2,3]{0,1} constant({{1, 2, 3}, {4, 5, 6}})
      got = s32[6] bitcast(x)
      want = s32[6] constant({1, 4, 2, 5, 3, 6}))"},
    {"PadCutsAfterSpreading", R"(
      got = pad(s32[3] constant({1, 2, 3}), s32[] constant(9)), padding=-1_1_1
      want = s32[5] constant({9, 2, 9, 3, 9}))"},
    {"StartsClampByTheirOwnType", R"(
      x = s32[4] constant({1, 2, 3, 4})
      high = dynamic-slice(x, u64[] constant(18446744073709551615)), dynamic_slice_sizes={2}
      got = dynamic-update-slice(x, high, s8[] constant(-1))
      want = s32[4] constant({3, 4, 3, 4}))"},
    {"GatherWithBatches", R"(
      x = s32[2,3] constant({{1, 2, 3}, {4, 5, 6}})
      got = gather(x, s32[2] constant({7, 0})), offset_dims={1}, collapsed_slice_dims={},
          start_index_map={1}, operand_batching_dims={0}, start_indices_batching_dims={0},
          index_vector_dim=1, slice_sizes={1,2}
      want = s32[2,2] constant({{2, 3}, {4, 5}}))"},
    {"ScatterSkipsWholeWindows", R"(
      x = f32[3] constant({10, 20, 30})  u = f32[3,2] constant({{1, 2}, {3, 4}, {5, 6}})
      got = scatter(x, s32[3] constant({0, 2, 1}), u), update_window_dims={1},
          inserted_window_dims={}, scatter_dims_to_operand_dims={0}, index_vector_dim=1,
          to_apply=minus
      want = f32[3] constant({9, 13, 24}))"},
    {"NarrowSumsRoundOnce", R"(
      ones = bf16[1024] broadcast(bf16[] constant(1)), dimensions={}
      got = reduce(ones, bf16[] constant(0)), dimensions={0}, to_apply=sum_bf16
      want = bf16[] constant(1024))"},
    {"DilatedWindows", R"(
      got = reduce-window(f32[3] constant({1, 2, 4}), f32[] constant(0)),
          window={size=2 pad=2_0 lhs_dilate=2 rhs_dilate=2}, to_apply=sum
      want = f32[5] constant({1, 0, 3, 0, 6}))"},
    {"SelectAndScatterTakesTheFirstOfEquals", R"(
      x = f32[4] constant({1, 5, 5, 2})  source = f32[3] constant({1, 2, 4})
      got = select-and-scatter(x, source, f32[] constant(0)), window={size=2},
          select=at_least, scatter=sum
      want = f32[4] constant({0, 3, 4, 0}))"},
    {"ScanInReverse", R"(
      got = (f32[3], f32[]) scan(f32[3] constant({1, 2, 4}), f32[] constant(8)), dimensions={0},
          num_carries=1, is_reverse=true, to_apply=running
      want = (f32[3], f32[]) constant(({15, 14, 12}, 15)))"},
    {"SortIsStable", R"(
      got = sort(s32[4] constant({2, 1, 2, 1}), f32[4] constant({1, 2, 3, 4})), dimensions={0},
          is_stable=true, to_apply=first_less
      want = (s32[4], f32[4]) constant(({1, 1, 2, 2}, {2, 4, 1, 3})))"},
    {"TopKPrefersLowIndices", R"(
      got = topk(f32[4] constant({3, 7, 3, 7})), k=3
      want = (f32[3], s32[3]) constant(({7, 7, 3}, {1, 3, 0})))"},
    {"DotWidensFirst", R"(
      a = s8[2,2] constant({{100, 100}, {1, -1}})  b = s8[2] constant({100, 2})
      got = s32[2] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}
      want = s32[2] constant({10002, 9998}))"},
    {"RaggedRows", R"(
      a = f32[4,1] constant({{1}, {2}, {3}, {4}})  b = f32[2,1,1] constant({{{10}}, {{100}}})
      got = f32[4,1] ragged-dot(a, b, s32[2] constant({1, 2})), lhs_contracting_dims={1},
          rhs_contracting_dims={1}, lhs_ragged_dims={0}, rhs_group_dims={0}
      want = f32[4,1] constant({{10}, {200}, {300}, {0}}))"},
    {"GroupedReversedConvolution", R"(
      x = f32[1,2,3] constant({{{1, 2, 3}, {4, 5, 6}}})
      w = f32[2,1,2] constant({{{1, 10}}, {{1, -1}}})
      got = convolution(x, w), window={size=2 rhs_reversal=1}, dim_labels=bf0_oi0->bf0,
          feature_group_count=2
      want = f32[1,2,2] constant({{{12, 23}, {1, 1}}}))"},
    {"InverseRealTransform", R"(
      x = c64[3] constant({(10, 0), (-2, 2), (-2, 0)})
      got = fft(x), fft_type=IRFFT, fft_length={4}
      want = f32[4] constant({1, 2, 3, 4}))"},
    // The answers that Salmon et al. publish for a key and a counter of zero.
    {"ThreefryKnownAnswer", R"(
      got = (u64[2], u32[2]) rng-bit-generator(u64[2] constant({0, 0})), algorithm=rng_three_fry
      want = (u64[2], u32[2]) constant(({0, 1}, {1797259609, 2579123966})))"},
    {"PhiloxKnownAnswer", R"(
      got = (u64[3], u32[2]) rng-bit-generator(u64[3] constant({0, 0, 0})), algorithm=rng_philox
      want = (u64[3], u32[2]) constant(({0, 1, 0}, {1713891541, 3781805453})))"},
    {"LoopsAndBranches", R"(
      x = while(f32[] constant(3)), condition=is_small, body=twice
      got = conditional(s32[] constant(-1), x, x), branch_computations={twice, negated}
      want = f32[] constant(-24))"},
    {"MapOfAnyComputation", R"(
      got = map(f32[2] constant({1, 3})), dimensions={0}, to_apply=twice_by_call
      want = f32[2] constant({2, 6}))"},
    {"DynamicSizesHideThePadding", R"(
      x = f32[4] constant({1, 2, 4, 8})
      short = f32[<=4] set-dimension-size(x, s32[] constant(3)), dimensions={0}
      got = reduce(multiply(short, x), f32[] constant(0)), dimensions={0}, to_apply=sum
      want = f32[] constant(21))"},
};

class InterpreterCase : public ::testing::TestWithParam<Case> {};

TEST_P(InterpreterCase, GivesWhatTheOpMeans) {
  Module module = ParseModule(
      absl::StrCat(kCallees, "ENTRY main {", GetParam().body, "\nROOT both = tuple(got, want) }"));
  absl::StatusOr<std::vector<Literal>> results = Interpret(module, {});
  ASSERT_TRUE(results.ok()) << results.status();
  size_t count = results->size() / 2;
  for (size_t i = 0; i < count; ++i) {
    EXPECT_TRUE((*results)[i] == (*results)[count + i]) << "array " << i;
  }
}

INSTANTIATE_TEST_SUITE_P(All, InterpreterCase, ::testing::ValuesIn(kCases),
                         [](const auto& test) { return test.param.name; });

TEST(Interpreter, RefusesArgumentsOfAnotherShape) {
  Module module = ParseModule("ENTRY main { x = (f32[2], token[]) parameter(0) }");
  EXPECT_THAT(std::string(Interpret(module, {Literal(Shape::Array(kS32, {2}))}).status().message()),
              HasSubstr("takes (f32[2]), but gets (s32[2])"));
}

TEST(Interpreter, AnErrorInALoopEndsIt) {
  Module module = ParseModule(R"(
    always { x = f32[] parameter(0)  ROOT yes = pred[] constant(true) }
    outside { x = f32[] parameter(0)  ROOT y = f32[] custom-call(x), custom_call_target="mine" }
    ENTRY main { ROOT loop = while(f32[] constant(0)), condition=always, body=outside })");
  EXPECT_THAT(std::string(Interpret(module, {}).status().message()), HasSubstr("reaches outside"));
}

TEST(Interpreter, AsksItsEnvironment) {
  struct Replica3 : Environment {
    absl::StatusOr<Literal> Perform(const Module&, const Instruction&,
                                    const std::vector<Literal>&) override {
      return Literal::FromInteger(kU32, 3);
    }
  } environment;
  Module module = ParseModule("ENTRY main { id = u32[] replica-id()  ROOT y = add(id, id) }");
  EXPECT_EQ(Interpret(module, {}, &environment)->at(0).GetInteger(0), 6);
  EXPECT_EQ(Interpret(module, {})->at(0).GetInteger(0), 0);
}

}  // namespace
}  // namespace xjitc
