// Cuts a long run of steps into sections, each of which becomes a function. LLVM's time grows with
// the square of a function's length, and it compiles separate functions side by side.

#pragma once

#include <span>
#include <vector>

#include "ir/program/buffer_plan.h"

namespace xjitc {

// Whether these are too many for one function, with the steps inside them.
bool IsLong(Steps steps);

// Consecutive runs that cover `steps`. Only a run of one loop or branch can be long itself.
std::vector<Steps> CutIntoSections(Steps steps);

}  // namespace xjitc
