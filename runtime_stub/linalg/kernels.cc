// Each kernel is written once, over the vectors of any instruction set.

#include "runtime_stub/linalg/kernels.h"

#include "runtime_stub/linalg/columns.h"
#include "runtime_stub/linalg/products.h"

namespace xjitc_v2::linalg {
namespace {

template <typename T, typename Set>
struct Loops : Strips<T, Set> {
  using Base = Strips<T, Set>;
  using Base::kStripVectors;
  template <int kVectors>
  using Strip = Base::template Strip<kVectors>;
  using Base::kWidth, Base::Load, Base::Store, Base::Sum, Base::Times, Base::TimesI;
  using typename Base::R, typename Base::Vector;
  using View = const Matrix<T>&;

  static constexpr int kParts = kIsComplex<T> ? 2 : 1;

  // Factorizations shorten their columns from the top, so these loops take what does not fill a
  // vector from there too. The other vectors then stay where they were in the cache's lines.
  XJITC_INLINE int64_t Head(int64_t count) { return count % kWidth; }

  XJITC_INLINE void AddScaled(T* y, T factor, const T* x, int64_t count) {
    int64_t head = Head(count);
    Vector first = Load(y, head) + Times(Load(x, head), factor);
    for (int64_t i = head; i < count; i += kWidth)
      Store(y + i, Load(y + i) + Times(Load(x + i), factor));
    if (head > 0) Store(y, first, head);
  }

  XJITC_INLINE void Scale(T* x, T factor, int64_t count) {
    int64_t head = Head(count);
    Vector first = Times(Load(x, head), factor);
    for (int64_t i = head; i < count; i += kWidth) Store(x + i, Times(Load(x + i), factor));
    if (head > 0) Store(x, first, head);
  }

  // ---- Dots. The imaginary part of conj(x) y is the real dot of i x and y ----

  XJITC_INLINE T Total(const Vector (&parts)[kParts]) {
    if constexpr (kIsComplex<T>) {
      return {Sum(parts[0]), Sum(parts[1])};
    } else {
      return Sum(parts[0]);
    }
  }

  XJITC_INLINE void Accumulate(Vector (&parts)[kParts], Vector x, Vector y) {
    parts[0] += x * y;
    if constexpr (kIsComplex<T>) parts[1] += TimesI(x) * y;
  }

  XJITC_INLINE T Dot(const T* x, const T* y, int64_t count) {
    Vector even[kParts] = {};
    Vector odd[kParts] = {};
    int64_t i = Head(count);
    if (i > 0) Accumulate(odd, Load(x, i), Load(y, i));
    for (; i + kWidth < count; i += 2 * kWidth) {
      Accumulate(even, Load(x + i), Load(y + i));
      Accumulate(odd, Load(x + i + kWidth), Load(y + i + kWidth));
    }
    if (i < count) Accumulate(even, Load(x + i), Load(y + i));
    for (int part = 0; part < kParts; ++part) even[part] += odd[part];
    return Total(even);
  }

  static constexpr int kDotRows = 4 / kParts;
  static constexpr int kDotColumns = kStripVectors;
  using DotTile = Vector[kDotRows][kDotColumns][kParts];

  // A tile that overhangs repeats the last columns of `a` and `b`.
  XJITC_INLINE void FeedDots(DotTile& sums, View a, View b, int64_t row, int64_t count) {
    XJITC_UNROLL for (int j = 0; j < kDotColumns; ++j) {
      Vector y = Load(&b(row, std::min<int64_t>(j, b.columns - 1)), count);
      XJITC_UNROLL for (int i = 0; i < kDotRows; ++i) {
        Accumulate(sums[i][j], Load(&a(row, std::min<int64_t>(i, a.columns - 1)), count), y);
      }
    }
  }

  XJITC_INLINE void AddDots(View c, View a, View b) {
    for (int64_t column = 0; column < c.columns; column += kDotColumns) {
      for (int64_t row = 0; row < c.rows; row += kDotRows) {
        DotTile sums = {};
        int64_t p = Head(a.rows);
        if (p > 0) FeedDots(sums, a.From(0, row), b.From(0, column), 0, p);
        for (; p < a.rows; p += kWidth)
          FeedDots(sums, a.From(0, row), b.From(0, column), p, kWidth);
        XJITC_UNROLL for (int j = 0; j < kDotColumns; ++j) {
          XJITC_UNROLL for (int i = 0; i < kDotRows; ++i) {
            if (row + i < c.rows && column + j < c.columns)
              c(row + i, column + j) += Total(sums[i][j]);
          }
        }
      }
    }
  }

  static constexpr int kPassColumns = Set::kRegisters / 4 / kParts;

  // A pass that overhangs repeats the last column, with no weight.
  struct Pass {
    const T* columns[kPassColumns];
    T weights[kPassColumns];
    Vector dots[kPassColumns][kParts];
  };

  template <bool kSums>
  XJITC_INLINE void FeedPass(Pass& pass, const T* x, T* sum, int64_t row, int64_t count) {
    Vector y = Load(x + row, count);
    Vector total = kSums ? Load(sum + row, count) : Vector();
    XJITC_UNROLL for (int j = 0; j < kPassColumns; ++j) {
      Vector column = Load(pass.columns[j] + row, count);
      Accumulate(pass.dots[j], column, y);
      if (kSums) total += Times(column, pass.weights[j]);
    }
    if (kSums) Store(sum + row, total, count);
  }

  template <bool kSums>
  XJITC_INLINE void PassColumns(T* dots, Matrix<T> a, const T* x, T* sum, const T* weights) {
    for (int64_t first = 0; first < a.columns; first += kPassColumns) {
      Pass pass = {};
      XJITC_UNROLL for (int j = 0; j < kPassColumns; ++j) {
        pass.columns[j] = a.column(std::min(first + j, a.columns - 1));
        if (kSums && first + j < a.columns) pass.weights[j] = weights[first + j];
      }
      int64_t head = Head(a.rows);
      for (int64_t row = head; row < a.rows; row += kWidth)
        FeedPass<kSums>(pass, x, sum, row, kWidth);
      if (head > 0) FeedPass<kSums>(pass, x, sum, 0, head);
      XJITC_UNROLL for (int j = 0; j < kPassColumns; ++j) {
        if (first + j < a.columns) dots[first + j] += Total(pass.dots[j]);
      }
    }
  }

  XJITC_INLINE void AddColumnDots(T* dots, View a, const T* x, T* sum, const T* weights) {
    if (sum == nullptr) return PassColumns<false>(dots, a, x, sum, weights);
    PassColumns<true>(dots, a, x, sum, weights);
  }

  // ---- Rotations and substitution, a strip at a time ----

  // The column that two rotations in a row share stays in registers.
  template <int kVectors>
  struct RotateStrip : Strip<kVectors> {
    using Strip<kVectors>::Read, Strip<kVectors>::Write;

    XJITC_INLINE void Run(int64_t row, int64_t rows, Matrix<T> a, const ColumnRotation<R>* next,
                          const ColumnRotation<R>* end) {
      while (next != end) {
        int32_t held = next->x;
        Strip<kVectors> x = Read(&a(row, held), rows);
        for (; next != end && next->x == held; ++next) {
          ColumnRotation<R> rotation = *next;
          Strip<kVectors> y = Read(&a(row, rotation.y), rows), done;
          XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
            done.vectors[v] = rotation.c * x.vectors[v] + rotation.s * y.vectors[v];
            x.vectors[v] = rotation.c * y.vectors[v] - rotation.s * x.vectors[v];
          }
          Write(&a(row, held), done, rows);
          held = rotation.y;
        }
        Write(&a(row, held), x, rows);
      }
    }
  };

  XJITC_INLINE void Rotate(View a, const ColumnRotation<R>* rotations, int64_t count) {
    Base::template ForEachStrip<RotateStrip>(a.rows, a, rotations, rotations + count);
  }

  template <int kVectors>
  struct SubstituteStrip {
    XJITC_INLINE void Run(int64_t row, int64_t rows, Matrix<T> a, Triangle triangle,
                          const T* reciprocals, Matrix<T> b) {
      Strip<kVectors> known[kMaxSmall];
      int64_t step = triangle == Triangle::kLower ? 1 : -1;
      int64_t first = triangle == Triangle::kLower ? 0 : a.rows - 1;
      for (int64_t j = first; j != first + step * a.rows; j += step) {
        Strip<kVectors> x = Strip<kVectors>::Read(&b(row, j), rows);
        for (int64_t k = first; k != j; k += step) {
          XJITC_UNROLL for (int v = 0; v < kVectors; ++v) x.vectors[v] -=
              Times(known[k].vectors[v], Conj(a(j, k)));
        }
        XJITC_UNROLL for (int v = 0; v < kVectors; ++v) x.vectors[v] =
            Times(x.vectors[v], Conj(reciprocals[j]));
        known[j] = x;
      }
      for (int64_t j = 0; j < a.rows; ++j) Strip<kVectors>::Write(&b(row, j), known[j], rows);
    }
  };

  XJITC_INLINE void SubstituteRight(View a, Triangle triangle, const T* reciprocals, View b) {
    Base::template ForEachStrip<SubstituteStrip>(b.rows, a, triangle, reciprocals, b);
  }
};

}  // namespace

template <typename T>
Kernels<T> Kernels<T>::For(InstructionSet set) {
  return WithInstructionSet(set, [set]<typename Set>(Set) -> Kernels {
    using L = Loops<T, Set>;
    Kernels kernels = {Set::template Run<L::AddScaled>,
                       Set::template Run<L::Scale>,
                       Set::template Run<L::Dot>,
                       Set::template Run<L::Rotate>,
                       Set::template Run<Products<T, Set>::Subtract>,
                       Set::template Run<L::AddDots>,
                       Set::template Run<L::AddColumnDots>,
                       Set::template Run<L::SubstituteRight>};
    if constexpr (!kIsComplex<T>) {
      kernels.substitute_left = Set::template Run<Columns<T, Set>::Substitute>;
      kernels.factor_small_cholesky = Set::template Run<Columns<T, Set>::FactorCholesky>;
      kernels.factor_small_lu = Set::template Run<Columns<T, Set>::FactorLu>;
      kernels.factor_panel = Set::template Run<Columns<T, Set>::FactorPanel>;
    }
    kernels.instruction_set = set;
    return kernels;
  });
}

template struct Kernels<float>;
template struct Kernels<double>;
template struct Kernels<Complex<float>>;
template struct Kernels<Complex<double>>;

}  // namespace xjitc_v2::linalg
