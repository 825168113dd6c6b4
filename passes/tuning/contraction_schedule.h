// Chooses the register tile and the cache blocks of a matrix product on a CPU.
//
// The product is made in tiles of `tile_rows` rows by one panel of columns, whose sums stay in
// registers. A block of the right operand, `block_panels` panels by `block_depth` terms, is packed
// to stay in the second-level cache while the rows of the left one pass by it, mostly unpacked.

#pragma once

#include <optional>

#include "ir/target.h"
#include "passes/nest/contraction.h"
#include "passes/tuning/loop_schedule.h"

namespace xjitc {

struct ContractionSchedule {
  int column_axis = 0;  // The one along the lanes. Other column axes multiply the panels.
  int lanes = 1;        // Of one register.
  int tile_rows = 1;
  int tile_vectors = 1;
  bool packs_left = false;
  bool packs_right = false;
  LoopSchedule left_loops;  // That pack each side.
  LoopSchedule right_loops;
  bool streams_right = false;  // It comes from memory, unpacked, a few whole rows at a time.
  int64_t block_panels = 1;
  int64_t block_depth = 1;
  int64_t block_tiles = 1;  // How many tiles of rows share one packing of a block.
  double cycles = 0;        // A rough estimate, on one core.

  int panel_width() const { return lanes * tile_vectors; }
};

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
