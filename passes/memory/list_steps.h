// The first draft of a buffer plan: right, but wasteful.
//
// Every value has a buffer of its own, and copies stand wherever two values must meet in one: on
// the way into and around a loop, out of a branch, into an update in place, and into the results.
// A copy of the draft moves several buffers, all at once.

#pragma once

#include <vector>

#include "ir/program/buffer_plan.h"
#include "passes/memory/strands.h"

namespace xjitc {

// Positions [begin, end) at which a buffer holds a value that is still needed. Steps stand at even
// positions. One that runs at p needs its operands up to p + 1, but a copy is done with its sources
// by p, so that they do not clash with its destinations. The copy that feeds an update in place has
// the position of that update.
struct LiveRange {
  int64_t begin = 0;
  int64_t end = 0;
  BufferId buffer;

  auto operator<=>(const LiveRange&) const = default;
};

struct DraftPlan {
  BufferPlan plan;
  std::vector<std::vector<LiveRange>> ranges;  // By buffer; ascending and disjoint.
};

absl::StatusOr<DraftPlan> ListSteps(const Module& module, const Bundles& bundles);

}  // namespace xjitc
