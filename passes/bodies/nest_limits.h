// Finds the `limits` of a nest. A store's come from `ir/calls/needed_box.h`. Those of a reduction
// or a scatter come from masks, which give it nothing to do where a position is not below a size.

#pragma once

#include <vector>

#include "passes/bodies/nest_builder.h"

namespace xjitc {

// The limit that holds where `position` is below `size`, which is an s32 node.
IndexExpr LimitBelow(NestBuilder& builder, const IndexExpr& position, NodeId size);

// Sets the limits that hold for all the work of a nest that has its stores. `needed` has those of
// each store alone.
void FindLimits(NestBuilder& builder, const std::vector<std::vector<IndexExpr>>& needed);

// `nest` without the masks that a limit along one reduced axis implies. Whoever runs it must then
// end that axis exactly at its limit.
Nest WithoutMasks(const Nest& nest);

}  // namespace xjitc
