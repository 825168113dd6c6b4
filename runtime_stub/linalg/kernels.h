// The few inner loops in which the routines spend their time, and the threads that share them.
//
// The runtime is built once for each architecture, so the loops come in several vector widths. The
// compiler names the one that suits its target, and the CPU that runs it has no say in the result.

#pragma once

#include "runtime_stub/abi.h"
#include "runtime_stub/linalg/routines.h"
#include "runtime_stub/linalg/small.h"

namespace xjitc_v2::linalg {

enum class Form : uint8_t { kPlain, kAdjoint };
enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

// Columns (x, y) = (c x + s y, c y - s x).
template <typename R>
struct ColumnRotation {
  int32_t x;
  int32_t y;
  R c;
  R s;
};

// A thread's scratch starts with this much for the factor that a product packs.
inline constexpr int64_t kPackedBytes = 24 << 10;
// Less work does not repay a task of its own.
inline constexpr int64_t kCyclesPerTask = 12'000;

template <typename T>
struct Kernels {
  static Kernels For(InstructionSet set);

  Kernels<Real<T>> real() const {
    auto kernels = Kernels<Real<T>>::For(instruction_set);
    kernels.context = context;
    kernels.scratch = scratch;
    return kernels;
  }

  // The rest of this thread's scratch. It outlasts products, and holds one `Blocks` at a time.
  template <typename Blocks>
  Blocks& Scratch() const {
    static_assert(kPackedBytes + sizeof(Blocks) <= kRoutineScratchBytes);
    return *reinterpret_cast<Blocks*>(scratch + kPackedBytes);
  }

  // Calls `piece(kernels, begin, end)` on ranges that cover 0 to `count`, and start at multiples of
  // `unit`. They go to several threads if `cycles` of work pay for that, but do not depend on how
  // many there are. A piece must use the kernels that it is given, which have its thread's scratch.
  template <typename Piece>
  void Share(int64_t count, int64_t unit, int64_t cycles, Piece piece) const {
    constexpr int64_t kMaxTasks = 256;
    if (cycles < 2 * kCyclesPerTask || count <= unit || context == nullptr) {
      return piece(*this, int64_t{0}, count);
    }
    int64_t units = (count + unit - 1) / unit;
    int64_t tasks = std::min({units, cycles / kCyclesPerTask, kMaxTasks});
    auto run = [&](int64_t task, char* thread_scratch) {
      Kernels alone = *this;
      alone.context = nullptr;
      alone.scratch = thread_scratch;
      piece(alone, task * units / tasks * unit, std::min(count, (task + 1) * units / tasks * unit));
    };
    xjitc_v2_parallel_for(
        context,
        [](void* closure, int64_t task, char* thread_scratch) {
          (*static_cast<decltype(run)*>(closure))(task, thread_scratch);
        },
        &run, tasks);
  }

  // About how long `count` multiply-adds take in these loops.
  static int64_t Cycles(int64_t count) { return count * sizeof(T) * (kIsComplex<T> ? 2 : 1) / 48; }

  // `subtract_product`, shared along the longer side of `c`.
  void SubtractProduct(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b,
                       Form b_form) const {
    int64_t cycles = Cycles(c.rows * c.columns * (a.columns + 2));
    bool by_rows = a.columns > 2 ? 2 * c.rows >= c.columns : c.columns <= 2;
    Share(by_rows ? c.rows : c.columns, by_rows ? kStripRows : 24, cycles,
          [&](const Kernels& own, int64_t begin, int64_t end) {
            if (by_rows) {
              return subtract_product(c.Rows(begin, end), a.Rows(begin, end), b, b_form,
                                      own.scratch);
            }
            subtract_product(c.Columns(begin, end), a,
                             b_form == Form::kPlain ? b.Columns(begin, end) : b.Rows(begin, end),
                             b_form, own.scratch);
          });
  }

  // The loops work on at most this much of a column at a time.
  static constexpr int64_t kStripRows = 256 / sizeof(T);

  // y += factor * x.
  void (*add_scaled)(T* y, T factor, const T* x, int64_t count);
  // x *= factor.
  void (*scale)(T* x, T factor, int64_t count);
  // The sum of conj(x[i]) * y[i].
  T (*dot)(const T* x, const T* y, int64_t count);
  // Quickest where each rotation's x is the y of the one before.
  void (*rotate)(const Matrix<T>& a, const ColumnRotation<Real<T>>* rotations, int64_t count);
  // c -= a b, or c -= a b^H. One column of c takes no scratch.
  void (*subtract_product)(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b, Form b_form,
                           char* scratch);
  // c += a^H b, for long columns.
  void (*add_dots)(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b);
  // dots += a^H x. Unless `sum` is null, also sum += a weights, in the same pass.
  void (*add_column_dots)(T* dots, const Matrix<T>& a, const T* x, T* sum, const T* weights);
  // b = b a^-H for a small triangle, given the reciprocals of its diagonal.
  void (*substitute_right)(const Matrix<T>& a, Triangle triangle, const T* reciprocals,
                           const Matrix<T>& b);
  // x = a^-1 x for a small triangle, and `FactorSmallLu`, with each column in registers. Both are
  // null unless T is real.
  void (*substitute_left)(const Matrix<T>& a, Triangle triangle, Diagonal diagonal, T* x);
  void (*factor_small_lu)(const Matrix<T>& a, int32_t* pivots);
  // `FactorSmallCholesky` likewise, for up to twice the size.
  int64_t (*factor_small_cholesky)(const Matrix<T>& a);
  InstructionSet instruction_set;
  xjitc_context* context = nullptr;  // Null inside a task, which cannot fork again.
  char* scratch = nullptr;
};

}  // namespace xjitc_v2::linalg
