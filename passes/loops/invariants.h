// What the passes that move work out of a loop share: which values are the same on every trip, and
// how values computed before the loop get back in.

#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// By `InstId::index` in the body. Unless the loop `surely_runs`, what could fail or take long does
// not count.
std::vector<bool> FindInvariants(const Module& module, const Computation& body, bool surely_runs);

// Builds them before `loop`, and gives them by `InstId::index`.
Tensors CopyInvariants(Tensor loop, const std::vector<bool>& is_invariant);

// Of the values that may be `stored`, those that the rest of the body reads. What is `movable` but
// not stored stays in the loop if it is read, and goes otherwise.
std::vector<InstId> FindFrontier(const Computation& body, const std::vector<bool>& movable,
                                 const std::vector<bool>& stored);

// Gives the value in the new body that stands for an instruction of the old.
using StandIn = absl::FunctionRef<Tensor(const Tensors& old_state, Tensor added)>;

// Rebuilds `loop` with `added[i]` as further state, from which `stand_in` makes what replaces
// `replaced[i]`. Gives the last values of the old state.
Tensors ExtendLoop(Tensor loop, const Tensors& added, const std::vector<InstId>& replaced,
                   StandIn stand_in);

}  // namespace xjitc
