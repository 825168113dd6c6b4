// A module seen as work along axes: which dimensions of its operands each op runs along together.
//
// An op can have its arrays reordered if the same axis goes last in all that have it. The state of
// a loop, and what enters or leaves a branch, count as copies that can be reordered likewise.

#pragma once

#include <map>
#include <optional>
#include <vector>

#include "ir/hlo/module.h"
#include "passes/common/regions.h"

namespace xjitc {

inline constexpr int64_t kNoAxis = -1;
inline constexpr double kLikelyTrips = 16;  // Of a loop that has no known count.

struct AxisGraph {
  // An array, and for each of its dimensions the axis of `node` that writes it, or `kNoAxis`.
  struct Array {
    int64_t node = 0;
    Dims dims;
    Dims axes;
  };

  struct Input {
    Array array;
    Dims axes;            // Likewise, of the node that reads it.
    double elements = 0;  // That it reads, over a whole run.
  };

  struct Node {
    const Instruction* op = nullptr;  // Null for an element of a tuple of control flow.
    ElementType type = kF32;
    Dims extents;
    Dims movable;  // The axes that may go last.
    std::vector<Input> inputs;
    double frequency = 1;   // How often it runs, by a guess.
    bool is_known = false;  // Its elements are constants or positions, which suit any order.
  };

  std::vector<Node> nodes;
  // For each region, by `InstId::index`: the instruction's array, or those of its tuple.
  std::map<ComputationId, std::vector<std::vector<Array>>> values;
};

// Gives nothing if tuples nest, or one whose arrays could move is used as a whole. The graph refers
// to `module`.
std::optional<AxisGraph> MakeAxisGraph(const Module& module, const std::vector<Region>& regions);

// The dimension that has `axis` in `axes`, or `kNoAxis`.
int64_t DimensionOf(const Dims& axes, int64_t axis);

}  // namespace xjitc
