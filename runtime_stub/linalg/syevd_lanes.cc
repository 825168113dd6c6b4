// The steps of `syevd.cc` for a small matrix, in lanes. All lanes work on the same eigenvalue, and
// those that have found it wait. A matrix whose small end is its last is turned round meanwhile.

#include "runtime_stub/linalg/lane_reflectors.h"
#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/rotation.h"

namespace xjitc_v2::linalg {
namespace {

template <typename T, typename Set>
struct Eigensystems : LaneReflectors<T, Set> {
  using L = LaneReflectors<T, Set>;
  using L::Abs, L::All, L::Any, L::SetWhere, L::SwapWhere;
  using typename L::Mask, typename L::Rotation, typename L::Vector, typename L::View;

  struct Tridiagonal {
    int size;
    Vector* diagonal;
    Vector* links;  // Element i joins i and i + 1.
    View basis;     // It has no rows if no vectors are wanted.
    Mask is_turned;
  };

  XJITC_INLINE void Turn(const Tridiagonal& t) {
    for (int i = 0, j = t.size - 1; i < j; ++i, --j) {
      SwapWhere(t.is_turned, t.diagonal + i, t.diagonal + j);
      SwapWhere(t.is_turned, t.links + i, t.links + j - 1);
      SwapWhere(t.is_turned, t.basis.column(i), t.basis.column(j), t.basis.rows);
    }
  }

  // The end of the run from `first` on that no negligible link splits.
  XJITC_INLINE Vector EndOfBlock(const Tridiagonal& t, int first) {
    Vector end = All(t.size - 1);
    for (int i = t.size - 2; i >= first; --i) {
      Vector tolerance = kRoundoff<T> * kRoundoff<T> * Abs(t.diagonal[i] * t.diagonal[i + 1]);
      Mask splits = t.links[i] * t.links[i] <= tolerance + kSmallestNormal<T>;
      SetWhere(splits, t.links[i], All(0));
      end = splits ? All(i) : end;
    }
    return end;
  }

  XJITC_INLINE void DiagonalizePair(const Tridiagonal& t, int i, Mask is_pair) {
    Vector a = t.is_turned ? t.diagonal[i + 1] : t.diagonal[i];
    Vector b = t.links[i];
    Vector c = t.is_turned ? t.diagonal[i] : t.diagonal[i + 1];
    Vector tangent = -2 * b / (a - c + L::Zeroing(a - c, 2 * b).length);
    Vector scale = (a == c ? tangent : All(1)) / SquareRoot(tangent * tangent + 1);
    Mask keeps_order = (a + c < 0) == (a < c);
    Mask swaps = keeps_order == t.is_turned;
    SetWhere(is_pair, t.diagonal[i], swaps ? c + tangent * b : a - tangent * b);
    SetWhere(is_pair, t.diagonal[i + 1], swaps ? a - tangent * b : c + tangent * b);
    SetWhere(is_pair, t.links[i], All(0));
    Vector cosine = keeps_order ? -scale : tangent * scale;
    Vector sine = keeps_order ? tangent * scale : scale;
    sine = t.is_turned ? -sine : sine;
    Rotation rotation = {is_pair ? cosine : All(1), is_pair ? sine : All(0), All(0)};
    L::RotateColumns(rotation, t.basis, i, i + 1);
  }

  // Chases a bulge from `start` down to `target`. A lane whose start is that does nothing.
  XJITC_INLINE void Sweep(const Tridiagonal& t, Vector start, int target) {
    Vector shift = L::WilkinsonShift(t.diagonal[target], t.links[target], t.diagonal[target + 1]);
    Rotation rotation = {};
    Vector lead = {}, moved = {};
    for (int i = t.size - 1; i > target; --i) {
      Mask goes_on = start > All(i), is_live = start >= All(i);
      Vector link = goes_on ? rotation.c * t.links[i - 1] : t.links[i - 1];
      Vector bulge = goes_on ? rotation.s * t.links[i - 1] : is_live ? link : All(0);
      rotation = L::Zeroing(goes_on ? lead : t.diagonal[i] - shift, bulge);
      SetWhere(goes_on, t.links[i], rotation.length);
      Vector here = t.diagonal[i] - moved;
      Vector mixed = (t.diagonal[i - 1] - here) * rotation.s + 2 * rotation.c * link;
      moved = rotation.s * mixed;
      t.diagonal[i] = here + moved;
      lead = rotation.c * mixed - link;
      L::RotateColumns(rotation, t.basis, i, i - 1);
    }
    t.diagonal[target] -= moved;
    SetWhere(start > All(target), t.links[target], lead);
  }

  XJITC_INLINE void Diagonalize(const Tridiagonal& t, Mask& has_failed) {
    Turn(t);
    for (int target = 0; target < t.size - 1; ++target) {
      for (int sweeps = 0;; ++sweeps) {
        Vector start = EndOfBlock(t, target);
        if (sweeps == kMaxSweepsPerValue) has_failed |= start > All(target);
        Mask is_pair = (start == All(target + 1)) & ~has_failed;
        Mask is_longer = (start > All(target + 1)) & ~has_failed;
        if (Any(is_pair)) DiagonalizePair(t, target, is_pair);
        if (!Any(is_longer)) break;
        Sweep(t, is_longer ? start : All(target), target);
      }
    }
    Turn(t);
  }

  XJITC_INLINE void Solve(const xjitc_call* call, const Kernels<T>* kernels, int64_t begin,
                          int64_t end) {
    auto& [matrix, vectors] = kernels->template Scratch<typename L::Room[2]>();
    Vector values[kMaxReflectors] = {}, links[kMaxReflectors] = {}, tau[kMaxReflectors];
    bool wants_vectors = HasOption(*call, "vectors");
    for (typename L::Group group = {begin, end - 1}; group.first < end; group.first += L::kLanes) {
      View a = L::Read(group, call->inputs[0], matrix);
      int n = static_cast<int>(a.rows);
      for (int j = 0; j < n; ++j) {
        for (int i = 0; i < j; ++i) a(i, j) = a(j, i);
      }
      Mask has_failed = {};
      Vector scale = L::Normalize(a, has_failed);
      for (int j = 0; j < n - 1; ++j) {
        Vector* v = &a(j + 1, j);
        tau[j] = L::MakeReflector(v, n - j - 1);
        links[j] = v[0];
        L::ReflectColumns(v, tau[j], a.From(j + 1, j + 1));
        L::ReflectRows(v, tau[j], a.From(j + 1, j + 1));
      }
      for (int j = 0; j < n; ++j) values[j] = a(j, j);
      View basis = L::Identity(vectors, n, n).Rows(0, wants_vectors ? n : 0);
      Mask is_turned = Abs(values[n - 1]) < Abs(values[0]);
      Diagonalize(Tridiagonal{n, values, links, basis, is_turned}, has_failed);
      L::Sort(values, n, /*ascends=*/true, basis, basis.Rows(0, 0));
      for (int j = 0; j < n; ++j) values[j] *= scale;
      if (wants_vectors) L::MultiplyByShiftedQ(a, tau, basis);
      L::Write(group, call->outputs[0], vectors);
      L::Write(group, call->outputs[1], values);
      L::WriteInfo(group, call->outputs[2], has_failed);
    }
  }
};

}  // namespace

bool SyevdInLanes(const xjitc_call& call) {
  return SuitsLaneReflectors(call.inputs[0]) && ShareLanes<Eigensystems>(call, 8);
}

}  // namespace xjitc_v2::linalg
