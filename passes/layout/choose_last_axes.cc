#include "passes/layout/choose_last_axes.h"

#include <algorithm>
#include <bit>
#include <set>

#include "ir/analysis/index_map.h"
#include "ir/calls/routines.h"
#include "ir/support/disjoint_sets.h"
#include "passes/common/cost_model.h"

namespace xjitc {
namespace {

using Node = AxisGraph::Node;
using Input = AxisGraph::Input;

// Costs are in vector instructions.
constexpr double kMoveCost = 3;         // A load, a store and their address.
constexpr double kTransposeCost = 0.5;  // For each element.
constexpr double kProductCost = 0.5;    // With a tile of sums in registers.
constexpr int64_t kMinExtent = 8;
constexpr int64_t kMaxJoinedRow = 64;
// The estimates are rough, so a close call changes nothing.
constexpr double kMaxRelativeCost = 0.7;
constexpr double kMinGain = 64;
constexpr double kMinShareOfTurning = 0.05;

double Real(int64_t value) { return static_cast<double>(value); }

// The dimension that lies last in memory when `moved` goes there.
int64_t LastDimension(const Dims& dims, int64_t moved = kNoAxis) {
  if (moved != kNoAxis) return moved;
  int64_t last = std::ssize(dims) - 1;
  while (last >= 0 && dims[last] == 1) --last;
  return last;
}

// What each node costs with one axis or another along the lanes.
class WorkModel {
 public:
  WorkModel(const AxisGraph& graph, const Machine& machine) : graph_(graph), machine_(machine) {
    for (const Node& node : graph.nodes) runs_.push_back(PlainRun(node));
  }

  double Cost(int64_t number, int64_t axis) const {
    const Node& node = graph_.nodes[number];
    if (node.op == nullptr || node.movable.empty() || node.op->opcode == kReshape) return 0;
    const Instruction& op = *node.op;
    if (op.opcode == kCustomCall)
      return CallsRoutine(op) && axis == kNoAxis ? TransposingCost(node) : 0;
    if (op.opcode == kDot && axis == kNoAxis) return PlainProductCost(node);
    if (op.opcode == kDot) return ProductCost(node, axis);
    if (IsElementwise(op.opcode)) {
      if (runs_[number] == Product(node.extents)) return 0;
      return OpCost(op.opcode, node.type) *
             Vectors(node, axis == kNoAxis ? runs_[number] : node.extents[axis]);
    }
    int64_t run = axis == kNoAxis ? runs_[number] : node.extents[axis];
    bool is_plain = axis == kNoAxis;
    if (is_plain) axis = LastDimension(node.extents);
    if (axis == kNoAxis) return 0;
    double cost = kMoveCost * Vectors(node, run);
    const Input& first = node.inputs[0];
    if (is_plain && op.opcode == kTranspose && first.axes[LastDimension(first.array.dims)] != axis)
      cost += kTransposeCost * first.elements;
    if (op.opcode == kReduce && Contains(op.as<ReduceAttrs>().dimensions, axis))
      cost += FoldingCost(node, run);
    if (IsScattered(node, axis)) cost += node.frequency * Real(Product(node.extents));
    return cost;
  }

  // Of all its arrays.
  double TransposingCost(const Node& node) const {
    double elements = node.frequency * Real(FirstResult(*node.op).element_count());
    for (const Input& input : node.inputs) elements += input.elements;
    return kTransposeCost * elements;
  }

 private:
  // Where a vector has few lanes, a loop takes several at once, and a short row wastes those too.
  int64_t Lanes(const Node& node) const {
    return std::max<int64_t>(
        machine_.vector_bytes / std::max(ByteWidth(node.type), ByteWidth(kF32)),
        machine_.least_lanes);
  }

  // To cover the node's points in runs of that length.
  double Vectors(const Node& node, int64_t run) const {
    double points = node.frequency;
    for (int64_t extent : node.extents) points *= Real(extent);
    return points / Real(run) * Real(CeilDiv(run, Lanes(node)));
  }

  double FoldingCost(const Node& node, int64_t run) const {
    return node.frequency * Real(FirstResult(*node.op).element_count()) * 2 *
           std::bit_width<uint64_t>(std::min(run, Lanes(node)) - 1);
  }

  // Whether neighbours along `axis` come from, or go to, places far apart.
  static bool IsScattered(const Node& node, int64_t axis) {
    Opcode opcode = node.op->opcode;
    return (opcode == kGather || opcode == kScatter) &&
           Contains(node.inputs[node.inputs.size() / 2].axes, axis);
  }

  double ProductCost(const Node& node, int64_t axis) const {
    const Instruction& dot = *node.op;
    bool is_tiled = axis < dot.shape.rank() &&
                    axis >= std::ssize(dot.as<DotAttrs>().lhs_batch_dims) &&
                    dot.shape.element_count() > node.extents[axis];
    return (is_tiled ? kProductCost : 2 * kProductCost) * Vectors(node, node.extents[axis]) +
           (axis < dot.shape.rank() ? 0 : FoldingCost(node, node.extents[axis])) +
           kMoveCost * node.frequency * Real(dot.shape.element_count()) /
               Real(axis < dot.shape.rank() ? std::min(node.extents[axis], Lanes(node)) : 1);
  }

  // A product takes its best axis, and transposes the operands that do not have it last.
  double PlainProductCost(const Node& node) const {
    double least = kMoveCost * Vectors(node, 1);
    for (int64_t axis : node.movable) {
      double cost = ProductCost(node, axis);
      for (const Input& input : node.inputs) {
        int64_t d = DimensionOf(input.axes, axis);
        if (d != kNoAxis && d != LastDimension(input.array.dims))
          cost += kTransposeCost * input.elements;
      }
      const Shape& result = node.op->shape;
      if (axis < LastDimension(result.dims)) cost += node.frequency * Real(result.element_count());
      least = std::min(least, cost);
    }
    return least;
  }

  // Whether the lanes can hold several of its rows: see `passes/scheduling/cpu/short_rows.h`.
  static bool JoinsRows(const Node& node) {
    int64_t last = std::ssize(node.extents) - 1;
    if (last < 1 || node.extents[last - 1] < kMinShortRows || node.extents[last] == 1 ||
        node.extents[last] > kMaxJoinedRow) {
      return false;
    }
    if (node.op->opcode == kBroadcast) return Contains(node.inputs[0].axes, last);
    return node.op->opcode == kReduce && !Contains(node.op->as<ReduceAttrs>().dimensions, last);
  }

  // How many points in a row a kernel that holds the node can take along the lanes, as arrays lie.
  int64_t PlainRun(const Node& node) const {
    int64_t run = Product(node.extents);
    if (node.op == nullptr || node.movable.empty()) return run;
    if (IsElementwise(node.op->opcode) || node.op->opcode == kReshape) {
      for (const Input& input : node.inputs) {
        const Node& source = graph_.nodes[input.array.node];
        bool is_fused = source.op != nullptr && !IsReduction(source.op->opcode) &&
                        source.extents == input.array.dims && !source.movable.empty();
        if (is_fused) run = std::min(run, runs_[input.array.node]);
      }
      return run;
    }
    if (JoinsRows(node)) return node.extents.end()[-2] * node.extents.back();
    run = 1;
    for (int64_t axis = std::ssize(node.extents) - 1; axis >= 0; --axis) {
      bool is_whole = true;
      for (const Input& input : node.inputs) {
        const Dims& dims = input.array.dims;
        if (Product(dims) == 1) continue;
        int64_t d = DimensionOf(input.axes, axis);
        if (node.extents[axis] > 1 && run > 1 && d == kNoAxis) return run;
        is_whole &= d == kNoAxis ? node.extents[axis] == 1 : dims[d] == node.extents[axis];
        if (node.op->opcode == kTranspose && node.extents[axis] > 1 &&
            RowMajorStrides(dims)[d] != run)
          return run == 1 ? node.extents[axis] : run;
      }
      if (node.op->opcode == kReduce && node.extents[axis] > 1) is_whole = false;
      run *= node.extents[axis];
      if (!is_whole) break;
    }
    return run;
  }

  const AxisGraph& graph_;
  const Machine& machine_;
  Dims runs_;  // By node.
};

// Each node of a family, with its axis there.
using Family = std::map<int64_t, int64_t>;

// The largest arrays join their axes first. A node has at most one axis in a family.
std::vector<Family> FindFamilies(const AxisGraph& graph, const WorkModel& work) {
  std::vector<Family> families;
  std::map<std::pair<int64_t, int64_t>, int64_t> numbers;
  for (int64_t number = 0; number < std::ssize(graph.nodes); ++number) {
    const Node& node = graph.nodes[number];
    for (int64_t axis : node.movable) {
      // An op that would rather have its arrays transposed back ends the family.
      if (node.extents[axis] < kMinExtent ||
          (node.op != nullptr && node.op->opcode == kDot &&
           work.Cost(number, axis) > work.Cost(number, kNoAxis) + work.TransposingCost(node))) {
        continue;
      }
      numbers[{number, axis}] = std::ssize(families);
      families.push_back({{number, axis}});
    }
  }
  std::vector<std::tuple<double, int64_t, int64_t>> meetings;
  for (const auto& [place, reader] : numbers) {
    for (const Input& input : graph.nodes[place.first].inputs) {
      int64_t d = DimensionOf(input.axes, place.second);
      auto writer =
          d == kNoAxis ? numbers.end() : numbers.find({input.array.node, input.array.axes[d]});
      if (writer != numbers.end()) meetings.emplace_back(-input.elements, -reader, writer->second);
    }
  }
  std::ranges::sort(meetings);
  DisjointSets sets;
  std::set<std::pair<int64_t, int64_t>> rivals;
  for (auto [elements, reader, writer] : meetings) {
    int64_t large = sets.Find(-reader);
    int64_t small = sets.Find(writer);
    if (families[large].size() < families[small].size()) std::swap(large, small);
    auto is_shared = [&](const auto& member) { return families[large].contains(member.first); };
    if (rivals.contains({large, small}) || large == small) continue;
    if (std::ranges::any_of(families[small], is_shared)) {
      rivals.insert({large, small});
      continue;
    }
    families[large].merge(families[small]);
    sets.Join(large, small);
  }
  std::erase_if(families, [](const Family& family) { return family.empty(); });
  return families;
}

class Chooser {
 public:
  Chooser(const AxisGraph& graph, const Machine& machine)
      : graph_(graph),
        work_(graph, machine),
        last_(graph.nodes.size(), kNoAxis),
        readers_(graph.nodes.size()) {
    for (int64_t number = 0; number < std::ssize(graph.nodes); ++number) {
      for (const Input& input : graph.nodes[number].inputs)
        readers_[input.array.node].push_back(number);
    }
  }

  Dims Choose() {
    std::vector<Family> families = FindFamilies(graph_, work_);
    std::multimap<double, const Family*, std::greater<>> by_gain;
    for (const Family& family : families | std::views::reverse) {
      if (double gain = Gain(family); gain > 0) by_gain.emplace(gain, &family);
    }
    for (auto [gain, family] : by_gain) {
      Family rest = *family;
      std::erase_if(rest, [&](const auto& member) { return last_[member.first] != kNoAxis; });
      if (Gain(rest) == 0) continue;
      for (auto [number, axis] : rest) last_[number] = axis;
    }
    return last_;
  }

 private:
  // Of reading the inputs that lie in another order than the node takes.
  double EdgeCost(int64_t number) const {
    double cost = 0;
    for (const Input& input : graph_.nodes[number].inputs) {
      const AxisGraph::Array& array = input.array;
      int64_t wanted = DimensionOf(input.axes, last_[number]);
      const Instruction* op = graph_.nodes[number].op;
      bool is_repeated = last_[number] != kNoAxis && wanted == kNoAxis && op->opcode != kScatter;
      if (is_repeated || graph_.nodes[array.node].is_known) continue;
      if (LastDimension(array.dims, wanted) !=
          LastDimension(array.dims, DimensionOf(array.axes, last_[array.node]))) {
        cost += kTransposeCost * input.elements;
      }
    }
    return cost;
  }

  // What moving the family would save, or 0 if that is too little.
  double Gain(const Family& family) {
    std::set<int64_t> touched;
    double before = 0;
    double after = 0;
    double turning = 0;
    for (auto [number, axis] : family) {
      touched.insert(number);
      touched.insert(readers_[number].begin(), readers_[number].end());
      const Node& node = graph_.nodes[number];
      auto has_it_last = [&](const Input& input) {
        int64_t d = DimensionOf(input.axes, axis);
        return d == kNoAxis || d == LastDimension(input.array.dims);
      };
      if (axis == LastDimension(node.extents) && std::ranges::all_of(node.inputs, has_it_last))
        continue;
      before += work_.Cost(number, kNoAxis);
      after += work_.Cost(number, axis);
      if (node.op != nullptr && node.op->opcode == kTranspose)
        turning += work_.Cost(number, kNoAxis) - work_.Cost(number, axis);
    }
    if (before < kMinGain) return 0;
    for (int64_t number : touched) before += EdgeCost(number);
    for (auto [number, axis] : family) last_[number] = axis;
    for (int64_t number : touched) after += EdgeCost(number);
    for (auto [number, axis] : family) last_[number] = kNoAxis;
    // Transpositions that go are a sure gain, however much other work stays.
    bool is_clear = after <= kMaxRelativeCost * before ||
                    (turning >= kMinShareOfTurning * before && before - after >= turning / 2);
    return is_clear && before - after >= kMinGain ? before - after : 0;
  }

  const AxisGraph& graph_;
  WorkModel work_;
  Dims last_;
  std::vector<Dims> readers_;
};

}  // namespace

Dims ChooseLastAxes(const AxisGraph& graph, const Machine& machine) {
  return Chooser(graph, machine).Choose();
}

}  // namespace xjitc
