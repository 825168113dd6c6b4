// Moves constants, iotas and broadcasts into the loops and branches that only read them. There they
// fold, or fuse into their users, where outside they would have to be stored in full. A value that
// goes in twice then goes in once, and so do two counters that always agree.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status SinkInvariants(Module& module, const PassOptions& options);

}  // namespace xjitc
