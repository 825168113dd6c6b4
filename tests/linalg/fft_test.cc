// Compiled Fourier transforms against the interpreter, with a shape for each way to expand one.

#include <gtest/gtest.h>

#include "ir/kernel/butterfly.h"
#include "tests/linalg/trial.h"

namespace xjitc {
namespace {

struct Case {
  const char* name;
  Dims batch;
  Dims lengths;
  ElementType type = kF32;
};

const Case kCases[] = {
    {"AliasedColumns", {}, {20, 128}, kF32},
    {"OnePoint", {3}, {1}},
    {"TwoPoints", {}, {2}, kF64},
    {"RowsShorterThanAVector", {5}, {6}},
    {"OverlappingGroupsAndTiles", {19}, {200}},
    {"OddLength", {9}, {45}, kF64},
    {"PrimeRadix", {4}, {34}},
    {"Bluestein", {2}, {74}, kF64},
    {"OneLongLine", {}, {512}},
    {"TwoTwiddleTables", {}, {40000}},
    {"NarrowColumns", {2}, {12, 3}, kF64},
    {"ThreeDimensions", {}, {4, 5, 18}},
};

Tensor Fft(FftType type, Tensor x, const Dims& lengths) {
  return x.builder().Op(kFft, {x}, FftAttrs{type, lengths});
}

using Transform = testing::TestWithParam<Case>;

// Arguments and results are interleaved, and what is computed is split.
TEST_P(Transform, MatchesTheInterpreter) {
  const auto& [name, batch, lengths, type] = GetParam();
  Dims dims = Join(batch, lengths);
  Dims half = dims;
  half.back() = half.back() / 2 + 1;
  Trial trial;
  Tensor x = trial.Random(type, dims);
  Tensor z = trial.Random(ComplexType(type), dims);
  trial.ExpectAsInterpreted(Fft(FftType::kFft, z, lengths));
  trial.ExpectAsInterpreted(-Fft(FftType::kIfft, -z, lengths));
  trial.ExpectAsInterpreted(Fft(FftType::kRfft, x, lengths));
  trial.ExpectAsInterpreted(Fft(FftType::kIrfft, trial.Random(z.type(), half), lengths));
  trial.ExpectAsInterpreted(Fft(FftType::kFft, Convert(x, z.type()), lengths));
  trial.Check(16);
}

INSTANTIATE_TEST_SUITE_P(Fft, Transform, testing::ValuesIn(kCases),
                         [](const auto& info) { return info.param.name; });

TEST(Fft, KeepsLinesApart) {
  Trial trial;
  Tensor x = trial.Random(kF32, {20, 16});
  Tensor spoiled = Select(Eq(Positions(x, 0), 0), std::nan(""), x);
  trial.ExpectEqual(SliceInDim(Fft(FftType::kRfft, spoiled, {16}), 0, 1, 20),
                    Fft(FftType::kRfft, SliceInDim(x, 0, 1, 20), {16}));
  trial.Check(16);
}

// The first signals have room for their convolution, and get a quicker length. The last wrap
// around.
TEST(Fft, ConvolvesAtAPrimeLength) {
  Trial trial;
  for (auto [forward, inverse, taps] : {std::tuple(FftType::kRfft, FftType::kIrfft, 8),
                                        {FftType::kFft, FftType::kIfft, 8},
                                        {FftType::kRfft, FftType::kIrfft, 9}}) {
    ElementType type = forward == FftType::kRfft ? kF32 : kC64;
    Tensor x = PadInDim(trial.Random(type, {3, 11, 30}), 0, 2, {0, 7});
    Tensor filter = PadInDim(trial.Random(type, {11, taps}), 0, 1, {0, 37 - taps});
    Tensor spectrum = Fft(forward, x, {11, 37});
    spectrum = spectrum * Broadcast(Fft(forward, filter, {11, 37}), spectrum.dims(), {1, 2});
    trial.ExpectAsInterpreted(Fft(inverse, spectrum, {11, 37}));
  }
  trial.Check(16);
}

// The least f8e8m0 has no bit set, but is not zero.
TEST(Fft, ConvolvesWithPaddingThatOnlyLooksLikeZero) {
  Trial trial;
  Tensor least = Convert(Constant(trial.builder(), Literal(Shape::Array(kF8E8M0FNU))), kF64);
  Tensor x = PadInDim(trial.Random(kF64, {30}) * 1e-38, least, 0, {0, 7});
  Tensor filter = PadInDim(trial.Random(kF64, {8}) * 1e38, 0, 0, {0, 29});
  Tensor spectrum = Fft(FftType::kRfft, x, {37}) * Fft(FftType::kRfft, filter, {37});
  trial.ExpectAsInterpreted(Fft(FftType::kIrfft, spectrum, {37}));
  trial.Check(16);
}

TEST(Butterfly, TurnsAnImpulseIntoRootsOfUnity) {
  for (int64_t n = 1; n <= 40; ++n) {
    for (int64_t j = 0; j < n; ++j) {
      std::vector<Parts<double>> x(n, {0, 0});
      x[j] = {1, 2};
      std::vector<Parts<double>> y = Dft(x);
      for (int64_t k = 0; k < n; ++k) {
        double turns = static_cast<double>(j * k % n) / static_cast<double>(n);
        Number want = Number(1, 2) * std::polar(1.0, -2 * std::numbers::pi * turns);
        ASSERT_LT(std::abs(Number(y[k].re, y[k].im) - want), 1e-14) << n << " " << j << " " << k;
      }
    }
  }
}

}  // namespace
}  // namespace xjitc
