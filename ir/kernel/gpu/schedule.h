// All that is decided about a kernel that runs on a GPU: a short list of launches, each a grid of
// thread blocks.
//
// It is emitted either as launchable functions or as a part of a larger one, where a single block
// does the work of all in turn.

#pragma once

#include <string>
#include <variant>

#include "ir/kernel/gpu/line_grids.h"
#include "ir/kernel/gpu/nest_grids.h"

namespace xjitc::gpu {

struct Grid;
struct Schedule;

// The blocks of all of `grids`, in one launch.
struct SideBySide {
  std::vector<Grid> grids;
};

// A block takes one tile through all the links of a chain.
struct ChainGrid {
  static constexpr int64_t kShared = -1;

  std::vector<Schedule> links;  // Each for one tile, on one block.
  // By array, for the inner ones: a temporary that holds it whole, or else its tile is `kShared`.
  Dims homes;
  int64_t tiles = 1;
};

struct Grid {
  bool takes_argument() const { return std::holds_alternative<ExchangeGrid>(work); }

  std::string name;  // "map", "row_reduce", ...
  int64_t block_count = 1;
  std::variant<SideBySide, MapGrid, TransposeGrid, ReduceGrid, ProductGrid, EpilogueGrid,
               ScatterGrid, ChainGrid, ScanGrid, SortGrid, ExchangeGrid, RadixGrid, FftGrid,
               AttentionGrid, ThreadGrid>
      work;
};

struct Launch {
  int grid = 0;
  int64_t argument = 0;
};

// A call of cuBLASLt that can replace a schedule's launches.
struct LibraryCall {
  struct Place {
    int number = 0;
    int64_t offset = 0;  // In elements.
  };

  xjitc_gpu_product product;
  Place operands[2];
  NodeId value;  // What it computes of the nest.
  // Without an epilogue, this is one of the results. With one, it is a temporary.
  Place result;
  std::optional<Place> bias;    // An operand, with a number to add to each column.
  std::optional<Place> addend;  // One with a number to add to each sum.
  std::optional<Grid> epilogue;
};

struct Schedule {
  int AddTemporary(ElementType type, int64_t element_count) {
    temporaries.push_back(Shape::Array(type, {element_count}));
    return static_cast<int>(temporaries.size()) - 1;
  }

  // Launches `grid` after all so far, and gives its number.
  int Add(Grid grid, int64_t argument = 0) {
    launches.push_back({static_cast<int>(grids.size()), argument});
    grids.push_back(std::move(grid));
    return launches.back().grid;
  }

  std::vector<Shape> temporaries;  // They last from one launch to the next.
  std::vector<Grid> grids;
  std::vector<Launch> launches;
  std::optional<LibraryCall> library_call;
  bool uses_counters = false;  // Its blocks count their arrivals: see `kCounterCount`.
};

}  // namespace xjitc::gpu
