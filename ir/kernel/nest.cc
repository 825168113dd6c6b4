#include "ir/kernel/nest.h"

namespace xjitc {

std::vector<NodeId> VariablesOf(const IndexExpr& index) {
  std::vector<NodeId> clamps;
  index.ForEachVariable([&](int32_t id) {
    if (id < 0) clamps.push_back(NodeOf(id));
  });
  return clamps;
}

std::vector<NodeId> ReadBy(const Node& node) { return Join(node.inputs, VariablesOf(node.index)); }

AxisSet Nest::AxesOfKind(Axis::Kind kind) const {
  AxisSet set = 0;
  for (int axis = 0; axis < axis_count(); ++axis) {
    if (axes[axis].kind == kind) set |= AxisBit(axis);
  }
  return set;
}

std::vector<int> Nest::List(AxisSet set) const {
  std::vector<int> list;
  for (int axis = 0; axis < axis_count(); ++axis) {
    if (set & AxisBit(axis)) list.push_back(axis);
  }
  return list;
}

int64_t Nest::PointCount(AxisSet set) const {
  int64_t count = 1;
  for (int axis : List(set)) count *= axes[axis].extent;
  return count;
}

AxisSet Nest::LoopAxes() const {
  return (AxisBit(axis_count()) - 1) & ~AxesOfKind(Axis::Kind::kGiven);
}

AxisSet Nest::AxesOf(const IndexExpr& index) const {
  AxisSet set = 0;
  index.ForEachVariable(
      [&](int32_t id) { set |= id >= 0 ? AxisBit(id) : (*this)[NodeOf(id)].axes; });
  return set;
}

std::optional<int64_t> Nest::Stride(const IndexExpr& index, int axis) const {
  bool depends_on_data = false;
  index.ForEachVariable([&](int32_t id) {
    if (id < 0 && ((*this)[NodeOf(id)].axes & AxisBit(axis))) depends_on_data = true;
  });
  return depends_on_data ? std::nullopt : index.Stride(axis);
}

std::optional<int64_t> Nest::JointStride(const IndexExpr& index, int outer, int inner) const {
  std::optional<int64_t> stride = Stride(index, inner);
  return stride && Stride(index, outer) == *stride * axes[inner].extent ? stride : std::nullopt;
}

IndexExpr Nest::PartAlong(const IndexExpr& index, int axis) const {
  IndexExpr part;
  for (const IndexExpr::Term& term : index.terms()) {
    if (AxesOf(IndexExpr(term)) & AxisBit(axis)) part = part + IndexExpr(term);
  }
  return part;
}

std::vector<IndexExpr> Nest::LimitsOf(int axis) const {
  std::vector<IndexExpr> found = limits;
  std::erase_if(found, [&](const IndexExpr& limit) {
    auto may_rise = [&](int other) { return Stride(limit, other).value_or(1) > 0; };
    return Stride(limit, axis).value_or(0) >= 0 || std::ranges::any_of(List(LoopAxes()), may_rise);
  });
  return found;
}

AxisSet Nest::LimitedAxes() const {
  AxisSet set = 0;
  for (int axis : List(limits.empty() ? 0 : LoopAxes()))
    set |= LimitsOf(axis).empty() ? 0 : AxisBit(axis);
  return set;
}

std::vector<NodeId> Nest::NodesOfKind(Node::Kind kind) const {
  std::vector<NodeId> found = order;
  std::erase_if(found, [&](NodeId id) { return (*this)[id].kind != kind; });
  return found;
}

std::vector<NodeId> Nest::InnerNodes() const {
  std::vector<NodeId> roots = NodesOfKind(Node::Kind::kReduce);
  for (const Store& store : stores) {
    if (store.inner) roots.push_back(store.value);
  }
  return Needed(roots);
}

std::vector<NodeId> Nest::Needed(const std::vector<NodeId>& roots) const {
  std::vector<bool> needed(nodes.size());
  for (NodeId root : roots) needed[root.index] = true;
  std::vector<NodeId> list;
  for (auto i = static_cast<int32_t>(nodes.size()) - 1; i >= 0; --i) {
    if (!needed[i]) continue;
    list.push_back(NodeId{i});
    for (NodeId input : ReadBy(nodes[i])) needed[input.index] = true;
  }
  return {list.rbegin(), list.rend()};
}

}  // namespace xjitc
