// What the two ways of summing a tile of a `PanelProduct` share. A tile is a few rows by one panel.

#pragma once

#include <vector>

#include "codegen/emit/nest_evaluator.h"
#include "ir/kernel/cpu/panels.h"

namespace xjitc {

// The evaluators of one tile, which move along the terms together.
struct PanelTile {
  // With `axis` bound, and all that can be known of the two sides by then computed.
  PanelTile At(int axis, Value coordinate) const;
  // Asks for the bytes of the panel that a later trip of the innermost loop will read.
  void Prefetch(int64_t bytes_per_trip) const;

  const PanelProduct* product;
  std::vector<NodeId> hoisted_left;
  std::vector<NodeId> hoisted_right;
  std::vector<NestEvaluator> rows;
  std::vector<NestEvaluator> vectors;
};

}  // namespace xjitc
