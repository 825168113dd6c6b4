// c -= a b on one thread, in which the factorizations do most of their work.
//
// A block of `a` is copied into strips that stay in the second cache. Each few columns of `b` then
// meet all those strips, so that `b` and `c` are read down their columns, and once for each block
// (Goto and van de Geijn, 2008).

#pragma once

#include "runtime_stub/linalg/strips.h"

namespace xjitc_v2::linalg {

template <typename T, typename Set>
struct Products : Strips<T, Set> {
  using Base = Strips<T, Set>;
  using Base::kStripVectors, Base::kWidth, Base::TimesI;
  using typename Base::R, typename Base::Vector;
  using View = const Matrix<T>&;
  template <int kVectors>
  using Strip = Base::template Strip<kVectors>;

  static constexpr int kParts = kIsComplex<T> ? 2 : 1;
  // A tile is a strip by 6 real columns, which fills 3/4 of the registers.
  static constexpr int kTileColumns = 6 / kParts;
  static constexpr int64_t kStripRows = kStripVectors * kWidth;
  static constexpr int64_t kLine = 64 / sizeof(T);
  static constexpr int64_t kStreams = 8;  // The columns that a CPU can prefetch at once.
  static constexpr int64_t kMaxDepth = 128;
  // An adjoint's columns are gathered so many at a time, at the start of the scratch.
  static constexpr int64_t kGroupColumns = 3 * kLine;
  static constexpr int64_t kGroupBytes = sizeof(T[kMaxDepth * kGroupColumns]);

  // Lines this far apart crowd into a few sets of the cache, and no CPU prefetches them.
  XJITC_INLINE bool IsFar(int64_t stride) { return stride * sizeof(T) >= 1024; }

  // A right factor, whose element (p, j) is `data[p * down + j * across]`, or its conjugate.
  struct Factor {
    const T* data;
    int64_t down;
    int64_t across;
    R imaginary_sign;

    Factor From(int64_t p, int64_t j) const {
      return {data + p * down + j * across, down, across, imaginary_sign};
    }
  };

  // c -= a b for the first `kColumns` columns of c, if it has that many. The products with the real
  // and the imaginary parts of b are summed apart.
  template <int kVectors, int kColumns>
  XJITC_INLINE void SubtractTile(Matrix<T> c, Matrix<T> a, Factor b) {
    Vector sums[kColumns][kParts][kVectors] = {};
    int64_t offsets[kColumns];
    XJITC_UNROLL for (int j = 0; j < kColumns; ++j) offsets[j] =
        std::min<int64_t>(j, c.columns - 1) * b.across;
    for (int64_t p = 0; p < a.columns; ++p, b.data += b.down) {
      Strip<kVectors> strip = Strip<kVectors>::Read(a.column(p), a.rows);
      XJITC_UNROLL for (int j = 0; j < kColumns; ++j) {
        T factor = b.data[offsets[j]];
        XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[j][0][v] += strip.vectors[v] * Re(factor);
          if constexpr (kIsComplex<T>) sums[j][1][v] += strip.vectors[v] * Im(factor);
        }
      }
    }
    XJITC_UNROLL for (int j = 0; j < kColumns; ++j) {
      if (j >= c.columns) continue;
      Strip<kVectors> strip = Strip<kVectors>::Read(c.column(j), c.rows);
      XJITC_UNROLL for (int v = 0; v < kVectors; ++v) {
        strip.vectors[v] -= sums[j][0][v];
        if constexpr (kIsComplex<T>) strip.vectors[v] -= TimesI(sums[j][1][v]) * b.imaginary_sign;
      }
      Strip<kVectors>::Write(c.column(j), strip, c.rows);
    }
  }

  template <int kVectors>
  struct SubtractFromColumn {
    XJITC_INLINE void Run(int64_t row, int64_t rows, Matrix<T> c, Matrix<T> a, Factor b) {
      SubtractTile<kVectors, 1>(c.Block(row, 0, rows, 1), a.Block(row, 0, rows, a.columns), b);
    }
  };

  // A thin product waits for memory, so it copies nothing.
  XJITC_INLINE void SubtractByColumns(Matrix<T> c, Matrix<T> a, Factor b) {
    int64_t depth = c.rows > kStripRows ? kStreams : a.columns;
    for (int64_t j = 0; j < c.columns; ++j) {
      for (int64_t p = 0; p < a.columns; p += depth) {
        Base::template ForEachStrip<SubtractFromColumn>(
            c.rows, c.Columns(j, j + 1), a.Columns(p, std::min(p + depth, a.columns)),
            b.From(p, j));
      }
    }
  }

  // Strips, one after another, each of whole vectors.
  struct Packed {
    T* data;
    int64_t depth;

    Packed From(int64_t row) const { return {data + row * depth, depth}; }
    Matrix<T> StripAt(int64_t row, int64_t vectors) const {
      return {From(row).data, vectors * kWidth, depth, vectors * kWidth};
    }
  };

  template <int kVectors>
  struct PackStrip {
    XJITC_INLINE void Run(int64_t row, int64_t rows, Matrix<T> a, int64_t first, Packed packed) {
      Matrix<T> to = packed.StripAt(row, kVectors);
      bool fetches = first + 2 * kStreams <= a.columns && IsFar(a.stride);
      for (int64_t p = first; p < std::min(first + kStreams, a.columns); ++p) {
        for (int64_t i = 0; fetches && i < to.rows; i += kLine)
          __builtin_prefetch(&a(row + i, p + kStreams), 0, 2);
        Strip<kVectors>::Write(to.column(p), Strip<kVectors>::Read(&a(row, p), rows), to.rows);
      }
    }
  };

  template <int kVectors>
  struct SubtractFromStrip {
    XJITC_INLINE void Run(int64_t row, int64_t rows, Matrix<T> c, Packed a, Factor b) {
      SubtractTile<kVectors, kTileColumns>(c.Rows(row, row + rows), a.StripAt(row, kVectors), b);
    }
  };

  // The first `columns` of `b`, side by side in `to`.
  XJITC_INLINE Factor Gather(Factor b, int64_t depth, int64_t columns, T* to) {
    for (int64_t p = 0; p < depth; ++p) {
      for (int64_t j = 0; j < columns; j += kWidth) {
        Base::Store(to + p * kGroupColumns + j, Base::Load(b.From(p, j).data, columns - j));
        if (j % kLine == 0 && p + kStreams < depth)
          __builtin_prefetch(b.From(p + kStreams, j).data);
      }
    }
    return {to, kGroupColumns, 1, b.imaginary_sign};
  }

  // Column j of `c` is needed from row j - `whole_columns` on.
  XJITC_INLINE void SubtractBlock(Matrix<T> c, Matrix<T> a, Factor b, int64_t whole_columns,
                                  char* scratch) {
    c.columns = std::min(c.columns, whole_columns + c.rows);
    Packed packed = {reinterpret_cast<T*>(scratch + kGroupBytes), a.columns};
    for (int64_t p = 0; p < a.columns; p += kStreams)
      Base::template ForEachStrip<PackStrip>(a.rows, a, p, packed);
    for (int64_t first = 0; first < c.columns; first += kGroupColumns) {
      int64_t count = std::min(kGroupColumns, c.columns - first);
      Factor group = b.From(0, first);
      if (IsFar(b.down)) group = Gather(group, a.columns, count, reinterpret_cast<T*>(scratch));
      for (int64_t j = 0; j < count; j += kTileColumns) {
        int64_t row = std::max<int64_t>(first + j - whole_columns, 0) / kStripRows * kStripRows;
        Base::template ForEachStrip<SubtractFromStrip>(c.rows - row, c.From(row, first + j),
                                                       packed.From(row), group.From(0, j));
      }
    }
  }

  // The least multiple of `unit` that cuts `size` into as few parts as `most` does.
  XJITC_INLINE int64_t EvenPart(int64_t size, int64_t most, int64_t unit) {
    if (size <= most) return size;
    int64_t parts = (size + most - 1) / most;
    return (size + parts * unit - 1) / (parts * unit) * unit;
  }

  XJITC_INLINE void Subtract(View c, View a, View b, Form b_form, char* scratch) {
    Factor factor =
        b_form == Form::kPlain ? Factor{b.data, 1, b.stride, 1} : Factor{b.data, b.stride, 1, -1};
    if (a.columns == 0 || c.rows == 0) return;
    if (c.columns <= 2 || a.columns <= 2) return SubtractByColumns(c, a, factor);
    int64_t depth = EvenPart(a.columns, kMaxDepth, kStreams);
    int64_t strips = (kPackedBytes - kGroupBytes) / sizeof(T[kStripRows]) / depth;
    int64_t height = EvenPart(c.rows, strips * kStripRows, kStripRows);
    for (int64_t row = 0; row < c.rows; row += height) {
      int64_t end = std::min(row + height, c.rows);
      for (int64_t p = 0; p < a.columns; p += depth) {
        SubtractBlock(c.Rows(row, end), a.Rows(row, end).Columns(p, std::min(p + depth, a.columns)),
                      factor.From(p, 0), b_form == Form::kLowerTriangle ? row : c.columns, scratch);
      }
    }
  }
};

}  // namespace xjitc_v2::linalg
