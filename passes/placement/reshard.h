// Goes from a whole array, which every partition holds, to each partition's tile of it, and back.
//
// Both steps start as placeholders, so that those which cancel or lie at the edge of the module can
// be found before they cost anything.

#pragma once

#include "ir/rewrite/builder.h"
#include "ir/target/target.h"
#include "passes/placement/tiles.h"

namespace xjitc {

Tensor ToTile(Tensor whole, const Tiling& tiling);
Tensor ToWhole(Tensor tile, const Tiling& tiling);
bool IsResharding(const Instruction& op);

// Replaces the placeholders of a flat module, and makes its arrays global (see `tiles.h`).
void LowerResharding(Module& module, const Target& target);

}  // namespace xjitc
