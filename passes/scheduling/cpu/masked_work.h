// What a mask shuts out of one product of a chain is likely to reach an exponential as a huge
// negative number, and the next product as zeros. Both then look for such runs and skip them, which
// changes no bit.

#pragma once

#include "ir/kernel/cpu/schedule.h"

namespace xjitc {

void SkipMaskedWork(std::vector<ChainSchedule::Link>& links);

}  // namespace xjitc
