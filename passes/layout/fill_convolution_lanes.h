// A CPU runs a convolution with its output features along the lanes. Where there are only a few, in
// all or in each group, this finds something longer to put there: the pixels, or the groups.

#pragma once

#include "passes/common/pass.h"

namespace xjitc {

absl::Status FillConvolutionLanes(Module& module, const PassOptions& options);

}  // namespace xjitc
