// Leaves only scalar math in reducers, comparators and scatter combiners, which is what a kernel
// can inline. An op whose computation needs more, such as a loop or a table, becomes a loop itself.
// Those loops are plain and slow: the sort is quadratic.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status ScalarizeReducers(Module& module, const PassOptions& options);

}  // namespace xjitc
