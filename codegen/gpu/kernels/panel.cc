#include "codegen/gpu/kernels/panel.h"

namespace xjitc::gpu {
namespace {

bool IsOp(const Node& node, Opcode opcode) {
  return node.kind == Node::Kind::kOp && node.opcode == opcode;
}

// Padding, as a convolution has it.
bool IsPadded(const Nest& nest, const Node& node) {
  if (!IsOp(node, kSelect)) return false;
  const Node& padding = nest[node.inputs[2]];
  return padding.kind == Node::Kind::kConstant && padding.number == 0;
}

Value Zeros(Emitter& emitter, ElementType type, int lanes) {
  return Splat(emitter.Constant(Literal(Shape::Array(type))), lanes);
}

// The value of node `id` as `type`, which is its own or its narrow type.
Value GetAs(NestEvaluator& at, NodeId id, ElementType type) {
  const Node& node = at.nest()[id];
  if (node.type == type) return at.Get(id);
  if (IsOp(node, kConvert)) return at.Get(node.inputs[0]);
  Value inside = at.Get(node.inputs[0]);
  Value value = GetAs(at, node.inputs[1], type);
  return Select(inside, value, Zeros(at.emitter(), type, 1));
}

// The row and step, within the panel, of vector `i` of this thread's share.
std::pair<Value, Value> PlaceOf(const Panel& panel, const ThreadBlock& block, int i) {
  int vectors_per_line = (panel.fetches_along ? panel.depth : panel.width) / panel.lanes;
  Value line = block.thread / vectors_per_line + i * kBlockThreads / vectors_per_line;
  Value position = block.thread % vectors_per_line * panel.lanes;
  return panel.fetches_along ? std::pair(line, position) : std::pair(position, line);
}

}  // namespace

std::optional<ElementType> NarrowTypeOf(const Nest& nest, NodeId id) {
  const Node& node = nest[id];
  if (IsPadded(nest, node)) return NarrowTypeOf(nest, node.inputs[1]);
  if (!IsOp(node, kConvert)) return std::nullopt;
  ElementType type = nest[node.inputs[0]].type;
  bool is_exact =
      (node.type == kF32 && (type == kF16 || type == kBF16)) || (node.type == kS32 && type == kS8);
  return is_exact ? std::optional(type) : std::nullopt;
}

void Panel::FollowLoads(std::optional<int> axis) {
  fetches_along = !across.ends_with(axis);
  int limit = std::min(kVectorBytes / ByteWidth(type), width * depth / kBlockThreads);
  const Sweep& fastest = fetches_along ? along : across;
  lanes = fastest.ends_with(axis) ? fastest.FitLanes(limit) : 1;
}

Values Panel::Fetch(const ThreadBlock& block, const NestEvaluator& at, Value first_row,
                    Value first_step) const {
  Emitter& b = block.emitter;
  Values share;
  for (int i = 0; i < width * depth / (kBlockThreads * lanes); ++i) {
    auto [row, step] = PlaceOf(*this, block, i);
    row = first_row + Cast(row, first_row.type());
    step = first_step + Cast(step, first_step.type());
    Value inside = b.Constant(kPred, 1);
    if (across.size() % width != 0) inside = inside & (row < across.size());
    if (along.size() % depth != 0) inside = inside & (step < along.size());
    NestEvaluator point = at;
    int row_lanes = fetches_along ? 1 : lanes;
    across.Bind(point, row / row_lanes, row_lanes);
    along.Bind(point, step / (lanes / row_lanes), lanes / row_lanes);
    Variable value(Zeros(b, type, lanes));
    b.If(inside, [&] { value.Set(GetAs(point, node, type)); });
    share.push_back(value.Get());
  }
  return share;
}

void Panel::Stash(const ThreadBlock& block, const Values& share, Pointer memory) const {
  for (int i = 0; i < std::ssize(share); ++i) {
    auto [row, step] = PlaceOf(*this, block, i);
    Pointer first = VectorAt(memory, Offset(row, step), fetches_along == lies_along ? lanes : 1);
    if (fetches_along == lies_along) {
      first.Store(share[i]);
      continue;
    }
    for (int lane = 0; lane < lanes; ++lane) {
      (first + lane * pitch()).Store(ExtractLane(share[i], lane));
    }
  }
}

}  // namespace xjitc::gpu
