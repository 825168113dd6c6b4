#include "passes/bodies/nest_builder.h"

#include <algorithm>

namespace xjitc {

using Kind = Node::Kind;

NestBuilder::NestBuilder(std::vector<Axis> axes, Dims operand_sizes) {
  CHECK(axes.size() < 8 * sizeof(AxisSet));
  nest_.axes = std::move(axes);
  nest_.operand_sizes = std::move(operand_sizes);
}

NodeId NestBuilder::Constant(const Literal& scalar) {
  return Add({.type = scalar.shape().type, .number = static_cast<int64_t>(scalar.GetBits(0))});
}

NodeId NestBuilder::Boolean(bool value) { return Add({.type = kPred, .number = value ? 1 : 0}); }

NodeId NestBuilder::IndexValue(const IndexExpr& index, ElementType type) {
  if (index.is_constant()) return Constant(Literal::FromInteger(type, index.constant()));
  return Add({.kind = Kind::kIndex, .type = type, .index = index});
}

NodeId NestBuilder::InRange(const Bound& bound) {
  Interval range = bound.value.Range();
  if (range.Within(0, bound.max)) return Boolean(true);
  if (range.max < 0 || range.min > bound.max) return Boolean(false);
  return Add({.kind = Kind::kInRange, .index = bound.value, .number = bound.max});
}

NodeId NestBuilder::Load(int64_t operand, ElementType type, const IndexExpr& address,
                         NodeId guard) {
  if (Known(guard) == false) return Add({.type = type});
  Node load{.kind = Kind::kLoad, .type = type, .index = address, .number = operand};
  if (!Known(guard) && !address.Range().Within(0, nest_.operand_sizes[operand] - 1)) {
    load.inputs = {guard};
  }
  return Add(std::move(load));
}

NodeId NestBuilder::Op(const Instruction& instruction, std::vector<NodeId> inputs) {
  if (instruction.opcode == kSelect) return Select(inputs[0], inputs[1], inputs[2]);
  NodeId op = Add({.kind = Kind::kOp,
                   .type = instruction.shape.type,
                   .inputs = std::move(inputs),
                   .opcode = instruction.opcode,
                   .instruction = &instruction});
  // As an index, a count such as that of JAX's random numbers lets its axes merge.
  std::optional<IndexExpr> index = IsNarrow(instruction.shape.type) ? std::nullopt : AsIndex(op);
  return index ? IndexValue(*index, instruction.shape.type) : op;
}

NodeId NestBuilder::Op(Opcode opcode, std::vector<NodeId> inputs) {
  ElementType type = nest_[inputs.back()].type;
  return Add({.kind = Kind::kOp, .type = type, .inputs = std::move(inputs), .opcode = opcode});
}

NodeId NestBuilder::And(NodeId a, NodeId b) {
  if (Known(a) == true || Known(b) == false || a == b) return b;
  if (Known(b) == true || Known(a) == false) return a;
  return Op(kAnd, {a, b});
}

NodeId NestBuilder::Select(NodeId condition, NodeId on_true, NodeId on_false) {
  if (std::optional<bool> known = Known(condition)) return *known ? on_true : on_false;
  const Node& taken = nest_[on_true];
  const Node& other = nest_[on_false];
  bool load_does_it = taken.kind == Kind::kLoad && taken.inputs == std::vector{condition} &&
                      other.kind == Kind::kConstant && other.number == 0;
  if (load_does_it || on_true == on_false) return on_true;
  return Op(kSelect, {condition, on_true, on_false});
}

std::optional<IndexExpr> NestBuilder::AsIndex(NodeId id, int depth) const {
  const Node& node = nest_[id];
  std::optional<IndexExpr> index = node.kind == Kind::kIndex      ? node.index
                                   : node.kind == Kind::kConstant ? IndexExpr(node.number)
                                                                  : AsIndexArithmetic(node, depth);
  // Larger values would wrap, or stand for negative ones.
  auto largest = static_cast<int64_t>((uint64_t{1} << (BitWidth(node.type) - 1)) - 1);
  return index && IsInteger(node.type) && index->Range().Within(0, largest) ? index : std::nullopt;
}

// As the frames of a signal are indexed: `arange(n)[:, None] * hop + arange(length)`.
std::optional<IndexExpr> NestBuilder::AsIndexArithmetic(const Node& op, int depth) const {
  constexpr int kMaxDepth = 8;
  constexpr double kMaxMagnitude = 1 << 30;  // So that a product cannot overflow.
  if (depth == kMaxDepth ||
      !(op.IsOp(kAdd) || op.IsOp(kSubtract) || op.IsOp(kMultiply) || op.IsOp(kConvert))) {
    return std::nullopt;
  }
  std::vector<IndexExpr> inputs;
  for (NodeId input : op.inputs) {
    std::optional<IndexExpr> index = AsIndex(input, depth + 1);
    if (!index || index->Magnitude() > kMaxMagnitude) return std::nullopt;
    inputs.push_back(*index);
  }
  if (op.opcode == kConvert) return inputs[0];
  if (op.opcode != kMultiply)
    return op.opcode == kAdd ? inputs[0] + inputs[1] : inputs[0] - inputs[1];
  if (inputs[0].is_constant()) std::swap(inputs[0], inputs[1]);
  return inputs[1].is_constant() ? std::optional(inputs[0] * inputs[1].constant()) : std::nullopt;
}

IndexExpr NestBuilder::Clamp(NodeId start, int64_t max) {
  if (std::optional<IndexExpr> index = AsIndex(start)) {
    if (index->Range().max <= max) return *index;
    if (index->is_constant()) return max;
  }
  NodeId clamp = Add({.kind = Kind::kClamp, .type = kS64, .inputs = {start}, .number = max});
  return IndexExpr::Variable(VariableOf(clamp), max + 1);
}

NodeId NestBuilder::Fits(NodeId start, int64_t max) {
  if (std::optional<IndexExpr> index = AsIndex(start)) return InRange({*index, max});
  return Add({.kind = Kind::kFits, .inputs = {start}, .number = max});
}

NodeId NestBuilder::Add(Node node) {
  Key key{node.kind, node.type, node.opcode, node.number, node.inputs, node.index};
  auto attrs_of = [](const Node& n) { return n.instruction ? n.instruction->attrs : Attrs(); };
  for (auto [entry, end] = known_.equal_range(key); entry != end; ++entry) {
    const Node& other = nest_[entry->second];
    if (other.combiner == node.combiner && attrs_of(other) == attrs_of(node)) return entry->second;
  }
  node.axes = nest_.AxesOf(node.index);
  for (NodeId input : node.inputs) node.axes |= nest_[input].axes;
  if (node.kind == Kind::kReduce) node.axes &= ~nest_.AxesOfKind(Axis::Kind::kReduced);
  NodeId id{static_cast<int32_t>(nest_.nodes.size())};
  nest_.nodes.push_back(std::move(node));
  known_.emplace(std::move(key), id);
  return id;
}

std::optional<bool> NestBuilder::Known(NodeId condition) const {
  const Node& node = nest_[condition];
  if (node.kind != Kind::kConstant) return std::nullopt;
  return node.number != 0;
}

void NestBuilder::AddStore(Store store) {
  if (store.guard.valid() && Known(store.guard) == false) return;
  if (store.guard.valid() && Known(store.guard) == true) store.guard = {};
  nest_.stores.push_back(std::move(store));
}

Nest NestBuilder::Finish() {
  std::vector<NodeId> roots;
  auto add_clamp = [&](int32_t id) {
    if (id < 0) roots.push_back(NodeOf(id));
  };
  for (const Store& store : nest_.stores) {
    roots.push_back(store.value);
    if (store.guard.valid()) roots.push_back(store.guard);
    store.address.ForEachVariable(add_clamp);
  }
  for (const IndexExpr& limit : nest_.limits) limit.ForEachVariable(add_clamp);
  nest_.order = nest_.Needed(roots);
  return std::move(nest_);
}

NodeId NestCopier::Copy(NodeId id) {
  if (!copies_[id.index].valid()) copies_[id.index] = CopyNew(from_[id]);
  return copies_[id.index];
}

IndexExpr NestCopier::Copy(const IndexExpr& index) {
  return index.Substitute([&](int32_t id) {
    if (id >= 0) return coordinates_[id];
    const Node& clamp = from_[NodeOf(id)];
    return to_.Clamp(Copy(clamp.inputs[0]), clamp.number);
  });
}

void NestCopier::CopyLimits() {
  for (const IndexExpr& limit : from_.limits) {
    IndexExpr copy = Copy(limit);
    if (copy.Range().min < 0) to_.nest().limits.push_back(std::move(copy));
  }
}

Store NestCopier::Copy(Store store) {
  store.address = Copy(store.address);
  store.value = Copy(store.value);
  if (store.guard.valid()) store.guard = Copy(store.guard);
  return store;
}

NodeId NestCopier::CopyNew(const Node& node) {
  bool selects = node.kind == Kind::kOp && node.opcode == kSelect;
  if (selects) {
    if (std::optional<bool> known = to_.Known(Copy(node.inputs[0]))) {
      return Copy(node.inputs[*known ? 1 : 2]);
    }
  }
  Node copy = node;
  for (NodeId& input : copy.inputs) input = Copy(input);
  copy.index = Copy(node.index);
  const std::vector<NodeId>& inputs = copy.inputs;
  if (selects) return to_.Select(inputs[0], inputs[1], inputs[2]);
  switch (node.kind) {
    case Kind::kIndex:
      return to_.IndexValue(copy.index, node.type);
    case Kind::kInRange:
      return to_.InRange({copy.index, node.number});
    case Kind::kFits:
      return to_.Fits(inputs[0], node.number);
    case Kind::kLoad: {
      NodeId guard = inputs.empty() ? to_.Boolean(true) : inputs[0];
      NodeId load = to_.Load(node.number, node.type, copy.index, guard);
      // The load may no longer need its guard, but its users count on the zero.
      return to_.Select(guard, load, to_.Add({.type = node.type}));
    }
    default:
      if (node.kind == Kind::kOp && node.opcode == kAnd && node.type == kPred) {
        return to_.And(inputs[0], inputs[1]);
      }
      return to_.Add(std::move(copy));
  }
}

}  // namespace xjitc
