// Moves a batch into the lanes of vectors and back, a group of members at a time.

#pragma once

#include "runtime_stub/linalg/problem.h"
#include "runtime_stub/linalg/vectors.h"

namespace xjitc_v2::linalg {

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

inline bool IsBatchLast(const xjitc_call& call) { return HasOption(call, "batch-last"); }

template <typename T, typename Set>
struct LaneGroups : Vectors<T, Set> {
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

  XJITC_INLINE int64_t MemberSize(const xjitc_buffer& array) {
    return array.dims[1] * (array.rank == 3 ? array.dims[2] : 1);
  }

  // Elements `begin` to `end` of each member of `array`, as vectors, and the reverse. `vectors` has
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
        square[lane] =
            Base::Load(group.template Member<T>(array, MemberSize(array), lane) + at, end - at);
      }
      Base::Transpose(square);
      XJITC_UNROLL for (int i = 0; i < kLanes; ++i) vectors[at - begin + i] = square[i];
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
    int64_t size = MemberSize(array);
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
};

// Calls `Loop<T, Set>::Solve(call, kernels, begin, end)` on ranges of the batch and gives true, if
// its matrices are real. A member takes as long as `passes` products of its size.
template <template <typename, typename> typename Loop>
bool ShareLanes(const xjitc_call& call, int64_t passes) {
  auto share = [&]<typename T>(T) {
    using Function = void (*)(const xjitc_call*, const Kernels<T>*, int64_t, int64_t);
    Function loop = WithInstructionSet(InstructionSetOf(call), []<typename Set>(Set) -> Function {
      return Set::template Run<Loop<T, Set>::Solve>;
    });
    auto [batch, columns, rows] = Sizes(call.inputs[0], IsBatchLast(call));
    int64_t products = passes * batch * columns * rows * (std::min(rows, columns) + 24);
    // With the batch last, the tasks' lines alternate, and a CPU fetches lines in pairs.
    int64_t unit = (IsBatchLast(call) ? 128 : 64) / sizeof(T);
    KernelsOf<T>(call).Share(
        batch, unit, Kernels<T>::Cycles(products),
        [&](const Kernels<T>& own, int64_t begin, int64_t end) { loop(&call, &own, begin, end); });
  };
  int32_t type = TypeOf(call.inputs[0]);
  if (type == XJITC_F32) share(0.0F);
  if (type == XJITC_F64) share(0.0);
  return type == XJITC_F32 || type == XJITC_F64;
}

}  // namespace xjitc_v2::linalg
