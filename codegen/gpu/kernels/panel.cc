#include "codegen/gpu/kernels/panel.h"

namespace xjitc::gpu {
namespace {

Value Zeros(Emitter& emitter, ElementType type, int lanes) {
  return Splat(emitter.Constant(Literal(Shape::Array(type))), lanes);
}

// The value of node `id` as `type`, which is its own or its narrow type.
Value GetAs(NestEvaluator& at, NodeId id, ElementType type) {
  const Node& node = at.nest()[id];
  if (node.type == type) return at.Get(id);
  if (node.IsOp(kConvert)) return at.Get(node.inputs[0]);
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

Values FetchPanel(const Panel& panel, const ThreadBlock& block, const NestEvaluator& at,
                  Value first_row, Value first_step) {
  Emitter& b = block.emitter;
  Values share;
  for (int i = 0; i < panel.width * panel.depth / (kBlockThreads * panel.lanes); ++i) {
    auto [row, step] = PlaceOf(panel, block, i);
    row = first_row + Cast(row, first_row.type());
    step = first_step + Cast(step, first_step.type());
    Value inside = b.Constant(kPred, 1);
    if (panel.across.size() % panel.width != 0) inside = inside & (row < panel.across.size());
    if (panel.along.size() % panel.depth != 0) inside = inside & (step < panel.along.size());
    NestEvaluator point = at;
    int row_lanes = panel.fetches_along ? 1 : panel.lanes;
    BindSweep(panel.across, point, row / row_lanes, row_lanes);
    BindSweep(panel.along, point, step / (panel.lanes / row_lanes), panel.lanes / row_lanes);
    Variable value(Zeros(b, panel.type, panel.lanes));
    b.If(inside, [&] { value.Set(GetAs(point, panel.node, panel.type)); });
    share.push_back(value.Get());
  }
  return share;
}

void StashPanel(const Panel& panel, const ThreadBlock& block, const Values& share, Pointer memory) {
  for (int i = 0; i < std::ssize(share); ++i) {
    auto [row, step] = PlaceOf(panel, block, i);
    Pointer first = VectorAt(memory, OffsetInPanel(panel, row, step),
                             panel.fetches_along == panel.lies_along ? panel.lanes : 1);
    if (panel.fetches_along == panel.lies_along) {
      first.Store(share[i]);
      continue;
    }
    for (int lane = 0; lane < panel.lanes; ++lane) {
      (first + lane * panel.pitch()).Store(ExtractLane(share[i], lane));
    }
  }
}

}  // namespace xjitc::gpu
