#include "runtime_stub/linalg/lanes.h"

#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/small.h"
#include "runtime_stub/linalg/vectors.h"

namespace xjitc_v2::linalg {
namespace {

constexpr int64_t kMinBatch = 6;

// The sizes of an array of matrices.
struct Sizes {
  Sizes(const xjitc_buffer& array, bool is_batch_last)
      : batch(array.dims[is_batch_last ? 2 : 0]),
        columns(array.dims[is_batch_last ? 0 : 1]),
        rows(array.dims[is_batch_last ? 1 : 2]) {}

  int64_t batch;
  int64_t columns;
  int64_t rows;
};

bool IsBatchLast(const xjitc_call& call) { return HasOption(call, "batch-last"); }

template <typename T, typename Set>
struct Lanes : Vectors<T, Set> {
  using Base = Vectors<T, Set>;
  using Base::kLanes;
  using typename Base::Vector;

  // Where the batch ends before the lanes do, they repeat its last member or hold zeros.
  struct Group {
    int64_t first;
    int64_t last;
    bool is_batch_last;

    // The member in `lane` of an array that has `size` elements for each.
    template <typename U>
    U* Member(const xjitc_buffer& array, int64_t size, int64_t lane) const {
      return static_cast<U*>(array.data) + std::min(first + lane, last) * size;
    }
  };

  // Elements `begin` to `end` of each matrix of `array`, as vectors, and the reverse. `vectors` has
  // room for a whole number of squares.
  XJITC_INLINE void Gather(Group group, const xjitc_buffer& array, int64_t begin, int64_t end,
                           Vector* vectors) {
    if (group.is_batch_last) {
      const T* from = static_cast<const T*>(array.data) + group.first;
      int64_t stride = array.dims[2];
      for (int64_t at = begin; at < end; ++at)
        vectors[at - begin] = Base::Load(from + at * stride, group.last + 1 - group.first);
      return;
    }
    for (int64_t at = begin; at < end; at += kLanes) {
      Vector square[kLanes];
      XJITC_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
        square[lane] = Base::Load(
            group.template Member<T>(array, array.dims[1] * array.dims[2], lane) + at, end - at);
      }
      Base::Transpose(square);
      XJITC_UNROLL for (int i = 0; i < kLanes; ++i) vectors[at - begin + i] = square[i];
    }
  }

  XJITC_INLINE void GatherTriangle(Group group, const xjitc_buffer& array, Triangle triangle,
                                   Matrix<Vector> a) {
    for (int64_t j = 0; j < a.columns; ++j) {
      int64_t begin = j * a.rows + (triangle == Triangle::kLower ? j : 0);
      int64_t end = j * a.rows + (triangle == Triangle::kLower ? a.rows : j + 1);
      Gather(group, array, begin, end, a.data + begin);
    }
  }

  XJITC_INLINE void Scatter(Group group, const xjitc_buffer array, int64_t begin, int64_t end,
                            const Vector* vectors) {
    if (group.is_batch_last) {
      T* to = static_cast<T*>(array.data) + group.first;
      int64_t stride = array.dims[2];
      for (int64_t at = begin; at < end; ++at)
        Base::Store(to + at * stride, vectors[at - begin], group.last + 1 - group.first);
      return;
    }
    int64_t size = array.dims[1] * array.dims[2];
    for (int64_t at = begin; at < end; at += kLanes) {
      Vector square[kLanes];
      XJITC_UNROLL for (int i = 0; i < kLanes; ++i) square[i] = vectors[at - begin + i];
      Base::Transpose(square);
      XJITC_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
        Base::Store(group.template Member<T>(array, size, lane) + at, square[lane], end - at);
      }
    }
  }

  XJITC_INLINE void ScatterIntegers(Group group, const xjitc_buffer& array, const Vector* vectors,
                                    int64_t count) {
    int64_t stride = group.is_batch_last ? array.dims[array.rank - 1] : 1;
    for (int lane = 0; lane < kLanes && group.first + lane <= group.last; ++lane) {
      int32_t* integers =
          group.template Member<int32_t>(array, group.is_batch_last ? 1 : count, lane);
      for (int64_t i = 0; i < count; ++i)
        integers[i * stride] = static_cast<int32_t>(vectors[i][lane]);
    }
  }

  XJITC_INLINE void Substitute(Group group, const xjitc_call& call, Matrix<Vector> a) {
    Vector reciprocals[kMaxSizeInLanes];
    Vector x[kMaxSizeInLanes];
    InvertDiagonal(a, DiagonalOf(call), reciprocals);
    Triangle triangle = TriangleOf(call);
    for (int64_t j = 0; j < Sizes(call.inputs[1], group.is_batch_last).columns; ++j) {
      Gather(group, call.inputs[1], j * a.rows, (j + 1) * a.rows, x);
      SubstituteSmall(a, triangle, reciprocals, x);
      Scatter(group, call.outputs[0], j * a.rows, (j + 1) * a.rows, x);
    }
  }

  XJITC_INLINE void Solve(LaneRoutine routine, const xjitc_call* call, const Kernels<T>* kernels,
                          int64_t begin, int64_t end) {
    Vector* storage = kernels->template Scratch<Vector[kMaxSizeInLanes * kMaxSizeInLanes]>();
    const xjitc_buffer& input = call->inputs[0];
    Group group = {begin, end - 1, IsBatchLast(*call)};
    Sizes sizes(input, group.is_batch_last);
    Matrix<Vector> a = {storage, sizes.rows, sizes.columns, sizes.rows};
    for (; group.first < end; group.first += kLanes) {
      if (group.is_batch_last && routine != LaneRoutine::kGetrf) {
        GatherTriangle(group, input, TriangleOf(*call), a);
      } else {
        Gather(group, input, 0, a.rows * a.columns, storage);
      }
      if (routine == LaneRoutine::kTrsmLeft) {
        Substitute(group, *call, a);
        continue;
      }
      Vector info;
      if (routine == LaneRoutine::kPotrf) {
        info = FactorSmallCholesky(a);
        ClearAboveDiagonal(a);
      } else {
        Vector pivots[kMaxSizeInLanes];
        info = FactorSmallLu(a, pivots);
        ScatterIntegers(group, call->outputs[1], pivots, std::min(a.rows, a.columns));
      }
      Scatter(group, call->outputs[0], 0, a.rows * a.columns, storage);
      ScatterIntegers(group, call->outputs[call->output_count - 1], &info, 1);
    }
  }
};

template <typename T>
void SolveBatchInLanes(LaneRoutine routine, const xjitc_call& call) {
  using Loop = void (*)(LaneRoutine, const xjitc_call*, const Kernels<T>*, int64_t, int64_t);
  Loop loop = WithInstructionSet(InstructionSetOf(call), []<typename Set>(Set) -> Loop {
    return Set::template Run<Lanes<T, Set>::Solve>;
  });
  auto [batch, columns, rows] = Sizes(call.inputs[0], IsBatchLast(call));
  int64_t cycles = Kernels<T>::Cycles(batch * columns * rows * (rows + 24));
  // With the batch last, the tasks' lines alternate, and a CPU fetches lines in pairs.
  int64_t unit = (IsBatchLast(call) ? 128 : 64) / sizeof(T);
  KernelsOf<T>(call).Share(batch, unit, cycles,
                           [&](const Kernels<T>& own, int64_t begin, int64_t end) {
                             loop(routine, &call, &own, begin, end);
                           });
}

}  // namespace

bool SolveInLanes(LaneRoutine routine, const xjitc_call& call) {
  const xjitc_buffer& a = call.inputs[0];
  if (!IsBatchLast(call) &&
      (a.dims[0] < kMinBatch || std::max(a.dims[1], a.dims[2]) > kMaxSizeInLanes))
    return false;
  if (TypeOf(a) == XJITC_F32) SolveBatchInLanes<float>(routine, call);
  if (TypeOf(a) == XJITC_F64) SolveBatchInLanes<double>(routine, call);
  return TypeOf(a) == XJITC_F32 || TypeOf(a) == XJITC_F64;
}

}  // namespace xjitc_v2::linalg
