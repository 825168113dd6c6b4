// Finds the arms of a nest's selects that are worth a branch.
//
// HLO computes both arms of a select. Often one is costly and seldom picked, as is the reflection
// formula of `lgamma`, or the side of a `cond` that a `vmap` has turned into a select. A CPU can
// skip it where no lane picks it, which changes no result.

#pragma once

#include "ir/kernel/nest.h"

namespace xjitc {

// Fills in `nest.lazy_arms`, which reshaping the nest would drop again.
void PlanLazyArms(Nest& nest);

}  // namespace xjitc
