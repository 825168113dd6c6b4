// The CPU kernels for sort, topk and scan against the interpreter, at the sizes where each changes
// its method: within a vector, within a block, many blocks, and lines that tasks share.

#include <cmath>
#include <random>

#include "absl/strings/substitute.h"
#include "codegen/emit/float_bits.h"
#include "gtest/gtest.h"
#include "ir/reference/interpreter.h"
#include "tests/support/compiled.h"
#include "tests/support/hlo.h"
#include "tests/support/lanewise.h"

namespace xjitc {
namespace {

using Literals = std::vector<Literal>;

// Whole numbers, so that sums are exact, with many ties. Some floats are special if
// `with_specials`.
Literal RandomArray(const Shape& shape, std::mt19937& random, bool with_specials) {
  const double specials[] = {0.0, -0.0, kNan, -kNan, kInfinity, -kInfinity};
  Literal array(shape);
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    array.SetInteger(i, static_cast<int64_t>(random() % 201) - 100);
    if (with_specials && IsFloat(shape.type) && random() % 16 == 0) {
      array.SetDouble(i, specials[random() % 6]);
    }
  }
  return array;
}

void ExpectAsInterpreted(const std::string& text, bool with_specials = true) {
  Module module = ParseModule(text);
  std::mt19937 random(1);
  Literals arguments;
  for (InstId id : module.entry().Parameters()) {
    arguments.push_back(RandomArray(module.entry()[id].shape, random, with_specials));
  }
  const Flavor& flavor = NextFlavor();
  EXPECT_TRUE(RunCompiled(text, arguments, flavor) == Interpret(module, arguments).value())
      << flavor << "\n"
      << text;
}

// JAX's order of floats, in which all zeros tie, and all NaNs.
std::string JaxOrder(absl::string_view type) {
  return absl::Substitute(R"(
    a = $0[] parameter(0)
    b = $0[] parameter(1)
    zero = $0[] constant(0)
    nan.1 = $0[] constant(nan)
    a.zero = compare(a, zero), direction=EQ
    b.zero = compare(b, zero), direction=EQ
    a.nan = compare(a, a), direction=NE
    b.nan = compare(b, b), direction=NE
    a.key = select(a.nan, nan.1, select(a.zero, zero, a))
    b.key = select(b.nan, nan.1, select(b.zero, zero, b))
    ROOT less = compare(a.key, b.key), direction=LT, type=TOTALORDER)",
                          type);
}

TEST(SortKernel, KeepsEveryZeroAndNanOfALoneOperandInOrder) {
  for (const char* type : {"f32", "f64"}) {
    for (const char* sizes : {"2,3", "37,5", "300", "9000"}) {
      ExpectAsInterpreted(absl::Substitute(R"(
        order { $2 }
        ENTRY main {
          ROOT sorted = sort($0[$1] parameter(0)), dimensions={0}, is_stable=true, to_apply=order
        })",
                                           type, sizes, JaxOrder(type)));
    }
  }
}

TEST(SortKernel, CarriesOtherOperandsStably) {
  for (const char* type : {"bf16", "f32", "f64"}) {
    for (const char* sizes : {"40,2", "3,129", "2,5000"}) {
      ExpectAsInterpreted(absl::Substitute(R"(
        order {
          c = s8[] parameter(2)
          d = s8[] parameter(3)
          $2
        }
        ENTRY main {
          ROOT sorted = sort($0[$1] parameter(0), s8[$1] parameter(1)), dimensions={1},
              is_stable=true, to_apply=order
        })",
                                           type, sizes, JaxOrder(type)));
    }
    NextFlavor();
  }
}

TEST(SortKernel, SortsIntegersOfAnyWidthEitherWay) {
  for (const char* type : {"pred", "s4", "u8", "s16", "u32", "s64", "u64"}) {
    ExpectAsInterpreted(absl::Substitute(R"(
      order { ROOT more = compare($0[] parameter(0), $0[] parameter(1)), direction=GT }
      ENTRY main { ROOT sorted = sort($0[3,70] parameter(0)), dimensions={1}, to_apply=order })",
                                         type));
  }
}

TEST(SortKernel, BreaksTiesByLaterKeys) {
  for (const char* type : {"s8", "u32", "s64"}) {
    ExpectAsInterpreted(absl::Substitute(R"(
      order {
        a = $0[] parameter(0)
        b = $0[] parameter(1)
        less = compare(a, b), direction=LT
        same = compare(a, b), direction=EQ
        more = compare($0[] parameter(2), $0[] parameter(3)), direction=GT
        ROOT first = or(less, and(same, more))
      }
      ENTRY main {
        ROOT sorted = sort($0[700] parameter(0), $0[700] parameter(1)), dimensions={0}, to_apply=order
      })",
                                         type));
  }
}

TEST(SortKernel, TakesAnyComparator) {
  for (const char* sizes : {"2,3", "33,4", "4000"}) {
    ExpectAsInterpreted(absl::Substitute(R"(
      order {
        gap = subtract(abs(f32[] parameter(0)), abs(f32[] parameter(1)))
        ROOT less = compare(gap, f32[] constant(0)), direction=LT
      }
      ENTRY main {
        ROOT sorted = sort(f32[$0] parameter(0)), dimensions={0}, is_stable=true, to_apply=order
      })",
                                         sizes),
                        /*with_specials=*/false);
  }
}

TEST(TopKKernel, PrefersTheLowerIndexAmongEquals) {
  for (const char* operand :
       {"f32[5,40]", "f32[3,3001]", "bf16[2,999]", "f64[700]", "u8[70000]", "s16[7,33]"}) {
    for (const char* choice : {"k=3", "k=33, largest=false"}) {
      ExpectAsInterpreted(absl::Substitute("ENTRY main { ROOT best = topk($0 parameter(0)), $1 }",
                                           operand, choice));
    }
  }
}

std::string Cumulative(absl::string_view opcode, const Shape& shape, int64_t dimension,
                       bool reverse) {
  std::vector<std::string> sizes(shape.rank(), "1");
  std::vector<std::string> padding(shape.rank(), "0_0");
  int64_t length = shape.dims[dimension];
  sizes[dimension] = absl::StrCat(length);
  padding[dimension] = reverse ? absl::StrCat("0_", length - 1) : absl::StrCat(length - 1, "_0");
  return absl::Substitute(R"(
    combine { ROOT c = $0($1[] parameter(0), $1[] parameter(1)) }
    ENTRY main {
      ROOT running = reduce-window($2 parameter(0), $1[] constant(0)), window={size=$3 pad=$4},
          to_apply=combine
    })",
                          opcode, Spelling(shape.type), shape.ToString(), absl::StrJoin(sizes, "x"),
                          absl::StrJoin(padding, "x"));
}

TEST(ScanKernel, RunsAlongAnyDimensionEitherWay) {
  for (bool reverse : {false, true}) {
    ExpectAsInterpreted(Cumulative("maximum", Shape::Array(kS8, {3, 70}), 1, reverse));
    ExpectAsInterpreted(Cumulative("add", Shape::Array(kS64, {2, 7, 300}), 1, reverse));
    ExpectAsInterpreted(Cumulative("add", Shape::Array(kF32, {9, 5}), 1, reverse), false);
    ExpectAsInterpreted(Cumulative("add", Shape::Array(kF32, {150, 3}), 0, reverse), false);
  }
}

TEST(ScanKernel, CombinesSeveralArraysByAnyReducer) {
  ExpectAsInterpreted(R"(
    combine {
      a = s32[] parameter(0)
      b = f32[] parameter(1)
      ROOT both = tuple(xor(a, s32[] parameter(2)), add(b, f32[] parameter(3)))
    }
    ENTRY main {
      ROOT running = reduce-window(s32[2,45] parameter(0), f32[2,45] parameter(1), s32[] constant(0),
          f32[] constant(0)), window={size=1x45 pad=0_0x44_0}, to_apply=combine
    })",
                      false);
}

// The interpreter would take the window at its word.
TEST(ScanKernel, KeepsLongSumsAccurate) {
  for (const Dims& sizes : {Dims{1'000'003}, Dims{200'000, 2}}) {
    for (bool reverse : {false, true}) {
      Shape shape = Shape::Array(kF32, sizes);
      int64_t count = shape.element_count();
      Literal tenths = Literal::FromVector(shape, std::vector(count, 0.1F));
      Literal sums = RunCompiled(Cumulative("add", shape, 0, reverse), {tenths}, NextFlavor())[0];
      for (int64_t i = 0; i < count; i += 97) {
        int64_t terms = (reverse ? count - 1 - i : i) / (count / sizes[0]) + 1;
        double want = static_cast<double>(terms) * 0.1F;
        ASSERT_NEAR(sums.GetDouble(i), want, 1e-5 * want) << i;
      }
    }
  }
}

}  // namespace
}  // namespace xjitc
