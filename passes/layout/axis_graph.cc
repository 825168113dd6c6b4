#include "passes/layout/axis_graph.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/analysis/trip_count.h"
#include "passes/layout/op_axes.h"

namespace xjitc {
namespace {

using Array = AxisGraph::Array;
using Arrays = std::vector<Array>;

class GraphMaker {
 public:
  explicit GraphMaker(const Module& module) : module_(module) {}

  // Its parent has been added.
  bool AddRegion(ComputationId id) {
    const Computation& region = module_[id];
    Entrance entrance = entrances_[id];
    std::vector<Arrays>& values = graph_.values[id];
    auto may_change = [&](InstId tuple) {
      const Instruction& op = region[tuple];
      return op.shape.is_tuple() && op.opcode != kMakeTuple &&
             (IsControlFlow(op) || op.opcode == kParameter ||
              (!values[tuple.index].empty() &&
               !graph_.nodes[values[tuple.index][0].node].movable.empty()));
    };
    for (const Instruction& op : region.instructions) {
      if (op.opcode == kGetTupleElement) {
        const Shape& tuple = region[op.operands[0]].shape;
        if (std::ranges::any_of(tuple.elements, &Shape::is_tuple)) return false;
        values.push_back({values[op.operands[0].index][op.as<TupleIndexAttrs>().index]});
      } else if (std::ranges::any_of(op.operands, may_change)) {
        return false;
      } else if (op.opcode == kParameter && id != module_.entry_id) {
        values.push_back(entrance.parameter);
      } else if (IsControlFlow(op)) {
        if (!IsFlatControlFlow(module_, region, op)) return false;
        values.push_back(AddControlFlow(region, op, values, entrance.frequency));
      } else if (op.opcode == kMakeTuple) {
        Arrays elements;
        for (InstId operand : op.operands)
          elements = Join(std::move(elements), values[operand.index]);
        values.push_back(std::move(elements));
      } else {
        values.push_back(AddOp(region, op, values, entrance.frequency));
      }
    }
    if (may_change(region.root)) return false;
    const Arrays& root = values[region.root.index];
    Feed(entrance.root ? *entrance.root : AddElements(root, /*may_move=*/false), root,
         entrance.frequency);
    return true;
  }

  AxisGraph Finish() { return std::move(graph_); }

 private:
  // What a region's caller has settled.
  struct Entrance {
    Arrays parameter;
    std::optional<Arrays> root;
    double frequency = 1;
  };

  Arrays AddElements(Arrays arrays, bool may_move = true) {
    for (Array& array : arrays) {
      array.node = std::ssize(graph_.nodes);
      array.axes = Sequence(0, std::ssize(array.dims));
      graph_.nodes.push_back({.extents = array.dims, .movable = may_move ? array.axes : Dims()});
    }
    return arrays;
  }

  void Feed(const Arrays& elements, const Arrays& sources, double frequency) {
    for (size_t i = 0; i < elements.size(); ++i) {
      if (sources[i].node == elements[i].node) continue;
      graph_.nodes[elements[i].node].inputs.push_back(
          {sources[i], elements[i].axes,
           frequency * static_cast<double>(Product(sources[i].dims))});
    }
  }

  Arrays AddControlFlow(const Computation& region, const Instruction& op,
                        const std::vector<Arrays>& values, double frequency) {
    auto enter = [&](InstId tuple) {
      Arrays elements = AddElements(values[tuple.index]);
      Feed(elements, values[tuple.index], frequency);
      return elements;
    };
    if (op.opcode == kWhile) {
      Arrays state = enter(op.operands[0]);
      std::optional<Induction> counter = MatchInduction(module_, region, op);
      frequency *= counter ? static_cast<double>(counter->trip_count) : kLikelyTrips;
      entrances_[op.as<WhileAttrs>().body] = {state, state, frequency};
      entrances_[op.as<WhileAttrs>().condition] = {state, std::nullopt, frequency};
      return state;
    }
    Arrays results;
    for (const Shape& shape : op.shape.elements) results.push_back({.dims = shape.dims});
    results = AddElements(std::move(results));
    const std::vector<ComputationId>& branches = op.as<ConditionalAttrs>().branches;
    for (size_t i = 0; i < branches.size(); ++i) {
      entrances_[branches[i]] = {enter(op.operands[i + 1]), results,
                                 frequency / static_cast<double>(branches.size())};
    }
    return results;
  }

  Arrays AddOp(const Computation& region, const Instruction& op, const std::vector<Arrays>& values,
               double frequency) {
    OpAxes axes = AxesOfOp(module_, region, op);
    AxisGraph::Node node = {.op = &op,
                            .extents = std::move(axes.extents),
                            .movable = std::move(axes.movable),
                            .frequency = frequency};
    node.is_known = op.opcode == kConstant || op.opcode == kIota ||
                    (op.opcode == kBroadcast && region[op.operands[0]].shape.rank() == 0);
    if (node.is_known) node.movable.clear();
    for (size_t i = 0; i < op.operands.size(); ++i) {
      for (const Array& array : values[op.operands[i].index]) {
        bool is_described = i < axes.operands.size();
        auto elements = static_cast<double>(Product(array.dims));
        bool reads_part = op.opcode == kSlice || op.opcode == kDynamicSlice || op.opcode == kGather;
        if (reads_part)
          elements = std::min(elements, static_cast<double>(op.shape.element_count()));
        node.inputs.push_back({array,
                               is_described ? axes.operands[i] : Dims(array.dims.size(), kNoAxis),
                               elements * frequency});
      }
    }
    Arrays results;
    for (const Shape& shape : op.shape.Leaves()) {
      Dims own = axes.result;
      own.resize(shape.dims.size(), kNoAxis);
      if (results.empty()) node.type = shape.type;
      results.push_back({std::ssize(graph_.nodes), shape.dims, std::move(own)});
    }
    graph_.nodes.push_back(std::move(node));
    return results;
  }

  const Module& module_;
  AxisGraph graph_;
  std::map<ComputationId, Entrance> entrances_;
};

}  // namespace

std::optional<AxisGraph> MakeAxisGraph(const Module& module, const std::vector<Region>& regions) {
  GraphMaker maker(module);
  for (const Region& region : regions) {
    if (!maker.AddRegion(region.id)) return std::nullopt;
  }
  return maker.Finish();
}

int64_t DimensionOf(const Dims& axes, int64_t axis) {
  return axis != kNoAxis && Contains(axes, axis) ? IndexOf(axes, axis) : kNoAxis;
}

}  // namespace xjitc
