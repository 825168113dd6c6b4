// Each kernel is written once over a vector of any width, and inlined into a function that is
// compiled for an instruction set with that width.

#include "runtime_stub/linalg/kernels.h"

namespace xjitc_v1::linalg {
namespace {

template <typename T, int kVectorBytes>
struct Loops {
  using R = Real<T>;
  typedef R Vector __attribute__((vector_size(kVectorBytes), aligned(alignof(R)), may_alias));

  static constexpr int kLanes = kVectorBytes / sizeof(R);
  // A tile of the product stays in 12 registers, and the rows of `a` that feed it in 16 KB.
  static constexpr int kTileRows = 2 * kLanes;
  static constexpr int kTileColumns = 6;
  static constexpr int kTileDepth = 128;

  static Vector& At(const T* x) { return *reinterpret_cast<Vector*>(const_cast<T*>(x)); }

  [[gnu::always_inline]] static void AddScaled(T* y, T factor, const T* x, int64_t count) {
    int64_t i = 0;
    if constexpr (!kIsComplex<T>) {
      for (; i + kLanes <= count; i += kLanes) At(y + i) += factor * At(x + i);
    }
    for (; i < count; ++i) y[i] += factor * x[i];
  }

  [[gnu::always_inline]] static T Dot(const T* x, const T* y, int64_t count) {
    T sum = 0;
    int64_t i = 0;
    if constexpr (!kIsComplex<T>) {
      Vector even = {};
      Vector odd = {};
      for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
        even += At(x + i) * At(y + i);
        odd += At(x + i + kLanes) * At(y + i + kLanes);
      }
      even += odd;
      for (int lane = 0; i > 0 && lane < kLanes; ++lane) sum += even[lane];
    }
    for (; i < count; ++i) sum += Conj(x[i]) * y[i];
    return sum;
  }

  [[gnu::always_inline]] static void Rotate(T* x, T* y, R c, R s, int64_t count) {
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      Vector old_x = At(x + i);
      At(x + i) = c * old_x + s * At(y + i);
      At(y + i) = c * At(y + i) - s * old_x;
    }
    for (; i < count; ++i) {
      T old_x = x[i];
      x[i] = c * old_x + s * y[i];
      y[i] = c * y[i] - s * old_x;
    }
  }

  // A right factor, whose element (p, j) is `data[p * down + j * across]`.
  struct Factor {
    const T* data;
    int64_t down;
    int64_t across;
  };

  [[gnu::always_inline]] static void SubtractTile(Matrix<T> c, Matrix<T> packed, Factor b) {
    Vector sums[kTileColumns][2] = {};
    int64_t offsets[kTileColumns];  // A narrow tile repeats its last column.
    for (int j = 0; j < kTileColumns; ++j) offsets[j] = std::min<int64_t>(j, c.columns - 1) * b.across;
    for (int64_t p = 0; p < packed.columns; ++p, b.data += b.down) {
#pragma GCC unroll 6
      for (int j = 0; j < kTileColumns; ++j) {
        sums[j][0] += At(packed.column(p)) * b.data[offsets[j]];
        sums[j][1] += At(packed.column(p) + kLanes) * b.data[offsets[j]];
      }
    }
    T tile[kTileColumns][kTileRows];
#pragma GCC unroll 6
    for (int j = 0; j < kTileColumns; ++j) {
      At(tile[j]) = sums[j][0];
      At(tile[j] + kLanes) = sums[j][1];
    }
    for (int64_t j = 0; j < c.columns; ++j) AddScaled(c.column(j), -1, tile[j], c.rows);
  }

  // `a` has at most `kTileRows` rows and `kTileDepth` columns.
  [[gnu::always_inline]] static void SubtractStrip(Matrix<T> c, Matrix<T> a, Factor b) {
    alignas(kVectorBytes) T storage[kTileRows * kTileDepth];
    Matrix<T> packed = {storage, kTileRows, a.columns, kTileRows};
    for (int64_t p = 0; p < a.columns; ++p) {
      At(packed.column(p)) = At(packed.column(p) + kLanes) = Vector{};
      AddScaled(packed.column(p), 1, a.column(p), a.rows);
    }
    for (int64_t j = 0; j < c.columns; j += kTileColumns, b.data += kTileColumns * b.across) {
      SubtractTile(c.Block(0, j, c.rows, std::min<int64_t>(kTileColumns, c.columns - j)), packed, b);
    }
  }

  [[gnu::always_inline]] static void SubtractByTiles(Matrix<T> c, Matrix<T> a, Factor b) {
    for (int64_t p = 0; p < a.columns; p += kTileDepth, b.data += kTileDepth * b.down) {
      int64_t depth = std::min<int64_t>(kTileDepth, a.columns - p);
      for (int64_t i = 0; i < c.rows; i += kTileRows) {
        int64_t rows = std::min<int64_t>(kTileRows, c.rows - i);
        SubtractStrip(c.Block(i, 0, rows, c.columns), a.Block(i, p, rows, depth), b);
      }
    }
  }

  [[gnu::always_inline]] static void SubtractProduct(Matrix<T> c, Matrix<T> a, Matrix<T> b,
                                                     Form b_form) {
    bool adjoint = b_form == Form::kAdjoint;
    if constexpr (!kIsComplex<T>) {
      if (c.columns > 2 && a.columns > 2) {
        return SubtractByTiles(c, a, {b.data, adjoint ? b.stride : 1, adjoint ? 1 : b.stride});
      }
    }
    for (int64_t j = 0; j < c.columns; ++j) {
      for (int64_t p = 0; p < a.columns; ++p) {
        AddScaled(c.column(j), -(adjoint ? Conj(b(j, p)) : b(p, j)), a.column(p), c.rows);
      }
    }
  }
};

struct Baseline {
  static constexpr int kVectorBytes = 16;
  template <auto kLoop, typename Result, typename... Args>
  static Result Run(Args... args) {
    return kLoop(args...);
  }
};

#ifdef __x86_64__
struct Avx2 {
  static constexpr int kVectorBytes = 32;
  template <auto kLoop, typename Result, typename... Args>
  [[gnu::target("avx2,fma")]] static Result Run(Args... args) {
    return kLoop(args...);
  }
};

struct Avx512 {
  static constexpr int kVectorBytes = 64;
  template <auto kLoop, typename Result, typename... Args>
  [[gnu::target("avx512f,fma")]] static Result Run(Args... args) {
    return kLoop(args...);
  }
};
#endif

template <typename T, typename Set>
Kernels<T> CompiledFor() {
  using Same = Loops<T, Set::kVectorBytes>;
  using Parts = Loops<Real<T>, Set::kVectorBytes>;
  return {Set::template Run<Same::AddScaled>, Set::template Run<Same::Dot>,
          Set::template Run<Parts::Rotate>, Set::template Run<Same::SubtractProduct>};
}

}  // namespace

template <typename T>
Kernels<T> Kernels<T>::For([[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512) return CompiledFor<T, Avx512>();
  if (set == InstructionSet::kAvx2) return CompiledFor<T, Avx2>();
#endif
  return CompiledFor<T, Baseline>();
}

template struct Kernels<float>;
template struct Kernels<double>;
template struct Kernels<Complex<float>>;
template struct Kernels<Complex<double>>;

}  // namespace xjitc_v1::linalg
