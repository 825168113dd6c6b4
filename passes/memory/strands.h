// A *strand* is a run of a computation's instructions. The strands of one *bundle* stand next to
// each other and need nothing of each other, so they may run at the same time.

#pragma once

#include <map>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

// The first instruction of each strand, and then the one after the last.
using Bundle = std::vector<InstId>;

// By computation and first instruction.
using Bundles = std::map<std::pair<const Computation*, InstId>, Bundle>;

}  // namespace xjitc
