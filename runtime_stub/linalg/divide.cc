// A matrix is cut in two, down to single rows. In the bases that diagonalize its halves, a
// symmetric one is diag(d) + z z^T. A bidiagonal one is diag(d) with z for its middle row, where d
// is 0, so its Gram matrix is diag(d^2) + z z^T. One secular equation thus joins the halves of
// either kind.

#include "runtime_stub/linalg/divide.h"

#include <memory>
#include <utility>

#include "runtime_stub/linalg/rotation.h"
#include "runtime_stub/linalg/secular.h"

namespace xjitc_v2::linalg {
namespace {

// Parts up to this size go to one thread each. Larger ones are shared.
constexpr int64_t kMaxSerialSize = 128;

// Rows `first` to `end` of the band.
struct Part {
  int64_t first;
  int64_t end;

  int64_t size() const { return end - first; }
  // The last row of the top half. A bidiagonal matrix has it in neither half.
  int64_t middle() const { return first + (size() - 1) / 2; }
};

// The rows in which a vector is not zero.
enum Reach : int32_t { kTop, kBoth, kBottom };

struct Column {
  double z;
  int32_t number;
  Reach reach;
};

// Each array has an element for each row of the band.
struct Workspace {
  Workspace(void* memory, int64_t rows, int64_t first) {
    size_t room = kDivideBytesPerRow * rows;
    auto* numbers = static_cast<double*>(std::align(alignof(double), 0, memory, room));
    poles = numbers + first;
    z = poles + rows;
    scales = z + rows;
    values = scales + rows;
    roots = reinterpret_cast<Root*>(numbers + 4 * rows) + first;
    columns = reinterpret_cast<Column*>(numbers + 6 * rows) + first;
  }

  double* poles;
  double* z;
  double* scales;
  double* values;
  Root* roots;
  Column* columns;
};

// Joins the two diagonalized halves of a part.
template <typename R>
class Merge : Workspace {
 public:
  Merge(const Kernels<R>& kernels, const Band<R>& band, Part part)
      : Workspace(band.workspace, band.right.rows, part.first),
        kernels_(kernels),
        is_svd_(band.left.rows > 0),
        size_(part.size()),
        middle_(part.middle() - part.first),
        d_(band.diagonal + part.first),
        link_(part.middle() + 1 < band.right.rows ? band.above[part.middle()] : 0) {
    // Any bidiagonal part but the last has one more column than rows.
    int64_t width = size_ + (is_svd_ && part.end < band.right.rows);
    if (is_svd_) left_ = band.left.Block(part.first, part.first, size_, size_);
    right_ = band.right.Block(part.first, part.first, width, width);
    spare_ = band.spare.Block(part.first, part.first, width, width);
  }

  void Run() {
    double norm = is_svd_ ? ReadMiddleRow() : ReadLink();
    if (norm == 0) return;
    Deflate(4 * kRoundoff<R> * norm, norm);
    Solve(norm);
    Combine(right_, -1);
    if (is_svd_) {
      for (int64_t i = 0; i < kept_; ++i) z[i] *= std::sqrt(poles[i]);
      Combine(left_,
              std::ranges::find(columns, columns + kept_, middle_, &Column::number) - columns);
    }
    for (int64_t i = 0; i < size_; ++i) d_[i] = static_cast<R>(values[i]);
  }

 private:
  // Each of these two sets z, and gives about the norm of the part.
  double ReadLink() {
    double weight = std::sqrt(std::abs(link_));
    return std::max(ReadRows(weight, std::copysign(weight, link_)), 2 * std::abs(link_));
  }

  double ReadMiddleRow() {
    double corner = std::exchange(d_[middle_], 0);
    double peak = ReadRows(corner, link_);
    if (right_.columns > size_) {
      auto rotation =
          Rotation<double>::Zeroing(columns[middle_].z, link_ * right_(middle_ + 1, size_));
      columns[middle_].z = rotation.length;
      Rotate(right_, middle_, size_, rotation);
    }
    columns[middle_].reach = kBoth;
    return std::max({peak, std::abs(corner), std::abs(link_)});
  }

  double ReadRows(double top_weight, double bottom_weight) {
    double peak = 0;
    for (int32_t j = 0; j < size_; ++j) {
      columns[j] = j <= middle_ ? Column{top_weight * right_(middle_, j), j, kTop}
                                : Column{bottom_weight * right_(middle_ + 1, j), j, kBottom};
      peak = std::max<double>(peak, std::abs(d_[j]));
    }
    return peak;
  }

  void Rotate(Matrix<R> vectors, int64_t x, int64_t y, Rotation<double> by) const {
    ColumnRotation<R> rotation = {static_cast<int32_t>(x), static_cast<int32_t>(y),
                                  static_cast<R>(by.c), static_cast<R>(by.s)};
    kernels_.rotate(vectors, &rotation, 1);
  }

  // A column is finished if its z is negligible, or can be rotated into that of another with all
  // but the same value. The others are kept, and come first, in ascending order.
  void Deflate(double tolerance, double norm) {
    auto is_middle = [&](const Column& column) { return is_svd_ && column.number == middle_; };
    std::ranges::sort(columns, columns + size_, {}, [&](const Column& column) {
      return std::pair(d_[column.number], is_middle(column) ? -1 : column.number);
    });
    double least_z = is_svd_ ? tolerance : tolerance / std::sqrt(norm);
    for (int64_t i = 0; i < size_; ++i) {
      Column& column = columns[i];
      if (std::abs(column.z) <= least_z) {
        if (!is_middle(column)) continue;
        column.z = least_z;
      }
      if (kept_ == 0 || d_[column.number] - d_[columns[kept_ - 1].number] > tolerance) {
        std::swap(columns[kept_++], column);
        continue;
      }
      Column& twin = columns[kept_ - 1];
      auto rotation = Rotation<double>::Zeroing(twin.z, column.z);
      twin.z = rotation.length;
      if (twin.reach != column.reach) twin.reach = kBoth;
      Rotate(right_, twin.number, column.number, rotation);
      if (is_svd_ && !is_middle(twin)) Rotate(left_, twin.number, column.number, rotation);
    }
  }

  // Leaves the kept columns in the order of their reach, with `poles` and `z` to match.
  void Solve(double norm) {
    auto pole_of = [&](const Column& column) {
      double d = d_[column.number] / norm;
      return is_svd_ ? d * d : d;
    };
    double z_scale = 1 / (is_svd_ ? norm : std::sqrt(norm));
    for (int64_t i = 0; i < kept_; ++i) {
      poles[i] = pole_of(columns[i]);
      z[i] = columns[i].z * z_scale;
    }
    SecularEquation equation = {kept_, poles, z};
    ForEachKept(10, [&](int64_t i) { roots[i] = equation.FindRoot(i, kRoundoff<R>); });
    ForEachKept(2, [&](int64_t i) { columns[i].z = equation.FitWeight(i, roots); });
    std::ranges::sort(columns, columns + kept_, {},
                      [](const Column& column) { return std::pair(column.reach, column.number); });
    for (int64_t i = 0; i < kept_; ++i) {
      poles[i] = pole_of(columns[i]);
      z[i] = columns[i].z;
      values[i] = norm * (is_svd_ ? std::sqrt(roots[i].value()) : roots[i].value());
    }
    for (int64_t i = kept_; i < size_; ++i) values[i] = d_[columns[i].number];
  }

  void ForEachKept(int64_t cycles_per_pole, auto step) const {
    kernels_.Share(kept_, 1, cycles_per_pole * kept_ * kept_,
                   [&](const Kernels<R>&, int64_t begin, int64_t end) {
                     for (int64_t i = begin; i < end; ++i) step(i);
                   });
  }

  // Multiplies the kept columns of `vectors` by the equation's eigenvectors, which are made a block
  // at a time. Left singular vectors have -1 in the row `middle`.
  void Combine(Matrix<R> vectors, int64_t middle) const {
    static constexpr int64_t kDepth = 96;
    static constexpr int64_t kWidth = 768 / sizeof(R);
    Matrix<R> old = spare_.Block(0, 0, vectors.rows, size_);
    kernels_.Share(size_, 1, Kernels<R>::Cycles(8 * size_ * size_),
                   [&](const Kernels<R>&, int64_t begin, int64_t end) {
                     for (int64_t j = begin; j < end; ++j)
                       std::copy_n(vectors.column(columns[j].number), old.rows, old.column(j));
                   });
    for (int64_t j = kept_; j < size_; ++j) std::copy_n(old.column(j), old.rows, vectors.column(j));
    auto combine = [&](const Kernels<R>& own, int64_t first, int64_t width) {
      Matrix<R> result = vectors.Columns(first, first + width);
      for (int64_t j = 0; j < width; ++j) {
        std::fill_n(result.column(j), result.rows, R(0));
        double square = SecularEquation{kept_, poles, z}.SquaredLength(roots[first + j]);
        scales[first + j] = -1 / std::sqrt(square + (middle >= 0));
      }
      for (int64_t begin = 0, end = 0; begin < kept_; begin = end) {
        Reach reach = columns[begin].reach;
        while (end < std::min(begin + kDepth, kept_) && columns[end].reach == reach) ++end;
        Matrix<R> block = {own.template Scratch<R[kDepth * kWidth]>(), end - begin, width, kDepth};
        for (int64_t j = 0; j < width; ++j) {
          Root root = roots[first + j];
          double scale = scales[first + j];
          for (int64_t i = begin; i < end; ++i)
            block(i - begin, j) = static_cast<R>(scale * z[i] / root.DistanceTo(poles[i]));
          if (begin <= middle && middle < end) block(middle - begin, j) = static_cast<R>(-scale);
        }
        int64_t top = reach == kBottom ? middle_ + 1 : 0;
        int64_t bottom = reach == kTop ? middle_ + 1 : old.rows;
        own.subtract_product(result.Rows(top, bottom), old.Rows(top, bottom).Columns(begin, end),
                             block, Form::kPlain, own.scratch);
      }
    };
    int64_t unit = kept_ >= 4 * kWidth ? kWidth : 48;
    kernels_.Share(kept_, unit, Kernels<R>::Cycles(kept_ * kept_ * (size_ / 2 + 48)),
                   [&](const Kernels<R>& own, int64_t begin, int64_t end) {
                     for (int64_t j = begin; j < end; j += kWidth)
                       combine(own, j, std::min(kWidth, end - j));
                   });
  }

  const Kernels<R>& kernels_;
  bool is_svd_;
  int64_t size_;
  int64_t middle_;
  R* d_;
  double link_;  // From the middle row to the next.
  Matrix<R> left_;
  Matrix<R> right_;
  Matrix<R> spare_;
  int64_t kept_ = 0;
};

template <typename R>
Part Half(const Band<R>& band, Part part, bool is_bottom) {
  if (is_bottom) return {part.middle() + 1, part.end};
  return {part.first, part.middle() + (band.left.rows == 0)};
}

// The parts that are `levels` cuts further down are done already.
template <typename R>
void Conquer(const Kernels<R>& kernels, const Band<R>& band, Part part, int levels) {
  if (levels == 0 || part.size() <= (band.left.rows == 0)) return;
  for (bool is_bottom : {false, true})
    Conquer(kernels, band, Half(band, part, is_bottom), levels - 1);
  Merge<R>(kernels, band, part).Run();
}

}  // namespace

template <typename R>
void DivideAndConquer(const Kernels<R>& kernels, const Band<R>& band) {
  int64_t n = band.right.rows;
  SetIdentity(band.left);
  SetIdentity(band.right);
  // Every link of a symmetric matrix is cut in the end, and its z z^T adds this back.
  for (int64_t i = 0; band.left.rows == 0 && i + 1 < n; ++i) {
    band.diagonal[i] -= std::abs(band.above[i]);
    band.diagonal[i + 1] -= std::abs(band.above[i]);
  }
  int levels = 1;
  while (n >> levels > kMaxSerialSize) ++levels;
  kernels.Share(int64_t{1} << levels, 1, 2000 * n,
                [&](const Kernels<R>& own, int64_t begin, int64_t end) {
                  for (int64_t path = begin; path < end; ++path) {
                    Part part = {0, n};
                    for (int bit = levels; bit-- > 0;) part = Half(band, part, path >> bit & 1);
                    Conquer(own, band, part, -1);
                  }
                });
  Conquer(kernels, band, {0, n}, levels);
}

template void DivideAndConquer(const Kernels<float>&, const Band<float>&);
template void DivideAndConquer(const Kernels<double>&, const Band<double>&);

}  // namespace xjitc_v2::linalg
