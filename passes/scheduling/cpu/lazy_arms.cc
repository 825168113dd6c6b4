#include "passes/scheduling/cpu/lazy_arms.h"

#include <bit>
#include <map>

#include "passes/common/cost_model.h"

namespace xjitc {
namespace {

// In instructions. A cheaper arm does not repay the test, and a branch that is hard to predict.
constexpr int kMinCostToSkip = 30;

std::vector<int> CountUses(const Nest& nest) {
  std::vector<int> uses(nest.nodes.size());
  auto count = [&](const std::vector<NodeId>& ids) {
    for (NodeId id : ids) ++uses[id.index];
  };
  for (NodeId id : nest.order) count(ReadBy(nest[id]));
  for (const IndexExpr& limit : nest.limits) count(VariablesOf(limit));
  for (const Store& store : nest.stores) {
    count(Join({store.value}, VariablesOf(store.address)));
    if (store.guard.valid()) count({store.guard});
  }
  // The sine and cosine of one angle share most of their work, so each counts as a use of the
  // other.
  std::map<NodeId, NodeId> first_of_angle;
  for (NodeId id : nest.order) {
    if (!nest[id].IsOp(kSin) && !nest[id].IsOp(kCos)) continue;
    auto [twin, is_new] = first_of_angle.emplace(nest[id].inputs[0], id);
    if (!is_new) count({twin->second, id});
  }
  return uses;
}

// The input that a select on `condition` nearly always picks, if it tests for special floats. Else
// 0.
int UsualArm(const Nest& nest, const Node& condition) {
  if (condition.IsOp(kIsFinite)) return 1;
  if (!condition.IsOp(kCompare) || !IsFloat(nest[condition.inputs[0]].type)) return 0;
  Direction direction = condition.instruction->as<CompareAttrs>().direction;
  if (direction != Direction::kEq && direction != Direction::kNe) return 0;
  bool tests_nan = condition.inputs[0] == condition.inputs[1];
  return (direction == Direction::kEq) == tests_nan ? 1 : 2;
}

// Gives the cost of the nodes that `arm` alone needs, and fills in what those need of the others.
int CostOfArm(const Nest& nest, const std::vector<int>& uses, LazyArm& arm) {
  const Node& select = nest[arm.select];
  int cost = 0;
  std::map<NodeId, int> pending = {{select.inputs[arm.input], 1}};  // With its uses in the arm.
  while (!pending.empty()) {
    auto [id, own_uses] = *pending.rbegin();
    pending.erase(id);
    const Node& node = nest[id];
    // What outer loops compute is there already.
    bool is_hoisted = std::bit_width(node.axes) < std::bit_width(select.axes);
    if (own_uses < uses[id.index] || is_hoisted || node.kind == Node::Kind::kReduced) {
      arm.shared.push_back(id);
      continue;
    }
    cost += NodeCost(nest, node);
    for (NodeId input : ReadBy(node)) ++pending[input];
  }
  return cost;
}

}  // namespace

void PlanLazyArms(Nest& nest) {
  const std::vector<int> uses = CountUses(nest);
  for (NodeId id : nest.order) {
    if (!nest[id].IsOp(kSelect)) continue;
    for (int input : {1, 2}) {
      if (input == UsualArm(nest, nest[nest[id].inputs[0]])) continue;
      LazyArm arm = {id, input};
      if (CostOfArm(nest, uses, arm) >= kMinCostToSkip) nest.lazy_arms.push_back(std::move(arm));
    }
  }
}

}  // namespace xjitc
