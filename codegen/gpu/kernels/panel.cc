#include "codegen/gpu/kernels/panel.h"

#include "codegen/emit/convert.h"

namespace xjitc::gpu {
namespace {

Value Zeros(Emitter& emitter, ElementType type, int lanes) {
  return Splat(emitter.Constant(Literal(Shape::Array(type))), lanes);
}

// Whether each vector that is fetched goes to shared memory element by element, a line for each.
bool IsTurned(const Panel& panel) { return panel.fetches_along != panel.lies_along; }

// The row and step, within the panel, of vector `i` of this thread's share.
std::pair<Value, Value> PlaceOf(const Panel& panel, const ThreadBlock& block, int i) {
  auto [length, lines] = panel.fetches_along ? std::pair(panel.depth, panel.width)
                                             : std::pair(panel.width, panel.depth);
  // So many neighbouring threads share a line. A swizzle can keep the stores of four apart.
  int group = length / panel.lanes;
  if (panel.is_swizzled && IsTurned(panel)) group = std::min(group, 4);
  Value number = block.thread + i * kBlockThreads;
  Value line = number / group % lines;
  Value position = (number / (group * lines) * group + number % group) * panel.lanes;
  return panel.fetches_along ? std::pair(line, position) : std::pair(position, line);
}

}  // namespace

Value OffsetInPanel(const Panel& panel, Value row, Value step) {
  auto [line, position] = panel.lies_along ? std::pair(row, step) : std::pair(step, row);
  if (!panel.is_swizzled) return line * panel.pitch() + position;
  // Eight lines that `ldmatrix` reads, or four that are read across by words, meet in no bank.
  int run = kVectorBytes / ByteWidth(panel.type);
  int runs = panel.pitch() / run;
  Value turn = panel.type == kF32 && !panel.lies_along
                   ? line % 4 * 2
                   : line / std::max(8 / runs, 1) % std::min(runs, 8);
  if (IsTurned(panel) && panel.lanes >= 8) turn = turn ^ line / panel.lanes % 4;
  Value part = position / panel.pitch();
  return (part * panel.line_count() + line) * panel.pitch() +
         (position % panel.pitch() ^ turn * run);
}

// A swizzle repeats after eight lines, and Hopper takes it from the bits of the address.
Pointer AllocatePanels(ThreadBlock& block, const Panel& panel, int64_t count) {
  int alignment = panel.is_swizzled ? 8 * panel.pitch() * ByteWidth(panel.type) : kVectorBytes;
  return block.shared.Allocate(panel.type, count * panel.size(), alignment);
}

Value GetAs(NestEvaluator& at, NodeId id, ElementType type) {
  const Node& node = at.nest()[id];
  if (node.type == type) return at.Get(id);
  if (node.IsOp(kConvert)) {
    bool is_source = at.nest()[node.inputs[0]].type == type;
    return is_source ? at.Get(node.inputs[0]) : Convert(at.Get(id), type);
  }
  Value inside = at.Get(node.inputs[0]);
  Value value = GetAs(at, node.inputs[1], type);
  return Select(inside, value, Zeros(at.emitter(), type, 1));
}

PanelTransfer::PanelTransfer(const Panel& panel, const ThreadBlock& block, const NestEvaluator& at,
                             Value first_row, Value first_step, Pointer memory)
    : panel_(panel), block_(block), memory_(memory) {
  Emitter& b = block.emitter;
  for (int i = 0; i < panel.width * panel.depth / (kBlockThreads * panel.lanes); ++i) {
    auto [row, step] = PlaceOf(panel, block, i);
    Value place = OffsetInPanel(panel, row, step);
    row = first_row + Cast(row, first_row.type());
    step = first_step + Cast(step, first_step.type());
    Value inside = b.Constant(kPred, 1);
    if (panel.across.size() % panel.width != 0) inside = inside & (row < panel.across.size());
    if (panel.along.size() % panel.depth != 0) inside = inside & (step < panel.along.size());
    NestEvaluator point = at;
    int row_lanes = panel.fetches_along ? 1 : panel.lanes;
    BindSweep(panel.across, point, row / row_lanes, row_lanes);
    BindSweep(panel.along, point, step / (panel.lanes / row_lanes), panel.lanes / row_lanes);
    if (panel.copied_load.valid()) {
      const Node& load = at.nest()[panel.copied_load];
      Variable offset(b.Index(-1));
      b.If(inside, [&] {
        Value own = point.Offset(load.index);
        offset.Set(load.inputs.empty() ? own : Select(point.Get(load.inputs[0]), own, -1));
      });
      Value is_wanted = load.inputs.empty() ? inside : offset.Get() >= 0;
      StartCopy(memory + place, point.operand(load.number) + Select(is_wanted, offset.Get(), 0),
                is_wanted);
      continue;
    }
    Variable& value = share_.emplace_back(Zeros(b, panel.type, panel.lanes));
    b.If(inside, [&] { value.Set(GetAs(point, panel.node, panel.type)); });
  }
}

void PanelTransfer::Finish() const {
  for (int i = 0; i < std::ssize(share_); ++i) {
    auto [row, step] = PlaceOf(panel_, block_, i);
    Value vector = share_[i].Get();
    if (!IsTurned(panel_)) {
      VectorAt(memory_, OffsetInPanel(panel_, row, step), panel_.lanes).Store(vector);
      continue;
    }
    for (int lane = 0; lane < panel_.lanes; ++lane) {
      Value place = panel_.fetches_along ? OffsetInPanel(panel_, row, step + lane)
                                         : OffsetInPanel(panel_, row + lane, step);
      (memory_ + place).Store(ExtractLane(vector, lane));
    }
  }
}

// Round i starts on panel i, in the room that the round before has used. So one barrier a round
// keeps writers apart from readers.
void ForEachPanel(
    ThreadBlock& block, const std::vector<const Panel*>& panels, int stages, Value first, Value end,
    absl::FunctionRef<PanelTransfer(size_t factor, Value number, Pointer memory)> start,
    absl::FunctionRef<void(Value number, const Pointers& memory)> use) {
  Emitter& b = block.emitter;
  bool copies =
      std::ranges::any_of(panels, [](const Panel* panel) { return panel->copied_load.valid(); });
  block.shared.Scope([&] {
    Pointers rooms;
    for (const Panel* panel : panels) rooms.push_back(AllocatePanels(block, *panel, stages));
    auto memory_of = [&](Value number) {
      Pointers memory;
      for (size_t i = 0; i < panels.size(); ++i)
        memory.push_back(
            (rooms[i] + Cast(number, kU32) % stages * panels[i]->size()).Aligned(kVectorBytes));
      return memory;
    };
    b.For(first, end + (stages - 1), 1, [&](Value round) {
      Pointers memory = memory_of(round);
      std::vector<PanelTransfer> transfers;
      b.If(round < end, [&] {
        for (size_t i = 0; i < panels.size(); ++i) transfers.push_back(start(i, round, memory[i]));
      });
      if (copies) CommitCopies(b);
      b.If(round >= first + (stages - 1),
           [&] { use(round - (stages - 1), memory_of(round - (stages - 1))); });
      b.If(round < end, [&] { std::ranges::for_each(transfers, &PanelTransfer::Finish); });
      if (copies) AwaitCopies(b, stages - 2);
      if (panels[0]->is_swizzled) ShowToWarpGroups(b);
      Barrier(b);
    });
  });
}

}  // namespace xjitc::gpu
