// Vectors of real numbers, or of complex ones as pairs, in each instruction set's width.

#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v2::linalg {

// A set says how wide its vectors are, how to compile a loop for it, and how to move the first
// `words` 32-bit words of a vector, which are fewer than all. A load clears the others.
struct Baseline {
  static constexpr int kVectorBytes = 16;
#ifdef __aarch64__
  static constexpr int kRegisters = 32;
#else
  static constexpr int kRegisters = 16;
#endif

  template <auto kLoop, typename Result, typename... Args>
  static Result Run(Args... args) {
    return kLoop(args...);
  }
  static void LoadPart(void* vector, const void* from, int words) {
    std::memset(vector, 0, kVectorBytes);
    StorePart(vector, from, words);
  }
  static void StorePart(void* to, const void* vector, int words) {
    auto copy = [&](int offset, size_t size) {
      std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(vector) + offset, size);
    };
    if (words & 2) copy(0, 8);
    if (words & 1) copy(4 * (words & 2), 4);
  }
};

#ifdef __x86_64__
struct Avx2 {
  static constexpr int kVectorBytes = 32;
  static constexpr int kRegisters = 16;

  template <auto kLoop, typename Result, typename... Args>
  [[gnu::target("avx2,fma")]] static Result Run(Args... args) {
    return kLoop(args...);
  }
  [[gnu::target("avx2")]] static void LoadPart(void* vector, const void* from, int words) {
    _mm256_storeu_ps(static_cast<float*>(vector),
                     _mm256_maskload_ps(static_cast<const float*>(from), Mask(words)));
  }
  // A masked store takes AMD's cores a dozen cycles, and hands its value on to no load.
  [[gnu::target("avx2")]] static void StorePart(void* to, const void* vector, int words) {
    __m256 whole = _mm256_loadu_ps(static_cast<const float*>(vector));
    __m128 rest = _mm256_castps256_ps128(whole);
    auto* next = static_cast<float*>(to);
    if (words & 4) {
      _mm_storeu_ps(std::exchange(next, next + 4), rest);
      rest = _mm256_extractf128_ps(whole, 1);
    }
    if (words & 2) {
      _mm_storeu_si64(std::exchange(next, next + 2), _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
    }
    if (words & 1) _mm_storeu_si32(next, _mm_castps_si128(rest));
  }
  [[gnu::target("avx2")]] static __m256i Mask(int words) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  }
};

struct Avx512 {
  static constexpr int kVectorBytes = 64;
  static constexpr int kRegisters = 32;

  template <auto kLoop, typename Result, typename... Args>
  [[gnu::target("avx512f,fma")]] static Result Run(Args... args) {
    return kLoop(args...);
  }
  [[gnu::target("avx512f")]] static void LoadPart(void* vector, const void* from, int words) {
    _mm512_storeu_ps(vector, _mm512_maskz_loadu_ps((1 << words) - 1, from));
  }
  [[gnu::target("avx512f")]] static void StorePart(void* to, const void* vector, int words) {
    _mm512_mask_storeu_ps(to, (1 << words) - 1, _mm512_loadu_ps(vector));
  }
};
#endif

// Calls `use` with a value of the type that stands for `set`.
auto WithInstructionSet([[maybe_unused]] InstructionSet set, auto use) {
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512) return use(Avx512());
  if (set == InstructionSet::kAvx2) return use(Avx2());
#endif
  return use(Baseline());
}

template <typename T, typename Set>
struct Vectors {
  using R = Real<T>;
  typedef R Vector __attribute__((vector_size(Set::kVectorBytes)));

  static constexpr int kLanes = Set::kVectorBytes / sizeof(R);
  static constexpr int kWidth = Set::kVectorBytes / sizeof(T);  // The elements in a vector.

  // These touch only the first `count` elements, if that is less than a vector's.
  XJITC_INLINE Vector Load(const T* from, int64_t count = kWidth) {
    Vector vector;
    if (count >= kWidth) {
      std::memcpy(&vector, from, sizeof(vector));
    } else {
      Set::LoadPart(&vector, from, Words(count));
    }
    return vector;
  }
  XJITC_INLINE void Store(T* to, Vector vector, int64_t count = kWidth) {
    if (count >= kWidth) {
      std::memcpy(static_cast<void*>(to), &vector, sizeof(vector));
    } else {
      Set::StorePart(to, &vector, Words(count));
    }
  }

  XJITC_INLINE Vector TimesI(Vector z) { return TurnPairs(z, std::make_index_sequence<kLanes>()); }

  XJITC_INLINE Vector Times(Vector x, T factor) {
    if constexpr (kIsComplex<T>) {
      return x * factor.re + TimesI(x) * factor.im;
    } else {
      return x * factor;
    }
  }

  XJITC_INLINE Vector Repeat(Vector x, int lane) {
    Vector all;
    XJITC_UNROLL for (int i = 0; i < kLanes; ++i) all[i] = x[lane];
    return all;
  }

  // Of all lanes, in each.
  template <int kDistance = kLanes / 2>
  XJITC_INLINE Vector Least(Vector x) {
    Vector other = Exchange<kDistance>(x, std::make_index_sequence<kLanes>());
    x = other < x ? other : x;
    if constexpr (kDistance == 1) {
      return x;
    } else {
      return Least<kDistance / 2>(x);
    }
  }

  // Of all lanes.
  template <int kDistance = kLanes / 2>
  XJITC_INLINE R Sum(Vector x) {
    x += Exchange<kDistance>(x, std::make_index_sequence<kLanes>());
    if constexpr (kDistance == 1) {
      return x[0];
    } else {
      return Sum<kDistance / 2>(x);
    }
  }

  // Swaps the two off-diagonal quarters of ever smaller squares.
  template <int kDistance = kLanes / 2>
  XJITC_INLINE void Transpose(Vector (&rows)[kLanes]) {
    XJITC_UNROLL for (int i = 0; i < kLanes; ++i) {
      if ((i & kDistance) == 0)
        SwapQuarters<kDistance>(rows[i], rows[i | kDistance], std::make_index_sequence<kLanes>());
    }
    if constexpr (kDistance > 1) Transpose<kDistance / 2>(rows);
  }

 private:
  template <int kDistance, size_t... kLane>
  XJITC_INLINE void SwapQuarters(Vector& upper, Vector& lower, std::index_sequence<kLane...>) {
    Vector old = upper;
    upper = __builtin_shufflevector(old, lower,
                                    (kLane & kDistance ? kLanes + kLane - kDistance : kLane)...);
    lower = __builtin_shufflevector(old, lower,
                                    (kLane & kDistance ? kLanes + kLane : kLane + kDistance)...);
  }

  XJITC_INLINE int Words(int64_t count) { return count > 0 ? count * (sizeof(T) / 4) : 0; }

  template <int kDistance, size_t... kLane>
  XJITC_INLINE Vector Exchange(Vector x, std::index_sequence<kLane...>) {
    return __builtin_shufflevector(x, x, (kLane ^ kDistance)...);
  }

  template <size_t... kLane>
  XJITC_INLINE Vector TurnPairs(Vector z, std::index_sequence<kLane...>) {
    return __builtin_shufflevector(z, -z, (kLane % 2 == 0 ? kLanes + kLane + 1 : kLane - 1)...);
  }
};

}  // namespace xjitc_v2::linalg
