// Gives each math function the `result_accuracy` that it asks for, and then drops the request.
//
// The math library is within 4 ulp. Where that may not be enough, an f32 function is computed
// in f64 and rounded, which is as near as the type allows. Narrower types already compute in f32.
// An f64 function has no wider type, so a tolerance that it may miss is an error.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status MeetAccuracy(Module& module, const PassOptions& options);

}  // namespace xjitc
