// Reduces a matrix to a tridiagonal or a bidiagonal one, by reflectors from both sides.
//
// A block of steps changes the rest of the matrix by a product of two thin ones, which is applied
// once, at the block's end (Dongarra, Hammarling and Sorensen, LAPACK working note 2). Until then
// each step reads the rest once, and corrects what it finds.

#pragma once

#include <bit>

#include "runtime_stub/linalg/householder.h"

namespace xjitc_v2::linalg {

constexpr int64_t kReductionBlock = 16;
constexpr int64_t kMaxPartialSums = 8;

// Reflectors, as `householder.h` stores them.
template <typename T>
struct Reflectors {
  Matrix<T> vectors;
  T* tau;
};

// Calls `add(part, parts, sum)` for each of a few parts of a pass over `elements`, and leaves their
// total in the first column of `sums`.
template <typename T>
void SumInParts(const Kernels<T>& kernels, int64_t elements, Matrix<T> sums, auto add) {
  int64_t cycles = Kernels<T>::Cycles(6 * elements);
  auto parts = static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(
      cycles / (2 * kCyclesPerTask), cycles < kCyclesPerTask ? 1 : 2, kMaxPartialSums)));
  kernels.Share(parts, 1, parts * kCyclesPerTask,
                [&](const Kernels<T>&, int64_t begin, int64_t end) {
                  for (int64_t part = begin; part < end; ++part) {
                    std::fill_n(sums.column(part), sums.rows, T(0));
                    add(part, parts, sums.column(part));
                  }
                });
  for (int64_t part = 1; part < parts; ++part)
    kernels.add_scaled(sums.data, T(1), sums.column(part), sums.rows);
}

// y -= p q^H x.
template <typename T>
void SubtractPending(const Kernels<T>& kernels, T* y, Matrix<T> p, Matrix<T> q, const T* x) {
  T overlaps[2 * kReductionBlock] = {};
  kernels.add_column_dots(overlaps, q, x, nullptr, nullptr);
  kernels.subtract_product({y, p.rows, 1}, p, {overlaps, p.columns, 1}, Form::kPlain, nullptr);
}

// Takes a Hermitian matrix from the lower triangle of `q.vectors`, and `workspace` for 40 columns.
//
// It keeps l, where a = l + l^H. That is zero a little way above its diagonal, so that a pass can
// take a few columns at once, and start on a whole vector.
template <typename T>
class Tridiagonalizer {
 public:
  Tridiagonalizer(const Kernels<T>& kernels, Reflectors<T> q, T* workspace)
      : kernels_(kernels),
        a_(q.vectors),
        tau_(q.tau),
        n_(a_.rows),
        block_(std::min(kReductionBlock, n_)),
        pending_{workspace, n_, 2 * block_, n_},
        sums_{pending_.column(2 * block_), n_, kMaxPartialSums, n_} {}

  void Run(Real<T>* diagonal, Real<T>* above) {
    for (int64_t j = 0; j < n_; ++j) diagonal[j] = Re(a_(j, j));
    for (int64_t first = 0; first < n_; first += block_) {
      for (int64_t j = first; j < n_; ++j) {
        std::fill_n(&a_(j / kGroup * kGroup, j), j % kGroup, T(0));
        a_(j, j) = diagonal[j] / 2;
      }
      int64_t end = std::min(first + block_, n_);
      for (int64_t j = first; j < end; ++j) {
        a_(j, j) = diagonal[j];
        Update(j, j + 1, j - first, kernels_);
        diagonal[j] = Re(a_(j, j));
        if (j + 1 < n_) above[j] = Step(j, j - first);
      }
      for (int64_t j = end; j < n_; ++j) a_(j, j) = diagonal[j];
      UpdateRest(end);
      for (int64_t j = end; j < n_; ++j) diagonal[j] = Re(a_(j, j));
    }
  }

 private:
  static constexpr int64_t kGroup = 16;
  static constexpr int64_t kUpdatedColumns = 96;

  // Each step subtracts v w^H + w v^H. The v lie leftwards from the middle of `pending_` and the w
  // rightwards, so all steps together subtract its product with its mirror image.
  Matrix<T> Pending(int64_t row, int64_t steps) const {
    return pending_.Block(row, block_ - steps, n_ - row, 2 * steps);
  }
  static Matrix<T> Mirrored(Matrix<T> p) {
    return {p.column(p.columns - 1), p.rows, p.columns, -p.stride};
  }

  void Update(int64_t begin, int64_t end, int64_t steps, const Kernels<T>& own) const {
    Matrix<T> p = Pending(begin, steps);
    own.subtract_product(a_.From(begin, begin).Columns(0, end - begin), p,
                         Mirrored(p).Rows(0, end - begin), Form::kAdjoint, own.scratch);
  }

  // The columns get shorter, so each task takes some from both ends.
  void UpdateRest(int64_t first) const {
    int64_t rest = n_ - first;
    int64_t width = rest > 4 * kUpdatedColumns ? kUpdatedColumns : 48;
    int64_t count = (rest + width - 1) / width;
    kernels_.Share(count, 1, Kernels<T>::Cycles(rest * rest * block_),
                   [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                     for (int64_t i = begin; i < end; ++i) {
                       int64_t j = first + (i % 2 == 0 ? i / 2 : count - 1 - i / 2) * width;
                       Update(j, std::min(j + width, n_), block_, own);
                     }
                   });
  }

  // Gives the element beside the diagonal.
  Real<T> Step(int64_t j, int64_t steps) {
    int64_t first = j + 1;
    int64_t rest = n_ - first;
    T tau = tau_[j] = MakeReflector(kernels_, &a_(first, j), rest);
    T* v = pending_.column(block_ - 1 - steps);
    T* w = pending_.column(block_ + steps);
    int64_t top = first / kGroup * kGroup;
    std::fill(v + top, v + first, T(0));
    std::copy_n(&a_(first, j), rest, v + first);
    v[first] = 1;

    // w = p - (tau / 2) (p^H v) v, where p = tau a v.
    SumInParts(
        kernels_, rest * rest / 2, sums_.Rows(top, n_), [&](int64_t part, int64_t parts, T* sum) {
          for (int64_t row = top; row < n_; row += kGroup) {
            // Groups are dealt back and forth, and stay with their part from step to step.
            int64_t turn = row / kGroup % (2 * parts);
            if (std::min(turn, 2 * parts - 1 - turn) != part) continue;
            int64_t begin = std::max(row, first);
            kernels_.add_column_dots(sum + (begin - top),
                                     a_.From(row, 0).Columns(begin, std::min(row + kGroup, n_)),
                                     v + row, sum + (row - top), v + begin);
          }
        });
    T* p = &sums_(first, 0);
    SubtractPending(kernels_, p, Pending(first, steps), Mirrored(Pending(first, steps)), v + first);
    kernels_.scale(p, tau, rest);
    kernels_.add_scaled(p, T(-0.5) * tau * kernels_.dot(p, v + first, rest), v + first, rest);
    std::copy_n(p, rest, w + first);
    return Re(a_(first, j));
  }

  const Kernels<T>& kernels_;
  Matrix<T> a_;
  T* tau_;
  int64_t n_;
  int64_t block_;
  Matrix<T> pending_;
  Matrix<T> sums_;
};

// Takes a matrix of norm about 1, no wider than tall, from `left.vectors`. `workspace` holds 40 of
// its columns and 32 of its rows. A column's dot with the left reflector is all that its element of
// the right one needs, so one pass serves both (Howell and others, ACM TOMS 34, 2008).
template <typename T>
class Bidiagonalizer {
 public:
  Bidiagonalizer(const Kernels<T>& kernels, Reflectors<T> left, Reflectors<T> right, T* workspace)
      : kernels_(kernels),
        a_(left.vectors),
        left_tau_(left.tau),
        right_(right),
        block_(std::min(kReductionBlock, a_.columns)),
        p_{workspace, a_.rows, 2 * block_, a_.rows},
        q_{p_.column(2 * block_), a_.columns, 2 * block_, a_.columns},
        sums_{q_.column(2 * block_), a_.rows, kMaxPartialSums, a_.rows} {}

  void Run(Real<T>* diagonal, Real<T>* above) {
    for (int64_t j = 0; j < a_.columns; ++j) {
      kernels_.subtract_product(a_.From(j, j).Columns(0, 1), P(j), Q(j).Rows(0, 1), Form::kAdjoint,
                                nullptr);
      left_tau_[j] = MakeReflector(kernels_, &a_(j, j), a_.rows - j);
      diagonal[j] = Re(a_(j, j));
      if (j + 1 == a_.columns) break;
      ReflectColumns(j);
      above[j] = ReflectRows(j);
      if (pending_ < p_.columns) continue;
      kernels_.SubtractProduct(a_.From(j + 1, j + 1), P(j + 1), Q(j + 1), Form::kAdjoint);
      pending_ = 0;
    }
  }

 private:
  static constexpr int64_t kGroup = 8;

  // The matrix as it should be is a - p q^H. These give their rows from `first` on.
  Matrix<T> P(int64_t first) const { return p_.From(first, 0).Columns(0, pending_); }
  Matrix<T> Q(int64_t first) const { return q_.From(first, 0).Columns(0, pending_); }

  // Adds u y^H to what is pending. Leaves the conjugate r of the new row j where its reflector will
  // be, and -a r in `sums_`.
  void ReflectColumns(int64_t j) {
    int64_t first = j + 1;
    int64_t top = j / kReductionBlock * kReductionBlock;  // Where vectors are aligned.
    T* u = p_.column(pending_);
    T* y = q_.column(pending_);
    T* r = right_.vectors.column(j);
    std::fill(u + top, u + j, T(0));
    std::copy_n(&a_(j, j), a_.rows - j, u + j);
    u[j] = 1;
    std::fill(y + first, y + a_.columns, T(0));
    std::fill(r + first, r + a_.columns, T(0));
    SubtractPending(kernels_, y + first, Q(first), P(j), u + j);
    kernels_.subtract_product({r + first, a_.columns - first, 1}, Q(first), P(j).Rows(0, 1),
                              Form::kAdjoint, nullptr);
    Matrix<T> sums = sums_.From(top, 0);
    SumInParts(
        kernels_, sums.rows * (a_.columns - j), sums, [&](int64_t part, int64_t parts, T* sum) {
          auto boundary = [&](int64_t i) { return first + (a_.columns - first) * i / parts; };
          for (int64_t begin = boundary(part), last = boundary(part + 1); begin < last;
               begin += kGroup) {
            Matrix<T> group = a_.From(top, 0).Columns(begin, std::min(begin + kGroup, last));
            kernels_.add_column_dots(y + begin, group, u + top, nullptr, nullptr);
            for (int64_t k = begin; k < begin + group.columns; ++k) {
              y[k] *= left_tau_[j];
              r[k] += Conj(a_(j, k)) - y[k];
            }
            kernels_.subtract_product({sum, group.rows, 1}, group, {r + begin, group.columns, 1},
                                      Form::kPlain, nullptr);
          }
        });
    ++pending_;
  }

  // Adds x v^H to what is pending, where x = tau a v. Gives the element above the diagonal.
  Real<T> ReflectRows(int64_t j) {
    int64_t first = j + 1;
    int64_t rows = a_.rows - first;
    int64_t columns = a_.columns - first;
    T* r = &right_.vectors(first, j);
    T alpha = r[0];
    T& tau = right_.tau[j] = MakeReflector(kernels_, r, columns);
    Real<T> beta = Re(r[0]);
    // With so small a row, a r may have underflowed. It is far below the roundoff.
    if (beta * beta < kSmallestNormal<Real<T>>) tau = 0;
    T* v = &q_(first, pending_);
    T* x = &p_(first, pending_);
    std::copy_n(r, columns, v);
    v[0] = 1;
    std::fill_n(x, rows, T(0));
    if (tau != T(0)) {
      // v = (r - beta e) / (alpha - beta), where e is the first unit vector.
      T factor = T(1) / (T(beta) - alpha);
      kernels_.add_scaled(x, factor, &sums_(first, 0), rows);
      kernels_.add_scaled(x, factor * beta, &a_(first, first), rows);
      SubtractPending(kernels_, x, P(first), Q(first), v);
      kernels_.scale(x, tau, rows);
    }
    ++pending_;
    return beta;
  }

  const Kernels<T>& kernels_;
  Matrix<T> a_;
  T* left_tau_;
  Reflectors<T> right_;
  int64_t block_;
  Matrix<T> p_;
  Matrix<T> q_;
  Matrix<T> sums_;
  int64_t pending_ = 0;  // Columns of p and q.
};

}  // namespace xjitc_v2::linalg
