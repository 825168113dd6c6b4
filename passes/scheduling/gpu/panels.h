// Decides how the factors of a tiled product get into shared memory.

#pragma once

#include "ir/kernel/gpu/schedule.h"
#include "passes/scheduling/gpu/site.h"

namespace xjitc::gpu {

// The type in which the site's tensor cores take both factors, if they do.
std::optional<ElementType> TensorTypeOf(const Nest& nest, NodeId left, NodeId right,
                                        const Site& site);

// Completes a panel that has its sizes and its type.
void PlanPanel(Panel& panel, const Nest& nest, bool is_for_tensor_cores);

// Whether `wgmma` can read the panel as it lies: it transposes only factors of 16 bits.
bool SuitsWarpGroups(const Panel& panel);

}  // namespace xjitc::gpu
