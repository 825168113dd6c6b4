// A kernel as loops: the form that both back ends schedule and emit.
//
// A nest is a box of axes and, for each point of it, a graph of scalar nodes that ends in stores.
// Broadcasts, transposes, slices and the like have dissolved into the addresses of its loads. The
// nest says nothing of vectors or threads: a schedule does, guided by the axes that each node
// depends on.
//
//   for each point of the parallel axes:
//     for each point of the reduced axes:
//       feed the kReduce nodes; do the inner stores
//     do the other stores, which may use the kReduced nodes
//
// All loads of a point come before its stores, so a store may overwrite what the same point read.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ir/analysis/index_expr.h"
#include "ir/hlo/module.h"

namespace xjitc {

struct Axis {
  enum class Kind : uint8_t {
    kParallel,  // Its points write different elements.
    kReduced,
    kGiven,  // Not a loop: whoever runs the nest supplies its value.
    // The two below occur in scatters alone.
    kWindow,   // Its points write different elements, but only while all kUpdates axes stand still.
    kUpdates,  // Its points may write the same element.
  };

  int64_t extent = 1;
  Kind kind = Kind::kParallel;

  bool operator==(const Axis&) const = default;
};

// Bit i stands for axis i.
using AxisSet = uint64_t;
constexpr AxisSet AxisBit(int axis) { return AxisSet{1} << axis; }

using NodeId = Id<struct NodeTag>;

struct Node {
  enum class Kind : uint8_t {
    kConstant,  // The bits in `number`.
    kIndex,     // `index`, as a number of `type`.
    kInRange,   // Whether 0 <= `index` <= `number`.
    kLoad,      // Operand `number` at offset `index`. Zero if it has an input, and that is false.
    kOp,        // Element-wise `opcode`; `instruction`, if there is one, has its attributes.
    kMulAdd,    // Its first two inputs' product plus the third, fused where the machine can.
    kClamp,     // Its input clamped to [0, `number`]. Index expressions use it as a variable.
    kFits,      // Whether such a clamp would leave its input alone.
    kReduce,    // Has no value itself. Its inputs are n initial values, then n elements.
    kPack,      // A u32 of which each input fills an equal share, the first one lowest.
    kField,     // Element `index` of those of `type` that its input, a u32, holds likewise.
    kReduced,   // Result `number` of its input, a kReduce.
  };

  Kind kind = Kind::kConstant;
  ElementType type = kPred;
  std::vector<NodeId> inputs;
  IndexExpr index;
  int64_t number = 0;
  Opcode opcode = kAdd;
  const Instruction* instruction = nullptr;  // Of a kReduce, the convolution that it is.
  const Computation* combiner = nullptr;     // Of a kReduce, unless `opcode` says it all.
  std::optional<Opcode> extreme;             // If that is the combiner of an argmax or argmin.
  AxisSet axes = 0;                          // Those that its value depends on.

  // Whether it is a power whose exponent the program itself has as one constant. It may then round
  // otherwise, which would not do where only some kernels that compute it find a constant.
  bool HasFixedExponent() const { return IsOp(kPower) && number != 0; }
  bool IsOp(Opcode wanted) const { return kind == Kind::kOp && opcode == wanted; }
};

struct Store {
  int result = 0;
  IndexExpr address;  // In elements.
  NodeId value;
  NodeId guard;        // If valid, nothing is stored where it is false.
  bool inner = false;  // Happens at each point of the reduced axes.
};

// Input 1 or 2 of a select, which is only computed if some lane picks it.
struct LazyArm {
  NodeId select;
  int input = 1;
  std::vector<NodeId> shared;  // What it reads of the nodes that are computed in any case.
};

// A `select` through one side of which lies the only way from some nodes to the stores, as the mask
// of attention is for its sums. Where `condition` is not `passes`, those nodes are not needed.
struct Gate {
  NodeId condition;
  bool passes = true;
};

// In an index expression, variable i >= 0 is axis i, and a negative one is a kClamp node.
constexpr int32_t VariableOf(NodeId clamp) { return ~clamp.index; }
constexpr NodeId NodeOf(int32_t variable) { return NodeId{~variable}; }

// The kClamp nodes that `index` uses.
std::vector<NodeId> VariablesOf(const IndexExpr& index);
// Those of `node`, after its inputs.
std::vector<NodeId> ReadBy(const Node& node);

struct Nest {
  std::vector<Axis> axes;  // Outermost first, as the kernel's arrays have them.
  std::vector<Node> nodes;
  std::vector<NodeId> order;  // The nodes that the stores need, each after those that it needs.
  std::vector<Store> stores;
  // A point at which one of these is negative may be skipped: nothing needs what it stores, and it
  // adds nothing to a reduction. That is how time follows sizes that only the run knows.
  std::vector<IndexExpr> limits;
  // In a scatter: gives what to store from what the stores would overwrite, then their values.
  const Computation* scatter_combiner = nullptr;
  bool has_unique_targets = false;  // Of a scatter that promises so.
  Dims operand_sizes;               // In elements.
  // The last operands are these ones again, read as u32 words.
  std::vector<int64_t> word_operands;
  // The two below are a schedule's choices, in its own copy of the nest.
  std::vector<LazyArm> lazy_arms;
  std::vector<NodeId> lazy_exponentials;  // Only computed if some lane would not underflow.

  const Node& operator[](NodeId id) const { return nodes[id.index]; }
  int axis_count() const { return static_cast<int>(axes.size()); }
  IndexExpr Coordinate(int axis) const { return IndexExpr::Variable(axis, axes[axis].extent); }
  AxisSet AxesOfKind(Axis::Kind kind) const;
  // The axes of `set`, outermost first, and the number of their points.
  std::vector<int> List(AxisSet set) const;
  int64_t PointCount(AxisSet set) const;
  // Those that are loops.
  AxisSet LoopAxes() const;

  AxisSet AxesOf(const IndexExpr& index) const;
  // How far `index` moves with each step along `axis`, if that is a constant.
  std::optional<int64_t> Stride(const IndexExpr& index, int axis) const;
  // The same for the points of two axes in row-major order, as if they were one axis.
  std::optional<int64_t> JointStride(const IndexExpr& index, int outer, int inner) const;
  // The terms of `index` that change along `axis`.
  IndexExpr PartAlong(const IndexExpr& index, int axis) const;
  // The limits that fall steadily along `axis`, and rise along no loop.
  std::vector<IndexExpr> LimitsOf(int axis) const;
  AxisSet LimitedAxes() const;
  std::vector<NodeId> NodesOfKind(Node::Kind kind) const;
  // What the loops over the reduced axes need: the reductions and the inner stores.
  std::vector<NodeId> InnerNodes() const;
  // `roots` and all that they need, in `order`'s order.
  std::vector<NodeId> Needed(const std::vector<NodeId>& roots) const;
};

// How the emitter reads an array, and so what a schedule can count on.
//
// An array this small lives in registers, where an access at a computed address would not.
inline constexpr int64_t kMaxRegisterArray = 16;

// Up to this stride, a wide load and a shuffle beat a gather.
inline constexpr int64_t kMaxInterleave = 4;
// On a CPU they do at a few more, for a load without a guard. The longest take a transposition.
constexpr bool IsTransposedStride(int64_t stride) { return stride == 8 || stride == 16; }
constexpr bool IsShuffledStride(int64_t stride) {
  return (stride >= -kMaxInterleave && stride < 8) || IsTransposedStride(stride);
}

}  // namespace xjitc
