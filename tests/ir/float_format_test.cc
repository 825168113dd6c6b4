// The narrow floats against LLVM's, on every code and on both sides of every tie.

#include "ir/hlo/float_format.h"

#include <cmath>

#include "gtest/gtest.h"
#include "llvm/ADT/APFloat.h"

namespace xjitc {
namespace {

using llvm::APFloat;

double Converted(APFloat value, const llvm::fltSemantics& semantics) {
  bool inexact = false;
  value.convert(semantics, APFloat::rmNearestTiesToEven, &inexact);
  if (value.isNaN()) return kNan;
  value.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &inexact);
  return value.convertToDouble();
}

bool Same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

double Rounded(ElementType type, double x) { return FloatFromBits(type, FloatToBits(type, x)); }

TEST(FloatFormat, AgreesWithLlvm) {
  for (auto [type, semantics] : {std::pair(kF4E2M1FN, &APFloat::Float4E2M1FN()),
                                 {kF6E2M3FN, &APFloat::Float6E2M3FN()},
                                 {kF6E3M2FN, &APFloat::Float6E3M2FN()},
                                 {kF8E3M4, &APFloat::Float8E3M4()},
                                 {kF8E4M3, &APFloat::Float8E4M3()},
                                 {kF8E4M3B11FNUZ, &APFloat::Float8E4M3B11FNUZ()},
                                 {kF8E4M3FN, &APFloat::Float8E4M3FN()},
                                 {kF8E4M3FNUZ, &APFloat::Float8E4M3FNUZ()},
                                 {kF8E5M2, &APFloat::Float8E5M2()},
                                 {kF8E5M2FNUZ, &APFloat::Float8E5M2FNUZ()},
                                 {kBF16, &APFloat::BFloat()},
                                 {kF16, &APFloat::IEEEhalf()}}) {
    double previous = 0;
    for (uint64_t code = 0; code < uint64_t{1} << BitWidth(type); ++code) {
      double x = FloatFromBits(type, code);
      APFloat theirs(*semantics, llvm::APInt(BitWidth(type), code));
      ASSERT_TRUE(Same(x, Converted(theirs, *semantics))) << Spelling(type) << " " << code;
      if (!std::isfinite(x)) continue;
      double tie = (x + std::exchange(previous, x)) / 2;
      for (double y :
           {x, tie, std::nextafter(tie, 0), std::nextafter(tie, x), 2 * x - tie, 3 * x}) {
        ASSERT_TRUE(Same(Rounded(type, y), Converted(APFloat(y), *semantics)))
            << Spelling(type) << " " << y;
      }
    }
  }
}

TEST(FloatFormat, TypesWithoutASignMakeNanOfNegativeNumbers) {
  for (auto [x, want] : {std::pair(-0.0, 0.0),
                         {-1e-30, kNan},
                         {0x1p-18, 0},
                         {0x1.1p-18, 0x1p-17},
                         {118784, 114688},
                         {118785, kNan},
                         {kInfinity, kNan}}) {
    EXPECT_TRUE(Same(Rounded(kF8E5M3FNU, x), want)) << x;
  }
  for (auto [x, want] : {std::pair(0.0, kNan),
                         {-1, kNan},
                         {1e-300, 0x1p-127},
                         {1.49, 1},
                         {1.5, 2},
                         {3, 4},
                         {0x1.7p127, 0x1p127},
                         {0x1.8p127, kNan}}) {
    EXPECT_TRUE(Same(Rounded(kF8E8M0FNU, x), want)) << x;
  }
}

}  // namespace
}  // namespace xjitc
