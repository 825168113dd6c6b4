// The steps of `gtsv.cc` for real numbers. Each lane takes one column of one system, and factors
// that system for itself.

#include "runtime_stub/linalg/gtsv.h"
#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/vectors.h"

namespace xjitc_v2::linalg {
namespace {

// The operands, and likewise the outputs.
enum Array : uint8_t { kRight, kBelow, kDiagonal, kAbove, kArrayCount };

template <typename T, typename Set>
struct Systems : Vectors<T, Set> {
  using Base = Vectors<T, Set>;
  using Base::kLanes;
  using typename Base::Vector;
  using Square = Vector[kLanes];

  // Where the lines of each lane start.
  struct Lines {
    const T* inputs[kArrayCount][kLanes];
    T* outputs[kArrayCount][kLanes];
    int32_t* infos[kLanes];
    Vector least_pivot;
    int64_t rows;
  };

  XJITC_INLINE void Read(const T* const* lines, int64_t first, int64_t count, Square& square) {
    XJITC_UNROLL for (int lane = 0; lane < kLanes; ++lane) square[lane] =
        Base::Load(lines[lane] + first, count);
    Base::Transpose(square);
  }

  XJITC_INLINE void Write(T* const* lines, int64_t first, int64_t count, Square& square) {
    Base::Transpose(square);
    XJITC_UNROLL for (int lane = 0; lane < kLanes; ++lane)
        Base::Store(lines[lane] + first, square[lane], count);
  }

  // Row i meets row i + 1, which past the end is zero.
  XJITC_INLINE void Eliminate(const Lines& lines) {
    Vector right, diagonal, above, info = {}, zero = {};
    for (int lane = 0; lane < kLanes; ++lane) {
      right[lane] = lines.inputs[kRight][lane][0];
      diagonal[lane] = lines.inputs[kDiagonal][lane][0];
      above[lane] = lines.rows > 1 ? lines.inputs[kAbove][lane][0] : 0;
    }
    for (int64_t first = 0; first < lines.rows; first += kLanes) {
      int64_t count = lines.rows - first;
      Square rows[kArrayCount];
      for (int array = 0; array < kArrayCount; ++array)
        Read(lines.inputs[array], first + 1, count - (array == kAbove ? 2 : 1), rows[array]);
      for (int i = 0; i < std::min<int64_t>(count, kLanes); ++i) {
        auto swaps = Magnitude(rows[kBelow][i]) > Magnitude(diagonal);
        Vector pivot = swaps ? rows[kBelow][i] : diagonal;
        Vector least = pivot < 0 ? -lines.least_pivot : lines.least_pivot;
        pivot = Magnitude(pivot) < lines.least_pivot ? least : pivot;
        info = info != 0 ? info : pivot == 0 ? zero + static_cast<T>(first + i + 1) : info;
        Vector factor = (swaps ? diagonal : rows[kBelow][i]) / pivot;
        diagonal = Reduce(swaps, factor, above, rows[kDiagonal][i]);
        above = Reduce(swaps, factor, zero, rows[kAbove][i]);
        right = Reduce(swaps, factor, right, rows[kRight][i]);
        rows[kBelow][i] = std::exchange(rows[kAbove][i], rows[kDiagonal][i]);
        rows[kDiagonal][i] = pivot;
      }
      for (int array = 0; array < kArrayCount; ++array) {
        int shift = array == kBelow;
        Write(lines.outputs[array], first + shift, count - shift, rows[array]);
      }
    }
    for (int lane = 0; lane < kLanes; ++lane) *lines.infos[lane] = static_cast<int32_t>(info[lane]);
  }

  // Leaves the pivot row's element in `lower`, and gives what remains of the other row's.
  XJITC_INLINE Vector Reduce(auto swaps, Vector factor, Vector upper, Vector& lower) {
    Vector other = swaps ? upper : lower;
    lower = swaps ? lower : upper;
    return other - factor * lower;
  }

  XJITC_INLINE void SubstituteBack(const Lines& lines) {
    Vector next = {}, after_next = {};
    for (int64_t first = (lines.rows - 1) / kLanes * kLanes; first >= 0; first -= kLanes) {
      int64_t count = lines.rows - first;
      Square rows[kArrayCount];
      for (int array = 0; array < kArrayCount; ++array) {
        int shift = array == kBelow;
        Read(lines.outputs[array], first + shift, count - shift, rows[array]);
      }
      for (int64_t i = std::min<int64_t>(count, kLanes) - 1; i >= 0; --i) {
        Vector rest = rows[kRight][i] - rows[kBelow][i] * after_next - rows[kAbove][i] * next;
        after_next = next;
        next = rows[kRight][i] = rest / rows[kDiagonal][i];
      }
      Write(lines.outputs[kRight], first, count, rows[kRight]);
    }
  }

  // Where the columns end before the lanes do, they repeat the last.
  XJITC_INLINE void Solve(const xjitc_call* call, int64_t begin, int64_t end) {
    int64_t columns = call->inputs[0].dims[1], n = call->inputs[0].dims[2];
    bool perturbs = HasOption(*call, "perturb");
    for (int64_t first = begin * columns; first < end * columns; first += kLanes) {
      Lines lines;
      lines.rows = n;
      for (int lane = 0; lane < kLanes; ++lane) {
        int64_t column = std::min(first + lane, end * columns - 1), member = column / columns;
        for (int array = 0; array < kArrayCount; ++array) {
          int64_t offset = (array == kRight ? column : member) * n;
          lines.inputs[array][lane] = static_cast<const T*>(call->inputs[array].data) + offset;
          lines.outputs[array][lane] = static_cast<T*>(call->outputs[array].data) + offset;
        }
        lines.infos[lane] = static_cast<int32_t*>(call->outputs[kArrayCount].data) + member;
        lines.least_pivot[lane] =
            perturbs ? LeastPivot(lines.inputs[kBelow][lane], lines.inputs[kDiagonal][lane],
                                  lines.inputs[kAbove][lane], n)
                     : 0;
      }
      Eliminate(lines);
      SubstituteBack(lines);
      // LAPACK leaves these as they were.
      for (int lane = 0; lane < kLanes; ++lane) {
        lines.outputs[kBelow][lane][0] = lines.inputs[kBelow][lane][0];
        for (Array array : {kBelow, kAbove})
          lines.outputs[array][lane][n - 1] = lines.inputs[array][lane][n - 1];
      }
    }
  }
};

}  // namespace

template <typename T>
void GtsvInLanes(const xjitc_call& call, int64_t begin, int64_t end) {
  WithInstructionSet(InstructionSetOf(call), [&]<typename Set>(Set) {
    Set::template Run<Systems<T, Set>::Solve, void>(&call, begin, end);
  });
}

template void GtsvInLanes<float>(const xjitc_call&, int64_t, int64_t);
template void GtsvInLanes<double>(const xjitc_call&, int64_t, int64_t);

}  // namespace xjitc_v2::linalg
