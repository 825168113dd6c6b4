// Scalar functions that the tests run both as kernels and on the host.

#pragma once

#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define SHARED_FUNCTION __host__ __device__ inline
#else
#define SHARED_FUNCTION inline
#endif

inline constexpr int kIntegerResults = 16;
inline constexpr int kMathResults = 12;

SHARED_FUNCTION void Integers(int64_t a, int64_t b, int64_t* out) {
  auto x = static_cast<int32_t>(a);
  auto y = static_cast<int32_t>(b);
  auto u = static_cast<uint32_t>(a);
  *out++ = a / (b | 2);
  *out++ = static_cast<uint64_t>(a) % static_cast<uint64_t>(b | 1);
  *out++ = x / 7 + x % 5;
  *out++ = int64_t{x} * y;
  *out++ = static_cast<int64_t>(static_cast<__int128>(a) * b >> 64);
  *out++ = x >> (y & 31);
  *out++ = u << 5 | u >> 27;
  *out++ = static_cast<int8_t>(a >> 8) * static_cast<uint16_t>(b);
  *out++ = x < y ? x : u > 100U ? y : 3;
  *out++ = static_cast<int64_t>(static_cast<float>(x));
  *out++ = static_cast<int64_t>(static_cast<double>(a) / 3);
  *out++ =
      static_cast<int64_t>((static_cast<unsigned __int128>(a) + static_cast<uint64_t>(b)) >> 64);
  // Threads leave this loop at different times.
  int64_t steps = 0;
  for (uint32_t n = u % 1000 + 1; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  *out++ = steps;
  // An array in local memory.
  int16_t table[16];
  for (int i = 0; i < 16; ++i) table[(i * 5 + u) % 16] = static_cast<int16_t>(b >> i);
  *out++ = table[y & 15];
  *out++ = u >> 3 & 0x7FF;
  *out++ = (u & 0xFF) << 24 | (u >> 8 & 0xFF) << 16 | (y & 0xFFFF);
}

template <typename T>
SHARED_FUNCTION void Math(T x, T* out) {
  *out++ = std::exp(x);
  *out++ = std::log(x);
  *out++ = std::sin(x);
  *out++ = std::cos(x * 1000000);
  *out++ = std::tanh(x);
  *out++ = std::pow(std::fabs(x), T{2.5});
  *out++ = std::erf(x);
  *out++ = std::atan2(x, T{-3});
  *out++ = std::cbrt(x);
  *out++ = std::fmod(x, T{0.75});
  *out++ = std::round(x) + std::floor(x) * 100;
  *out++ = std::fmax(std::sqrt(x), T{1.5});
}
