// Orders the instructions of a group so that no module waits for ever.
//
// A recv follows its send, and companions that talk both ways, or in a loop, count as one op. If
// those edges and the modules' own form no cycle, one order of the whole group respects them all.
// Run in that order, no channel ever holds more than one value; and since what a module does next
// never depends on timing, the group then completes in every interleaving.
//
// Modules keep the order that they list wherever that works. Where all would wait, only what the
// first of them waits for moves up.

#pragma once

#include "passes/placement/channels.h"

namespace xjitc {

// Afterwards the sites in `channels` are stale.
absl::Status ScheduleGroup(ModuleGroup& group, const std::vector<Channel>& channels);

}  // namespace xjitc
