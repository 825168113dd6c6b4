// Decides which axis, if any, each node moves to the end of its arrays.
//
// Axes that meet in an array form a *family*, as the batch of a `vmap` does through a whole
// program. A family moves as a whole if that makes vectors fuller by more than the transposing at
// its edges costs.

#pragma once

#include "ir/target/machine.h"
#include "passes/layout/axis_graph.h"

namespace xjitc {

// By node: an axis, or `kNoAxis`.
Dims ChooseLastAxes(const AxisGraph& graph, const Machine& machine);

}  // namespace xjitc
