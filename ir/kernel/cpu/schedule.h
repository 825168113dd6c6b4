// All that is decided about a kernel that runs on a CPU.

#pragma once

#include <map>
#include <variant>

#include "ir/kernel/cpu/panels.h"
#include "ir/kernel/cpu/products.h"
#include "ir/kernel/cpu/sorts.h"
#include "ir/kernel/fft_body.h"
#include "ir/kernel/tiles.h"

namespace xjitc {

// Loops have an entry for each piece of the nest.
using NestSchedule = std::variant<std::vector<Loops>, TiledProduct, PanelProduct, WinogradProduct>;

// Each task runs all the links on one tile after another. An inner array exists as one tile, in a
// slot of the thread's scratch memory.
//
// A link that is cut along its terms adds to a part of each of its sums: see `partial_sums.h`. An
// item is then a run of tiles, which has its own parts. Otherwise it is a tile.
struct ChainSchedule {
  struct Link {
    NestSchedule nest;  // Of one tile.
    Dims prefetched;    // Arrays that its loops take as further operands, to fetch the next tile.
    // A point for each tile, with the limits of the link and no stores. If any link has one, all
    // have the same axes, and only tiles that one of them needs are run.
    std::optional<Nest> grid;
  };
  // The tiles of one height.
  struct Band {
    Tiles tiles;
    int64_t items = 0;
    std::vector<Link> links;
  };
  struct Sums {
    std::vector<Shape> parts;  // Those of one item.
    NestSchedule total;        // Runs after all tiles.
  };

  std::vector<Band> bands;
  Spread items;                  // Of one band after the other.
  std::map<int64_t, Sums> sums;  // By link.
  Dims slots;       // By array, for the inner ones. They are numbered in the order of first use.
  Dims slot_bytes;  // By slot.
  double cycles = 0;
};

struct ScanSchedule {
  enum class Method : uint8_t {
    kRows,      // An item is a line.
    kSegments,  // One step totals each segment of a line, so that the next knows where each starts.
    kColumns,   // An item is neighbouring lines, which go along the lanes.
  };

  Method method = Method::kRows;
  int lanes = 1;
  int64_t size = 0;  // The length of a segment, or the lines of an item.
  // If set, a float sum restarts from zero after so many elements, to keep its error small.
  int64_t block = 0;
  Spread items;
};

// Each lane of a vector belongs to another line.
struct FftSchedule {
  Dims radices;  // Of the passes.
  int lanes = 1;
  bool prefetches = false;
  Spread groups;  // Of `lanes` lines.
};

// A kernel with limits runs its tasks on one thread, unless they leave this many points of its
// nest, or of that of its link `link`.
struct ForkTest {
  int64_t link = 0;
  int64_t least_points = 0;
};

struct CpuSchedule {
  // Its code goes into the entry function, where its arrays may stay in registers.
  bool is_inlined = false;
  std::variant<NestSchedule, ChainSchedule, KeyedSortSchedule, MergeSortSchedule, TopKSchedule,
               ScanSchedule, FftSchedule>
      work;
  std::optional<ForkTest> fork_test;
  bool may_fork = true;
  double cycles = 0;  // A rough estimate, on one core.
};

}  // namespace xjitc
