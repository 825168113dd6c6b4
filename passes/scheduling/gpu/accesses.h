// Finds along which axes a nest reads and writes neighbouring elements, as coalescing needs.

#pragma once

#include <optional>

#include "ir/kernel/gpu/limits.h"
#include "ir/kernel/nest.h"

namespace xjitc::gpu {

// The axis along which `index` steps through neighbouring elements.
std::optional<int> ContiguousAxis(const Nest& nest, const IndexExpr& index);
// That of the largest load which `nodes` need, of those that have one.
std::optional<int> ContiguousAxisOfLoads(const Nest& nest, const std::vector<NodeId>& nodes);

// The lanes that make accesses 16 bytes wide, or fewer where the nest has too much code for that.
int PreferredLanes(const Nest& nest);

// The type in which tensor cores take every value of node `id` exactly, if there is one. f32 stands
// for TF32.
std::optional<ElementType> NarrowTypeOf(const Nest& nest, NodeId id);

// That node, apart from any padding.
NodeId Unpadded(const Nest& nest, NodeId id);

bool RoundsToTf32(const Node& node);

}  // namespace xjitc::gpu
