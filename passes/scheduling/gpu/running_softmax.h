// Finds whether attention can take one pass over its keys: see `gpu::RunningSoftmax`.

#pragma once

#include <optional>

#include "ir/kernel/body.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

std::optional<RunningSoftmax> MatchRunningSoftmax(const ChainBody& chain,
                                                  const AttentionGrid& grid);

}  // namespace xjitc::gpu
