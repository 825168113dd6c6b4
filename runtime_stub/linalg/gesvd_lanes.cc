// The steps of `gesvd.cc` for a small matrix, in lanes. All lanes work on the same singular value,
// and those that have found it wait. A lane that meets a zero on its diagonal gives up.

#include "runtime_stub/linalg/lane_reflectors.h"
#include "runtime_stub/linalg/lanes.h"
#include "runtime_stub/linalg/rotation.h"

namespace xjitc_v2::linalg {
namespace {

// The outputs, as `routines.def` lists them.
constexpr size_t kValues = 0, kInfo = 1, kLeft = 8, kRight = 9;

template <typename T, typename Set>
struct Decompositions : LaneReflectors<T, Set> {
  using L = LaneReflectors<T, Set>;
  using L::Abs, L::All, L::Larger, L::Rotate, L::SetWhere;
  using typename L::Mask, typename L::Rotation, typename L::Vector, typename L::View;

  struct Bidiagonal {
    int size;
    Vector* diagonal;
    Vector* above;  // Element i is at (i, i + 1).
    View u;         // These have no rows if no vectors are wanted.
    View v;
  };

  // A lane with no bulge turns by nothing, so one whose `first` is `last` stays as it is.
  XJITC_INLINE void Sweep(const Bidiagonal& b, Vector first, int last) {
    Vector* diagonal = b.diagonal;
    Vector* above = b.above;
    Vector before = last > 1 ? above[last - 2] : All(0);
    Vector shift =
        L::WilkinsonShift(diagonal[last] * diagonal[last] + above[last - 1] * above[last - 1],
                          diagonal[last - 1] * above[last - 1],
                          diagonal[last - 1] * diagonal[last - 1] + before * before);
    Vector lead = {}, bulge = {};
    for (int i = 0; i < last; ++i) {
      Mask begins = first == All(i);
      Rotation columns = L::Zeroing(begins ? diagonal[i] * diagonal[i] - shift : lead,
                                    begins ? diagonal[i] * above[i] : bulge);
      if (i > 0) SetWhere(first < All(i), above[i - 1], columns.length);
      bulge = All(0);
      Rotate(columns, diagonal[i], above[i]);
      Rotate(columns, bulge, diagonal[i + 1]);
      L::RotateColumns(columns, b.v, i, i + 1);

      Rotation rows = L::Zeroing(diagonal[i], bulge);
      diagonal[i] = rows.length;
      bulge = All(0);
      Rotate(rows, above[i], diagonal[i + 1]);
      if (i + 1 < last) Rotate(rows, bulge, above[i + 1]);
      L::RotateColumns(rows, b.u, i, i + 1);
      lead = above[i];
    }
  }

  XJITC_INLINE void Diagonalize(const Bidiagonal& b, Mask& has_failed) {
    Vector norm = Abs(b.diagonal[0]);
    for (int i = 1; i < b.size; ++i)
      norm = Larger(norm, Larger(Abs(b.diagonal[i]), Abs(b.above[i - 1])));
    Vector negligible = kRoundoff<T> * norm;
    for (int last = b.size - 1; last > 0; --last) {
      for (int sweeps = 0;; ++sweeps) {
        Vector first = {};
        Mask has_zero = {};
        for (int i = 0; i < last; ++i) {
          Mask splits = Abs(b.above[i]) <= negligible;
          SetWhere(splits, b.above[i], All(0));
          first = splits ? All(i + 1) : first;
          has_zero = (has_zero | (Abs(b.diagonal[i]) <= negligible)) & ~splits;
        }
        has_failed |= sweeps == kMaxSweepsPerValue ? first < All(last) : has_zero;
        first = has_failed ? All(last) : first;
        if (!L::Any(first < All(last))) break;
        Sweep(b, first, last);
      }
    }
  }

  // The right reflectors go into the columns of `right`, one row below its diagonal.
  XJITC_INLINE void Reduce(View a, Vector* left_tau, View right, Vector* right_tau,
                           const Bidiagonal& b) {
    for (int j = 0; j < b.size; ++j) {
      left_tau[j] = L::MakeReflector(&a(j, j), a.rows - j);
      b.diagonal[j] = a(j, j);
      if (j + 1 == b.size) break;
      L::ReflectColumns(&a(j, j), left_tau[j], a.From(j, j + 1));
      for (int k = j + 1; k < b.size; ++k) right(k, j) = a(j, k);
      right_tau[j] = L::MakeReflector(&right(j + 1, j), b.size - j - 1);
      b.above[j] = right(j + 1, j);
      L::ReflectRows(&right(j + 1, j), right_tau[j], a.From(j + 1, j + 1));
    }
  }

  XJITC_INLINE void Solve(const xjitc_call* call, const Kernels<T>* kernels, int64_t begin,
                          int64_t end) {
    using Square = Vector[kMaxReflectors * kMaxReflectors];
    struct Blocks {
      typename L::Room matrix, u;
      Square right, v;
    };
    auto& room = kernels->template Scratch<Blocks>();
    Vector values[kMaxReflectors] = {}, above[kMaxReflectors];
    Vector left_tau[kMaxReflectors], right_tau[kMaxReflectors];
    bool wants_vectors = call->output_count > kLeft;
    for (typename L::Group group = {begin, end - 1}; group.first < end; group.first += L::kLanes) {
      View a = L::Read(group, call->inputs[0], room.matrix);
      int n = static_cast<int>(a.columns), rotated_rows = wants_vectors ? n : 0;
      View u = L::Identity(room.u, a.rows, wants_vectors ? call->outputs[kLeft].dims[1] : 0);
      View v = L::Identity(room.v, n, rotated_rows);
      View right = {room.right, n, n, n};
      Bidiagonal b = {n, values, above, u.Rows(0, rotated_rows), v.Rows(0, rotated_rows)};
      Mask has_failed = {};
      Vector scale = L::Normalize(a, has_failed);
      Reduce(a, left_tau, right, right_tau, b);
      Diagonalize(b, has_failed);
      for (int j = 0; j < n; ++j) {
        for (int i = 0; i < rotated_rows; ++i) SetWhere(values[j] < 0, v(i, j), -v(i, j));
        values[j] = Abs(values[j]);
      }
      L::Sort(values, n, /*ascends=*/false, b.u, b.v);
      for (int j = 0; j < n; ++j) values[j] *= scale;
      L::Write(group, call->outputs[kValues], values);
      L::WriteInfo(group, call->outputs[kInfo], has_failed);
      if (!wants_vectors) continue;
      L::MultiplyByQ(a, left_tau, Form::kPlain, u);
      L::MultiplyByShiftedQ(right, right_tau, v);
      L::Write(group, call->outputs[kLeft], room.u);
      L::Write(group, call->outputs[kRight], room.v);
    }
  }
};

}  // namespace

bool GesvdInLanes(const xjitc_call& call) {
  const xjitc_buffer& a = call.inputs[0];
  return SuitsLaneReflectors(a) && a.dims[1] <= a.dims[2] &&
         (call.output_count <= kLeft || SuitsLaneReflectors(call.outputs[kLeft])) &&
         ShareLanes<Decompositions>(call, 16);
}

}  // namespace xjitc_v2::linalg
