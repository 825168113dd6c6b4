// Cholesky, LU and substitution in lanes.

#include "runtime_stub/linalg/lanes.h"

#include "runtime_stub/linalg/lane_groups.h"
#include "runtime_stub/linalg/small.h"

namespace xjitc_v2::linalg {
namespace {

constexpr int64_t kMinBatch = 6;

enum class LaneRoutine : uint8_t { kPotrf, kTrsmLeft, kGetrf };

template <typename T, typename Set, LaneRoutine kRoutine>
struct Eliminations : LaneGroups<T, Set> {
  using Base = LaneGroups<T, Set>;
  using Base::kLanes, Base::Gather, Base::Scatter, Base::ScatterIntegers;
  using typename Base::Group, typename Base::Vector;

  XJITC_INLINE void GatherTriangle(Group group, const xjitc_buffer& array, Triangle triangle,
                                   Matrix<Vector> a) {
    for (int64_t j = 0; j < a.columns; ++j) {
      int64_t begin = j * a.rows + (triangle == Triangle::kLower ? j : 0);
      int64_t end = j * a.rows + (triangle == Triangle::kLower ? a.rows : j + 1);
      Gather(group, array, begin, end, a.data + begin);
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

  XJITC_INLINE void Solve(const xjitc_call* call, const Kernels<T>* kernels, int64_t begin,
                          int64_t end) {
    Vector* storage = kernels->template Scratch<Vector[kMaxSizeInLanes * kMaxSizeInLanes]>();
    const xjitc_buffer& input = call->inputs[0];
    Group group = {begin, end - 1, IsBatchLast(*call)};
    Sizes sizes(input, group.is_batch_last);
    Matrix<Vector> a = {storage, sizes.rows, sizes.columns, sizes.rows};
    for (; group.first < end; group.first += kLanes) {
      if (group.is_batch_last && kRoutine != LaneRoutine::kGetrf) {
        GatherTriangle(group, input, TriangleOf(*call), a);
      } else {
        Gather(group, input, 0, a.rows * a.columns, storage);
      }
      if constexpr (kRoutine == LaneRoutine::kTrsmLeft) {
        Substitute(group, *call, a);
        continue;
      }
      Vector info;
      if constexpr (kRoutine == LaneRoutine::kPotrf) {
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

template <typename T, typename Set>
using Choleskys = Eliminations<T, Set, LaneRoutine::kPotrf>;
template <typename T, typename Set>
using Substitutions = Eliminations<T, Set, LaneRoutine::kTrsmLeft>;
template <typename T, typename Set>
using Lus = Eliminations<T, Set, LaneRoutine::kGetrf>;

bool SuitsLanes(const xjitc_call& call) {
  const xjitc_buffer& a = call.inputs[0];
  return IsBatchLast(call) ||
         (a.dims[0] >= kMinBatch && std::max(a.dims[1], a.dims[2]) <= kMaxSizeInLanes);
}

}  // namespace

bool PotrfInLanes(const xjitc_call& call) {
  return SuitsLanes(call) && ShareLanes<Choleskys>(call, 1);
}
bool TrsmInLanes(const xjitc_call& call) {
  return SuitsLanes(call) && ShareLanes<Substitutions>(call, 1);
}
bool GetrfInLanes(const xjitc_call& call) { return SuitsLanes(call) && ShareLanes<Lus>(call, 1); }

}  // namespace xjitc_v2::linalg
