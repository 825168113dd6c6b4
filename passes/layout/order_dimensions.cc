#include "passes/layout/order_dimensions.h"

#include <algorithm>

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/layout/choose_last_axes.h"
#include "passes/layout/op_axes.h"
#include "passes/simplify/constant_folder.h"

namespace xjitc {
namespace {

using Arrays = std::vector<AxisGraph::Array>;

// Builds one region anew, with the axes that were chosen last.
class RegionRebuilder {
 public:
  RegionRebuilder(Module& module, const AxisGraph& graph, const Dims& last, const Region& region,
                  FoldingBudget& budget)
      : module_(module),
        graph_(graph),
        last_(last),
        region_(region),
        old_(module[region.id]),
        arrays_(graph.values.at(region.id)),
        builder_(module, old_.name),
        constants_(budget) {}

  Computation Run() {
    for (InstId id : old_.ids()) {
      Builder::Scope scope(builder_);
      scope.DerivedFrom(old_[id]);
      values_.push_back(Rebuild(id));
    }
    bool is_condition = old_.result_shape().is_array();
    Computation result = builder_.Release(
        is_condition || !region_.parent.valid()
            ? Plain(old_.root)
            : TupleFor(old_.root, graph_.values.at(region_.parent)[region_.caller.index]));
    RemoveDeadInstructions(module_, result);
    return result;
  }

 private:
  int64_t MovedDimension(const AxisGraph::Array& array) const {
    return DimensionOf(array.axes, last_[array.node]);
  }

  // The array `id` with dimension `wanted` last.
  Tensor Ordered(InstId id, int64_t wanted) {
    const AxisGraph::Array& array = arrays_[id.index][0];
    auto [entry, is_new] = ordered_.try_emplace({id, wanted});
    if (!is_new) return entry->second;
    int64_t rank = std::ssize(array.dims);
    Dims order = Pick(InversePermutation(OrderWithLast(MovedDimension(array), rank)),
                      OrderWithLast(wanted, rank));
    Tensor x = values_[id.index];
    if (std::ranges::is_sorted(order)) return entry->second = x;
    if (x.opcode() == kBroadcast && x.operand(0).rank() == 0)
      return entry->second = Broadcast(x.operand(0), Pick(x.dims(), order));
    Tensor turned = Transpose(x, order);
    std::optional<Literal> known =
        x.opcode() == kConstant ? constants_.ValueOf(turned) : std::nullopt;
    return entry->second = known ? Constant(builder_, *std::move(known)) : turned;
  }

  // The value `id` as it was.
  Tensor Plain(InstId id) {
    const Instruction& op = old_[id];
    if (op.shape.is_array()) return Ordered(id, kNoAxis);
    if (op.opcode != kMakeTuple) return values_[id.index];
    Tensors elements;
    for (InstId operand : op.operands) elements.push_back(Plain(operand));
    return MakeTuple(builder_, elements);
  }

  Tensor TupleFor(InstId tuple, const Arrays& wanted) {
    Tensors elements;
    for (InstId operand : old_[tuple].operands)
      elements.push_back(Ordered(operand, MovedDimension(wanted[elements.size()])));
    return MakeTuple(builder_, elements);
  }

  const Arrays& ParameterOf(ComputationId region) const {
    return graph_.values.at(region)[module_[region].Parameters()[0].index];
  }

  Shape TupleShape(InstId id) const {
    Shape shape = old_[id].shape;
    for (size_t i = 0; i < shape.elements.size(); ++i) {
      Shape& element = shape.elements[i];
      Dims order = OrderWithLast(MovedDimension(arrays_[id.index][i]), element.rank());
      element = Shape::Array(element.type, Pick(element.dims, order));
    }
    return shape;
  }

  Tensor Rebuild(InstId id) {
    const Instruction& op = old_[id];
    if (op.opcode == kMakeTuple) return {};  // Each user makes its own.
    if (op.opcode == kGetTupleElement) {
      int64_t index = op.as<TupleIndexAttrs>().index;
      const Instruction& source = old_[op.operands[0]];
      if (source.opcode == kMakeTuple) return values_[source.operands[index].index];
      Tensor tuple = values_[op.operands[0].index];
      return Reissue(builder_, op, {tuple}, op.attrs, tuple.shape().elements[index]);
    }
    Tensors operands;
    if (op.opcode == kWhile) operands = {TupleFor(op.operands[0], arrays_[id.index])};
    if (op.opcode == kConditional) {
      operands = {Plain(op.operands[0])};
      for (ComputationId branch : op.as<ConditionalAttrs>().branches)
        operands.push_back(TupleFor(op.operands[operands.size()], ParameterOf(branch)));
    }
    if (IsControlFlow(op) || (op.opcode == kParameter && region_.parent.valid()))
      return Reissue(builder_, op, operands, op.attrs, TupleShape(id));

    int64_t node = arrays_[id.index].empty() ? kNoAxis : arrays_[id.index][0].node;
    if (node == kNoAxis || last_[node] == kNoAxis) {
      for (InstId operand : op.operands) operands.push_back(Plain(operand));
      return builder_.Copy(op, operands);
    }
    for (const AxisGraph::Input& input : graph_.nodes[node].inputs)
      operands.push_back(
          Ordered(op.operands[operands.size()], DimensionOf(input.axes, last_[node])));
    Tensor moved = WithAxisLast(builder_, op, AxesOfOp(module_, old_, op), last_[node], operands);
    // A call or a loop that reads a transpose would get a copy, even if nothing is left to move.
    bool is_undone = moved.opcode() == kTranspose &&
                     std::ranges::is_sorted(moved.attrs<DimensionsAttrs>().dimensions);
    return is_undone ? moved.operand(0) : moved;
  }

  Module& module_;
  const AxisGraph& graph_;
  const Dims& last_;
  const Region& region_;
  const Computation& old_;
  const std::vector<Arrays>& arrays_;
  Builder builder_;
  ConstantFolder constants_;
  Tensors values_;  // By `InstId::index`.
  std::map<std::pair<InstId, int64_t>, Tensor> ordered_;
};

}  // namespace

absl::Status OrderDimensions(Module& module, const PassOptions& options) {
  // Kernels stop at a run's sizes by the dimensions that padding left them along.
  if (options.target.is_gpu() || module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  std::vector<Region> regions = ForEachRegion(module, [](const Region&) {});
  std::optional<AxisGraph> graph = MakeAxisGraph(module, regions);
  if (!graph) return absl::OkStatus();
  Dims last = ChooseLastAxes(*graph, options.target.cpu);
  if (std::ranges::count(last, kNoAxis) == std::ssize(last)) return absl::OkStatus();
  FoldingBudget budget;
  std::vector<Computation> rebuilt;
  for (const Region& region : regions)
    rebuilt.push_back(RegionRebuilder(module, *graph, last, region, budget).Run());
  for (size_t i = 0; i < regions.size(); ++i) module[regions[i].id] = std::move(rebuilt[i]);
  return absl::OkStatus();
}

}  // namespace xjitc
