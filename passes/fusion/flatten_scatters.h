// A CPU takes the updates of a scatter one at a time, and would test and combine the coordinates of
// each on its way. Vectors do that beforehand, and leave one index for each update:
//
//   x.at[i, j].add(u)   =>   x.reshape(-1).at[where(inside, i * n + j, -1)].add(u)

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

void FlattenScatters(Module& module);

}  // namespace xjitc
