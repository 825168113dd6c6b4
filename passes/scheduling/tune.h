// Records in each kernel's `backend_config` the choices that it will be compiled with, for
// optimized HLO that is written out. Those that it already holds are kept, or else refused with the
// reason.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status Tune(Module& module, const PassOptions& options);

}  // namespace xjitc
