// The routines of `geqrf.cc`, in lanes.

#include "runtime_stub/linalg/lane_reflectors.h"
#include "runtime_stub/linalg/lanes.h"

namespace xjitc_v2::linalg {
namespace {

template <typename T, typename Set>
struct Factors : LaneReflectors<T, Set> {
  using L = LaneReflectors<T, Set>;

  XJITC_INLINE void Solve(const xjitc_call* call, const Kernels<T>* kernels, int64_t begin,
                          int64_t end) {
    auto& [matrix, tau] = kernels->template Scratch<typename L::Room[2]>();
    for (typename L::Group group = {begin, end - 1}; group.first < end; group.first += L::kLanes) {
      auto a = L::Read(group, call->inputs[0], matrix);
      for (int64_t j = 0; j < std::min(a.rows, a.columns); ++j) {
        tau[j] = L::MakeReflector(&a(j, j), a.rows - j);
        L::ReflectColumns(&a(j, j), tau[j], a.From(j, j + 1));
      }
      L::Write(group, call->outputs[0], matrix);
      L::Write(group, call->outputs[1], tau);
    }
  }
};

// With Q, of the third input if there is one, or else of the identity.
template <typename T, typename Set>
struct Products : LaneReflectors<T, Set> {
  using L = LaneReflectors<T, Set>;

  XJITC_INLINE void Solve(const xjitc_call* call, const Kernels<T>* kernels, int64_t begin,
                          int64_t end) {
    auto& [matrix, tau, product] = kernels->template Scratch<typename L::Room[3]>();
    Form form = HasOption(*call, "adjoint") ? Form::kAdjoint : Form::kPlain;
    for (typename L::Group group = {begin, end - 1}; group.first < end; group.first += L::kLanes) {
      auto a = L::Read(group, call->inputs[0], matrix);
      int64_t count = std::min({a.rows, a.columns, L::Read(group, call->inputs[1], tau).rows});
      if (call->input_count == 3) {
        L::MultiplyByQ(a.Columns(0, count), tau, form, L::Read(group, call->inputs[2], product));
      } else {
        auto q = L::Identity(product, a.rows, a.columns);
        for (int64_t j = count - 1; j >= 0; --j) L::ReflectColumns(&a(j, j), tau[j], q.From(j, j));
      }
      L::Write(group, call->outputs[0], product);
    }
  }
};

}  // namespace

bool GeqrfInLanes(const xjitc_call& call) {
  return SuitsLaneReflectors(call.inputs[0]) && ShareLanes<Factors>(call, 2);
}

bool MultiplyByQInLanes(const xjitc_call& call) {
  return SuitsLaneReflectors(call.inputs[0]) && SuitsLaneReflectors(call.outputs[0]) &&
         call.inputs[1].dims[1] <= kMaxReflectedElements && ShareLanes<Products>(call, 2);
}

}  // namespace xjitc_v2::linalg
