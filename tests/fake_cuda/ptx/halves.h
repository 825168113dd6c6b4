// The two 16-bit float formats.

#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace fake_cuda {

template <int kMantissaBits>
struct HalfFormat {
  static constexpr int kBias = (1 << (14 - kMantissaBits)) - 1;
  static constexpr uint16_t kInfinity = (2 * kBias + 1) << kMantissaBits;

  static double PowerOfTwo(int exponent) {
    return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
  }

  static double Widen(uint16_t bits) {
    int magnitude = bits & 0x7FFF;
    if (magnitude > kInfinity) return NAN;
    int exponent = std::max(magnitude >> kMantissaBits, 1);
    int significand = magnitude - ((exponent - 1) << kMantissaBits);
    double value = magnitude == kInfinity
                       ? INFINITY
                       : significand * PowerOfTwo(exponent - kBias - kMantissaBits);
    return bits >= 0x8000 ? -value : value;
  }

  // Rounds in the current mode.
  static uint16_t Narrow(double value) {
    if (std::isnan(value)) return 0x7FFF;
    uint16_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isinf(value)) return sign | kInfinity;
    // Just under the first power of two out of range rounds as all larger values do.
    double limit = PowerOfTwo(kBias + 1) * (1 - 0x1p-30);
    value = std::fmin(std::fmax(value, -limit), limit);
    int exponent = static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1023;
    exponent = std::max(exponent, 1 - kBias);
    double significand = std::fabs(std::nearbyint(value * PowerOfTwo(kMantissaBits - exponent)));
    return sign | (((exponent + kBias - 1) << kMantissaBits) + static_cast<int>(significand));
  }
};

using Half = HalfFormat<10>;
using BrainFloat = HalfFormat<7>;

}  // namespace fake_cuda
