// The grids of thread blocks that run a nest.

#pragma once

#include <variant>

#include "ir/kernel/cpu/loops.h"
#include "ir/kernel/gpu/limits.h"
#include "ir/kernel/gpu/sweep.h"

namespace xjitc::gpu {

// A thread for each of the vectors `first` to `first` + `count` - 1 of the sweep.
struct MapGrid {
  Nest nest;
  Sweep sweep;
  int lanes = 1;
  int64_t first = 0;
  int64_t count = 0;
};

// For loads that run along `load_axis` while the stores run along `store_axis`. A block takes a
// square tile through shared memory, so that both are coalesced.
struct TransposeGrid {
  static constexpr int kTile = kWarpThreads;

  int64_t TileCount(int axis) const { return CeilDiv(nest.axes[axis].extent, kTile); }
  AxisSet OtherAxes() const { return nest.LoopAxes() & ~AxisBit(store_axis) & ~AxisBit(load_axis); }

  Nest nest;
  int store_axis = 0;
  int load_axis = 0;
  std::vector<NodeId> loads;
};

// Shares out `steps` vectors for each of `outputs` vectors. Every thread gets at least one.
struct ReduceGrid {
  int teams_per_block() const { return kBlockThreads / team; }
  int64_t blocks_per_split() const { return CeilDiv(outputs, teams_per_block()); }
  // Between the numbers of a team's threads.
  int spacing() const { return by_rows ? 1 : teams_per_block(); }

  Nest nest;
  Sweep parallel;
  Sweep reduced;
  // A team is neighbouring threads. Else neighbours have neighbouring results.
  bool by_rows = false;
  int64_t outputs = 1;
  int64_t steps = 1;
  int output_lanes = 1;
  int step_lanes = 1;
  int team = 1;       // The threads that work on one result.
  int64_t batch = 1;  // The steps whose loads a thread starts together.
  // With several, it leaves their parts in the temporaries, one for each running value.
  int64_t splits = 1;
  // The last block to arrive for a result then combines them. Otherwise a second launch does.
  bool joins_parts = false;
  bool reads_parts = false;  // In place of the nest's elements.
};

// One factor of a tiled product in shared memory: `width` rows of the left one or columns of the
// right one, by `depth` steps of the sum.
struct Panel {
  static constexpr int kMaxSwizzledBytes = 128;

  int line_count() const { return lies_along ? width : depth; }
  int line_length() const { return lies_along ? depth : width; }
  // Padding spreads the reads of a warp over all banks, unless a swizzle does. Longer lines than a
  // swizzle spans are cut, and their next parts follow all the lines' first ones.
  int pitch() const {
    return is_swizzled ? std::min(line_length(), kMaxSwizzledBytes / ByteWidth(type))
                       : line_length() + kVectorBytes / ByteWidth(type);
  }
  int size() const { return std::max(pitch(), line_length()) * line_count(); }
  int size_bytes() const { return size() * ByteWidth(type); }
  int64_t tile_count() const { return CeilDiv(across.size(), width); }
  // A copy of f32 becomes TF32 only when it is read.
  bool awaits_rounding() const { return type == kF32 && copied_load.valid(); }

  NodeId node;
  Sweep across;  // Its rows or columns.
  Sweep along;   // The sum.
  int width = 0;
  int depth = 0;
  ElementType type = kF32;  // That of the node, or a narrow one that the node widens.
  // Whether neighbouring threads, and the lanes of their vectors, go along the sum.
  bool fetches_along = true;
  int lanes = 1;
  // Whether neighbours in shared memory go along the sum.
  bool lies_along = false;
  bool is_swizzled = false;  // Each line has its runs of 16 bytes in an order of its own.
  NodeId copied_load;        // If valid, the panel is this load, which `cp.async` can copy.
};

// The depth of panels for tensor cores is a multiple of this.
inline constexpr int kTensorDepthBytes = 64;
// The rows that four warps multiply at once on Hopper.
inline constexpr int kGroupRows = 64;

// A block for each tile of the result, and each split of its sum. Several splits leave their parts
// in temporary 0, as [split][batch][row][column].
struct ProductGrid {
  ElementType type() const { return nest[reduced].type; }
  int64_t TileCount() const { return batch.size() * left.tile_count() * right.tile_count(); }
  int64_t PanelCount() const { return CeilDiv(left.along.size(), left.depth); }
  int64_t SplitCount() const { return CeilDiv(PanelCount(), panels_per_split); }
  int64_t SumCount() const { return batch.size() * left.across.size() * right.across.size(); }

  Nest nest;
  NodeId reduced;
  Sweep batch;
  Panel left;
  Panel right;
  bool uses_tensor_cores = false;
  int64_t panels_per_split = 1;
  bool uses_warp_groups = false;  // On Hopper, whose tensor cores then read the panels themselves.
  int epilogue_lanes = 1;
  int epilogue_batch = 1;  // The vectors for which a thread starts all loads before it stores.
  int stages = 2;          // The panels of each factor that are in shared memory at once, at most.
  bool joins_parts = false;  // As in a `ReduceGrid`, for each tile.
};

// Adds up the parts in temporary 0, and does the rest of the product's nest.
struct EpilogueGrid {
  ProductGrid product;
  int64_t splits = 1;
};

// A node of one of a chain's links.
struct LinkNode {
  size_t link = 0;
  NodeId node;

  bool operator==(const LinkNode&) const = default;
};

// A softmax whose maximum and sum one pass over the keys finds: whenever a tile of keys raises the
// maximum, the sum so far is scaled to match.
struct RunningSoftmax {
  LinkNode peak;                    // The reduction by maximum.
  LinkNode total;                   // That of the exponentials.
  std::vector<LinkNode> shifts;     // They subtract the peak.
  std::vector<LinkNode> divisions;  // By the total.
  // Whether the last product joins that pass, with the weights of the keys so far.
  bool weighs_values = false;
};

// Attention: products that give scores, work along the lines of those, and a product that sums
// along them. A block takes `kRows` lines, whose scores exist only in registers, a tile of keys at
// a time. So without a running softmax, each reduction along the lines makes a pass of its own over
// the keys, as does the last product.
struct AttentionGrid {
  static constexpr int kRows = 128;
  static constexpr int kStages = 2;
  // A thread's registers hold its share of a row of each product's left side, and of the result.
  static constexpr int kMaxWidth = 128;
  // The axes of its nests. The columns are the keys, but for the last product, which sums over
  // those. A nest that is no product has the first three, or two if it works on whole lines.
  enum Place : uint8_t { kBatch, kRow, kColumn, kTerm };
  using Link = std::variant<ProductGrid, Nest>;

  int64_t rows() const { return output.nest.axes[kRow].extent; }
  int64_t keys() const { return output.nest.axes[kTerm].extent; }
  int tile_keys() const { return output.right.depth; }
  // Both count the last product as a link.
  const ProductGrid& ProductOf(size_t link) const {
    return link == links.size() ? output : std::get<ProductGrid>(links[link]);
  }
  const Nest& NestOf(size_t link) const {
    const Nest* nest = link < links.size() ? std::get_if<Nest>(&links[link]) : nullptr;
    return nest != nullptr ? *nest : ProductOf(link).nest;
  }

  std::vector<Link> links;  // All of the chain's but the last.
  ProductGrid output;       // Its left side stays in registers.
  std::optional<RunningSoftmax> softmax;
  // The exponentials and quotients of scores, which may lose a few of the bits that 16 cannot hold.
  std::vector<LinkNode> rough_nodes;
};

// One thread runs the whole of a small nest, as a CPU would.
struct ThreadGrid {
  std::vector<Loops> pieces;
};

// A thread for each element of updates that may meet.
struct ScatterGrid {
  // Either the first alone, or the other three in turn. Temporary 0 then holds the head of each
  // target's list of updates, and temporary 1 the links.
  enum class Stage : uint8_t { kAtomic, kClear, kLink, kApply };

  Nest nest;
  Stage stage = Stage::kAtomic;
  bool overwrites = false;  // The last update wins, so a list needs only its head.
};

}  // namespace xjitc::gpu
