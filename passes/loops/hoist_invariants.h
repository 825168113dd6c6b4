// Computes before a loop what would be the same on each of its trips, and passes it in as state.
//
// A value that takes more memory than what it is made from, such as a mask or a widened weight,
// stays: it fuses into its users, and costs less to compute again than to read. Weights that are
// joined for a product are the exception.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status HoistInvariants(Module& module, const PassOptions& options);

}  // namespace xjitc
