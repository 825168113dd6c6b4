// A group norm views its channels as [groups, a few], and reduces the few together with the pixels.
// A CPU's loops would then run along the few, which fill no vector. This leaves all work on pixels
// to loops along whole rows of channels.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status MergeChannelGroups(Module& module, const PassOptions& options);

}  // namespace xjitc
