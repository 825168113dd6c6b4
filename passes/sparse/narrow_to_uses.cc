#include "passes/sparse/narrow_to_uses.h"

#include <algorithm>
#include <set>

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/factors.h"
#include "passes/common/regions.h"
#include "passes/layout/axis_graph.h"
#include "passes/layout/op_axes.h"
#include "passes/simplify/work.h"
#include "passes/sparse/demand.h"

namespace xjitc {
namespace {

// Less is not worth a change to how the ops around it fuse.
constexpr double kMinStepsSpared = 1 << 15;
// The largest share of a value that is worth taking: by cuts, by points that are whole rows, and by
// points that no vector or tile can serve together.
constexpr double kMaxShareOfCuts = 0.8;
constexpr double kMaxShareOfRows = 0.5;
constexpr double kMaxShareOfElements = 1.0 / 16;

bool IsHeavy(const Module& module, const Computation& computation, const Instruction& op) {
  return (op.opcode == kDot || op.opcode == kReduce) &&
         CountSteps(module, computation, op) >= kMinStepsSpared;
}

bool IsSlice(const Instruction& op) { return op.opcode == kSlice || op.opcode == kDynamicSlice; }

// Whether each position along dimension `d` of the result needs only that position of the operands.
bool Carries(const Computation& computation, const Instruction& op, const OpAxes& axes, int64_t d) {
  constexpr Opcode kCarriers[] = {kBroadcast, kTranspose,    kReshape, kReduce,  kDot,
                                  kSlice,     kDynamicSlice, kPad,     kReverse, kConcatenate};
  if (!IsElementwise(op.opcode) && std::ranges::count(kCarriers, op.opcode) == 0) return false;
  if (axes.result.empty() || !Contains(axes.movable, axes.result[d]) ||
      (op.opcode == kPad && op.as<PadAttrs>().padding[d] != PadDimension()) ||
      (op.opcode == kReverse && Contains(op.as<DimensionsAttrs>().dimensions, d))) {
    return false;
  }
  for (size_t i = 0; i < axes.operands.size(); ++i) {
    int64_t own = DimensionOf(axes.operands[i], axes.result[d]);
    if (own != kNoAxis && computation[op.operands[i]].shape.dims[own] != op.shape.dims[d])
      return false;
  }
  return true;
}

// Lets another of the points' dimensions number them.
Tensor MoveCarrier(Tensor x, int64_t from, int64_t to) {
  Dims order = Sequence(0, x.rank());
  std::swap(order[from], order[to]);
  return Transpose(x, order);
}

// A dot of which both factors were taken at the same points, which become a batch.
Tensor DotAtPoints(Tensor dot, Factors factors, const std::vector<Demand>& taken,
                   const Demand& demand) {
  std::array carriers = {taken[0].points.carrier(), taken[1].points.carrier()};
  int64_t batches = std::ssize(factors[0].batch);
  int64_t carrier = std::ranges::min(demand.points.dimensions | std::views::values);
  if (carrier < batches) {
    for (int side : {0, 1})
      factors[side].value =
          MoveCarrier(factors[side].value, carriers[side], factors[side].batch[carrier]);
    return MoveCarrier(DotLike(dot, factors), carrier, demand.points.carrier());
  }
  Dims lost;
  for (int side : {0, 1})
    lost.push_back(FirstFree(factors, side) + IndexOf(factors[side].Free(), carriers[side]));
  for (int side : {0, 1}) factors[side].batch.push_back(carriers[side]);
  Dims order = Complement(lost, dot.rank());  // What each dimension of the new dot stands for.
  order.insert(order.begin() + batches, lost.begin(), lost.end());
  Tensor product =
      Transpose(ExpandDims(DotLike(dot, factors), batches + 1), InversePermutation(order));
  return MoveCarrier(product, lost[0], demand.points.carrier());
}

class Narrower {
 public:
  Narrower(Module& module, const Computation& old)
      : module_(module), old_(old), needs_(old.size()), builder_(module, old.name) {}

  // Says whether anything gains.
  bool Analyze() {
    std::vector<std::optional<Demand>> demands(old_.size());
    demands[old_.root.index] = Demand();
    for (InstId id : old_.ids() | std::views::reverse) {
      const Instruction& op = old_[id];
      for (InstId before : op.control_predecessors) demands[before.index] = Demand();
      Need& need = needs_[id.index] = NeedOf(id, demands[id.index].value_or(Demand()));
      for (size_t i = 0; i < op.operands.size(); ++i) {
        std::optional<Demand>& demand = demands[op.operands[i].index];
        demand = demand ? demand->Meet(need.operands[i]) : need.operands[i];
      }
    }
    for (InstId id : old_.ids()) {
      needs_[id.index].gains =
          !needs_[id.index].result.empty() && (SparesWork(id) || HasOperandThatGains(id));
    }
    return std::ranges::any_of(needs_, &Need::gains);
  }

  // The old ops are all copied, and those that were narrowed are left dead.
  Computation Rebuild() {
    parts_.resize(old_.size());
    for (InstId id : old_.ids()) {
      const Instruction& op = old_[id];
      Builder::Scope scope(builder_);
      for (InstId before : op.control_predecessors) scope.After(values_[before.index]);
      Tensors operands;
      for (InstId operand : op.operands) operands.push_back(values_[operand.index]);
      values_.push_back(builder_.Copy(op, operands));
      if (needs_[id.index].gains || !HasOperandThatGains(id)) continue;
      BuildParts(op.operands[0]);
      scope.DerivedFrom(op);
      const Demand& demand = needs_[id.index].operands[0];
      Tensor part = PartOf(op.operands[0], demand);
      values_.back() = op.opcode == kGather ? FinishGather(op, part, demand.points) : part;
    }
    Computation result = builder_.Release(values_[old_.root.index]);
    RemoveDeadInstructions(module_, result);
    return result;
  }

 private:
  struct Need {
    Demand result;  // The part that the op will compute, if it gains.
    std::vector<Demand> operands;
    bool gains = false;
  };

  Need NeedOf(InstId id, const Demand& demand) const {
    const Instruction& op = old_[id];
    Need need = {.operands = std::vector<Demand>(op.operands.size())};
    if (!op.shape.is_array() || op.shape.element_count() == 0) return need;
    if (!demand.empty() && op.control_predecessors.empty()) {
      OpAxes axes = AxesOfOp(module_, old_, op);
      need.result = demand.Move(
          [&](int64_t d) { return Carries(old_, op, axes, d) ? std::optional(d) : std::nullopt; });
      if (need.result.points != demand.points) need.result.points = {};
      for (size_t i = 0; i < axes.operands.size(); ++i) {
        need.operands[i] = need.result.Move([&](int64_t d) {
          int64_t own = DimensionOf(axes.operands[i], axes.result[d]);
          return own == kNoAxis ? std::nullopt : std::optional(own);
        });
      }
    }
    if (op.opcode == kGather) need.operands[0] = OwnDemand(old_, id);
    if (IsSlice(op)) need.operands[0].cuts.merge(OwnDemand(old_, id).cuts);
    return need;
  }

  bool SparesWork(InstId id) const {
    const Instruction& op = old_[id];
    const Need& need = needs_[id.index];
    if (!IsHeavy(module_, old_, op)) return false;
    double share = static_cast<double>(Product(need.result.Narrow(op.shape.dims))) /
                   static_cast<double>(op.shape.element_count());
    if (need.result.points.empty()) return share <= kMaxShareOfCuts;
    bool takes_rows =
        !TakesPairs(id) && std::ranges::count(need.result.points.dimensions | std::views::values,
                                              op.shape.rank() - 1) == 0;
    return share <= (takes_rows ? kMaxShareOfRows : kMaxShareOfElements);
  }

  // Whether the points pick from both factors of a dot.
  bool TakesPairs(InstId id) const {
    return old_[id].opcode == kDot &&
           std::ranges::none_of(needs_[id.index].operands,
                                [](const Demand& demand) { return demand.points.empty(); });
  }

  bool HasOperandThatGains(InstId id) const {
    return std::ranges::any_of(old_[id].operands,
                               [&](InstId operand) { return needs_[operand.index].gains; });
  }

  // Of `last`, and of all that it needs. This waits for a user, which comes after its indices.
  void BuildParts(InstId last) {
    std::set<InstId> missing;
    for (std::vector pending = {last}; !pending.empty();) {
      InstId id = pending.back();
      pending.pop_back();
      if (needs_[id.index].gains && !parts_[id.index].valid() && missing.insert(id).second)
        pending = Join(std::move(pending), old_[id].operands);
    }
    for (InstId id : missing) parts_[id.index] = BuildPart(id);
  }

  Tensor PartOf(InstId id, const Demand& demand) const {
    const Need& need = needs_[id.index];
    return need.gains ? TakePart(parts_[id.index], demand.After(need.result), values_)
                      : TakePart(values_[id.index], demand, values_);
  }

  Tensor BuildPart(InstId id) {
    const Instruction& op = old_[id];
    const Need& need = needs_[id.index];
    Builder::Scope scope(builder_);
    scope.DerivedFrom(op);
    Tensors operands;
    for (size_t i = 0; i < op.operands.size(); ++i)
      operands.push_back(PartOf(op.operands[i], need.operands[i]));
    if (IsSlice(op)) return operands[0];
    if (TakesPairs(id)) {
      Factors factors = FactorsOf(values_[id.index]);
      for (int side : {0, 1}) factors[side].value = operands[side];
      return DotAtPoints(values_[id.index], factors, need.operands, need.result);
    }
    Dims dims = need.result.Narrow(op.shape.dims);
    if (op.opcode == kBroadcast && !need.operands[0].points.empty()) {
      const Dims& dimensions = op.as<DimensionsAttrs>().dimensions;
      int64_t from = dimensions[need.operands[0].points.carrier()],
              to = need.result.points.carrier();
      std::swap(dims[from], dims[to]);
      return MoveCarrier(Broadcast(operands[0], dims, dimensions), from, to);
    }
    return Reissue(builder_, op, operands, op.attrs, Shape::Array(op.shape.type, dims));
  }

  Module& module_;
  const Computation& old_;
  std::vector<Need> needs_;
  Builder builder_;
  Tensors values_;  // The copy of each old instruction so far.
  Tensors parts_;
};

}  // namespace

absl::Status NarrowToUses(Module& module, const PassOptions& /*options*/) {
  ForEachRegion(module, [&](const Region& region) {
    Computation& old = module[region.id];
    auto is_heavy = [&](const Instruction& op) { return IsHeavy(module, old, op); };
    if (std::ranges::none_of(old.instructions, is_heavy)) return;
    Narrower narrower(module, old);
    if (!narrower.Analyze()) return;
    Computation narrowed = narrower.Rebuild();
    old.instructions = std::move(narrowed.instructions);
    old.root = narrowed.root;
  });
  return absl::OkStatus();
}

}  // namespace xjitc
