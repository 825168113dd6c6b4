// The few inner loops in which the routines spend their time, and the threads that share them.
//
// The runtime is built once for each architecture, so the loops come in several vector widths. The
// compiler names the one that suits its target, and the CPU that runs it has no say in the result.

#pragma once

#include "runtime_stub/abi.h"
#include "runtime_stub/linalg/routines.h"
#include "runtime_stub/linalg/small.h"

namespace xjitc_v2::linalg {

// Of a product's right factor. The last is an adjoint too, for a result of which most of what is
// above the diagonal is left out.
enum class Form : uint8_t { kPlain, kAdjoint, kLowerTriangle };
enum class InstructionSet : uint8_t { kBaseline, kAvx2, kAvx512 };

// Columns (x, y) = (c x + s y, c y - s x).
template <typename R>
struct ColumnRotation {
  int32_t x;
  int32_t y;
  R c;
  R s;
};

// A thread's scratch starts with this much for the factors that a product packs.
inline constexpr int64_t kPackedBytes = 152 << 10;
inline constexpr int64_t kPanelColumns = 8;  // The most that `factor_panel` takes.
// Less work does not repay a task of its own.
inline constexpr int64_t kCyclesPerTask = 12'000;

// Cuts 0 to `size` into nearly equal parts, at multiples of `unit`.
struct Cuts {
  int64_t size;
  int64_t unit;
  int64_t parts;

  int64_t units() const { return (size + unit - 1) / unit; }
  bool CanSplit() const { return parts < units(); }
  Range Part(int64_t i) const {
    return {i * units() / parts * unit, std::min(size, (i + 1) * units() / parts * unit)};
  }
};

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

  bool Forks(int64_t count, int64_t unit, int64_t cycles) const {
    return context != nullptr && count > unit && cycles >= 2 * kCyclesPerTask;
  }

  // Calls `piece(kernels, begin, end)` on ranges that cover 0 to `count`, and start at multiples of
  // `unit`. They go to several threads if `cycles` of work pay for that, but do not depend on how
  // many there are. A piece must use the kernels that it is given, which have its thread's scratch.
  template <typename Piece>
  void Share(int64_t count, int64_t unit, int64_t cycles, Piece piece) const {
    constexpr int64_t kMaxTasks = 256;
    if (!Forks(count, unit, cycles)) return piece(*this, int64_t{0}, count);
    Cuts cuts = {count, unit};
    cuts.parts = std::min({cuts.units(), cycles / kCyclesPerTask, kMaxTasks});
    auto run = [&](int64_t task, char* thread_scratch) {
      Kernels alone = *this;
      alone.context = nullptr;
      alone.scratch = thread_scratch;
      piece(alone, cuts.Part(task).begin, cuts.Part(task).end);
    };
    xjitc_v2_parallel_for(
        context,
        [](void* closure, int64_t task, char* thread_scratch) {
          (*static_cast<decltype(run)*>(closure))(task, thread_scratch);
        },
        &run, cuts.parts);
  }

  // About how long `count` multiply-adds take in these loops.
  static int64_t Cycles(int64_t count) { return count * sizeof(T) * (kIsComplex<T> ? 2 : 1) / 48; }

  // Shares the blocks of a product's result, as `piece(kernels, rows, columns)`. Each block packs
  // its own part of the factors, so they are as large and as square as enough tasks allow.
  template <typename Piece>
  void ShareBlocks(const Matrix<T>& c, int64_t depth, Piece piece) const {
    constexpr int64_t kEnoughTasks = 32, kUnitColumns = 24, kMostRows = 256, kMostColumns = 768;
    int64_t cycles = Cycles(c.rows * c.columns * (depth + 2));
    int64_t tasks = context == nullptr ? 1 : std::min(cycles / kCyclesPerTask, kEnoughTasks);
    if (tasks <= 1) return piece(*this, Range{0, c.rows}, Range{0, c.columns});
    Cuts down = {c.rows, kStripRows, (c.rows + kMostRows - 1) / kMostRows};
    Cuts across = {c.columns, kUnitColumns, (c.columns + kMostColumns - 1) / kMostColumns};
    while (down.parts * across.parts < tasks && (down.CanSplit() || across.CanSplit())) {
      bool is_tall = depth > 2 && c.rows * across.parts >= c.columns * down.parts;
      ++(down.CanSplit() && (is_tall || !across.CanSplit()) ? down : across).parts;
    }
    Share(down.parts * across.parts, 1, cycles,
          [&](const Kernels& own, int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i)
              piece(own, down.Part(i / across.parts), across.Part(i % across.parts));
          });
  }

  // `subtract_product`, shared.
  void SubtractProduct(const Matrix<T>& c, const Matrix<T>& a, const Matrix<T>& b,
                       Form b_form) const {
    ShareBlocks(c, a.columns, [&](const Kernels& own, Range rows, Range columns) {
      subtract_product(c.Rows(rows).Columns(columns), a.Rows(rows),
                       b_form == Form::kPlain ? b.Columns(columns) : b.Rows(columns), b_form,
                       own.scratch);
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
  void (*substitute_left)(const Matrix<T>& a, Triangle triangle, Diagonal diagonal,
                          const Matrix<T>& x);
  void (*factor_small_lu)(const Matrix<T>& a, int32_t* pivots);
  // The same for a tall panel, whose rows a T can count exactly.
  void (*factor_panel)(const Matrix<T>& a, int32_t* pivots);
  // `FactorSmallCholesky` likewise, for up to twice the size.
  int64_t (*factor_small_cholesky)(const Matrix<T>& a);
  InstructionSet instruction_set;
  xjitc_context* context = nullptr;  // Null inside a task, which cannot fork again.
  char* scratch = nullptr;
};

}  // namespace xjitc_v2::linalg
