// Chooses the register tile and the cache blocks of a matrix product on a CPU.

#pragma once

#include <optional>

#include "ir/kernel/cpu/products.h"
#include "ir/target/target.h"
#include "passes/bodies/match_contraction.h"
#include "passes/scheduling/cpu/loop_schedule.h"

namespace xjitc {

// What a kernel's `backend_config` fixes. Zero leaves a choice open.
struct TileChoice {
  int rows = 0;
  int vectors = 0;
};

// `column_axis` is one of the contraction's columns. `may_fork` asks for blocks that divide evenly
// among threads.
ContractionSchedule ScheduleContraction(const Nest& nest, const Contraction& contraction,
                                        int column_axis, const CpuTarget& target, bool may_fork,
                                        TileChoice choice = {});

// The load that `id` is, or converts, if it is unconditional.
const Node* PlainLoad(const Nest& nest, NodeId id);

}  // namespace xjitc
