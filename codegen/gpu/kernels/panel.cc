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

// Where a panel lies within the last axis of the sum, all threads share the other coordinates.
void BindSteps(const Panel& panel, NestEvaluator& at, Value first, Value own, int lanes) {
  Sweep outer = panel.along;
  int64_t extent = outer.extents.back();
  if (outer.axes.size() == 1 || extent % panel.depth != 0)
    return BindSweep(panel.along, at, (first + own) / lanes, lanes);
  BindSweep({at.nest(), AxisBit(outer.axes.back())}, at, (first % extent + own) / lanes, lanes);
  outer.axes.pop_back();
  outer.extents.pop_back();
  BindSweep(outer, at, first / extent);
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
    Value own_step = Cast(step, first_step.type());
    step = first_step + own_step;
    Value inside = b.Constant(kPred, 1);
    if (panel.across.size() % panel.width != 0) inside = inside & (row < panel.across.size());
    if (panel.along.size() % panel.depth != 0) inside = inside & (step < panel.along.size());
    NestEvaluator point = at;
    int row_lanes = panel.fetches_along ? 1 : panel.lanes;
    BindSweep(panel.across, point, row / row_lanes, row_lanes);
    BindSteps(panel, point, first_step, own_step, panel.lanes / row_lanes);
    if (panel.copied_load.valid()) {
      const Node& load = at.nest()[panel.copied_load];
      Variable offset(b.Index(0));
      Variable is_wanted(b.Constant(kPred, 0));
      // A place outside the factor has an address too, unless that takes a load.
      auto is_load = [&](NodeId id) { return at.nest()[id].kind == Node::Kind::kLoad; };
      bool is_harmless = std::ranges::count_if(at.nest().Needed({panel.copied_load}), is_load) == 1;
      b.If(is_harmless ? b.Constant(kPred, 1) : inside, [&] {
        offset.Set(point.Offset(load.index));
        is_wanted.Set(load.inputs.empty() ? inside : inside & point.Get(load.inputs[0]));
      });
      StartCopy(memory + place, point.operand(load.number) + offset.Get(), is_wanted.Get());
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

// Each round fetches into the room of a panel that all threads had finished before its barrier. So
// one barrier a round keeps writers apart from readers.
void ForEachPanel(ThreadBlock& block, const std::vector<const Panel*>& panels, int stages,
                  Value first, Value end, const PanelWork& work) {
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
    // The loads are issued before `meanwhile`, and awaited after it.
    auto fetch = [&](Value number, absl::FunctionRef<void()> meanwhile) {
      Pointers memory = memory_of(number);
      std::vector<PanelTransfer> transfers;
      b.If(number < end, [&] {
        for (size_t i = 0; i < panels.size(); ++i)
          transfers.push_back(work.fetch(i, number, memory[i]));
      });
      if (copies) CommitCopies(b);
      meanwhile();
      b.If(number < end, [&] { std::ranges::for_each(transfers, &PanelTransfer::Finish); });
    };
    int lead = stages - 1;
    b.For(first, first + lead, 1, [&](Value number) { fetch(number, [] {}); });
    b.For(first, end, 1, [&](Value number) {
      if (copies) AwaitCopies(b, lead - 1);
      if (work.start) ShowToWarpGroups(b);
      Barrier(b);
      if (work.start) work.start(number, memory_of(number));
      fetch(number + lead, [&] { work.use(number, memory_of(number)); });
    });
    Barrier(b);
  });
}

}  // namespace xjitc::gpu
