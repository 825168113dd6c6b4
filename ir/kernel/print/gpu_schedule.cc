#include "ir/kernel/print/schedules.h"
#include "ir/support/overloaded.h"

#include "absl/strings/str_join.h"

namespace xjitc {
namespace {

using namespace gpu;

void PrintGrid(const Grid& grid, Outline& out);
void PrintLaunches(const Schedule& schedule, Outline& out);

// Each of these goes on with the grid's line.

void Print(const SideBySide& all, Outline& out) {
  out.More(" side by side");
  for (const Grid& grid : all.grids) PrintGrid(grid, out);
}

void Print(const MapGrid& map, Outline& out) {
  out.More(" sweep=%s lanes=%d vectors=%d:%d", AxesText(map.sweep.axes), map.lanes, map.first,
           map.first + map.count);
  PrintNestIfNew(map.nest, out);
}

void Print(const TransposeGrid& turn, Outline& out) {
  out.More(" stores_along=i%d loads_along=i%d transposes=[%s]", turn.store_axis, turn.load_axis,
           NodesText(turn.nest, turn.loads));
  PrintNestIfNew(turn.nest, out);
}

void Print(const ReduceGrid& reduce, Outline& out) {
  out.More(" outputs=%dx%d steps=%dx%d team=%d splits=%d", reduce.outputs, reduce.output_lanes,
           reduce.steps, reduce.step_lanes, reduce.team, reduce.splits);
  if (reduce.batch > 1) out.More(" batch=%d", reduce.batch);
  if (reduce.joins_parts) out.More(" joins_parts");
  if (reduce.reads_parts) return out.More(" reads_parts");
  out.More(" parallel=%s reduced=%s", AxesText(reduce.parallel.axes),
           AxesText(reduce.reduced.axes));
  PrintNestIfNew(reduce.nest, out);
}

void Print(const ProductGrid& product, Outline& out) {
  out.More(" splits=%d sum=%s epilogue_lanes=%d", product.SplitCount(),
           AxesText(product.left.along.axes), product.epilogue_lanes);
  if (product.epilogue_batch > 1) out.More(" epilogue_batch=%d", product.epilogue_batch);
  if (product.uses_warp_groups) out.More(" warp_groups");
  if (product.stages > 2) out.More(" stages=%d", product.stages);
  if (product.joins_parts) out.More(" joins_parts");
  for (const Panel* panel : {&product.left, &product.right}) {
    out.Line("panel %s %s[%d,%d] across=%s lanes=%d%s%s", NodeText(product.nest, panel->node),
             Spelling(panel->type), panel->width, panel->depth, AxesText(panel->across.axes),
             panel->lanes, panel->fetches_along ? " fetches_along" : "",
             panel->lies_along ? " lies_along" : "");
    if (panel->copied_load.valid()) out.More(" copied");
  }
  PrintNestIfNew(product.nest, out);
}

void Print(const EpilogueGrid& epilogue, Outline& out) { out.More(" splits=%d", epilogue.splits); }

void Print(const ScatterGrid& scatter, Outline& out) {
  constexpr const char* kStages[] = {"atomic", "clear", "link", "apply"};
  out.More(" %s%s", kStages[static_cast<int>(scatter.stage)],
           scatter.overwrites ? " overwrites" : "");
  PrintNestIfNew(scatter.nest, out);
}

void Print(const ChainGrid& chain, Outline& out) {
  for (size_t array = 0; array < chain.homes.size(); ++array) {
    if (chain.homes[array] != ChainGrid::kShared)
      out.Line("array%d in temporary%d", array, chain.homes[array]);
  }
  for (const Schedule& link : chain.links) PrintLaunches(link, out);
}

void Print(const ScanGrid& scan, Outline& out) {
  out.More(" %s team=%d segment=%d", LinesText(scan.lines), scan.team, scan.segment_length);
  if (scan.first_temporary) out.More(" of=temporary%d", *scan.first_temporary);
  if (scan.segment_count() > 1) out.More(" totals=temporary%d", scan.totals);
  if (scan.only_totals) out.More(" only_totals");
}

void Print(const SortGrid& sort, Outline& out) {
  out.More(" keys=[%s] tile=%d kept=%d", absl::StrJoin(sort.items.keys, ", "), sort.tile,
           sort.kept);
  if (sort.source) out.More(" from=temporary%d", sort.source->first_temporary);
  if (sort.destination) out.More(" to=temporary%d", sort.destination->first_temporary);
  if (sort.is_bitonic) out.More(" bitonic");
}

void Print(const ExchangeGrid& exchange, Outline& out) {
  out.More(" exchanges=temporary%d", exchange.buffer.first_temporary);
}

void Print(const RadixGrid& radix, Outline& out) {
  constexpr const char* kStages[] = {"count", "sum", "move"};
  out.More(" %s tile=%d shift=%d", kStages[static_cast<int>(radix.stage)], radix.tile(),
           radix.shift);
}

void Print(const AttentionGrid& attention, Outline& out) {
  if (attention.softmax)
    out.More("%s", attention.softmax->weighs_values ? " one_pass" : " running_softmax");
  for (const AttentionGrid::Link& link : attention.links) {
    Switch(
        link,
        [&](const ProductGrid& scores) {
          out.Line("scores");
          Print(scores, out);
        },
        [&](const Nest& nest) { PrintNestIfNew(nest, out); });
  }
  out.Line("and then");
  Print(attention.output, out);
}

void Print(const ThreadGrid& thread, Outline& out) {
  for (const Loops& loops : thread.pieces) PrintNestIfNew(loops.nest, out);
}

void Print(const FftGrid& fft, Outline& out) {
  out.More(" radices=[%s] lines_per_block=%d pitch=%d", absl::StrJoin(fft.radices, ", "),
           fft.lines_per_block, fft.pitch);
}

void PrintGrid(const Grid& grid, Outline& out) {
  out.Line("%s blocks=%d", grid.name, grid.block_count);
  out.Indented([&] { std::visit([&](const auto& work) { Print(work, out); }, grid.work); });
}

void PrintLaunches(const Schedule& schedule, Outline& out) {
  for (size_t i = 0; i < schedule.temporaries.size(); ++i) {
    out.Line("temporary%d %s", i, schedule.temporaries[i].ToString());
  }
  for (const Grid& grid : schedule.grids) PrintGrid(grid, out);
  if (schedule.launches.size() > schedule.grids.size()) {
    out.Line("launches");
    for (auto [grid, argument] : schedule.launches) {
      out.More(" %d", grid);
      if (schedule.grids[grid].takes_argument()) out.More("(%d)", argument);
    }
  }
  if (!schedule.library_call) return;
  out.Line("or cuBLASLt%s%s, where it is installed",
           schedule.library_call->bias ? " with a bias" : "",
           schedule.library_call->addend ? " plus a matrix" : "");
  if (schedule.library_call->epilogue) PrintGrid(*schedule.library_call->epilogue, out);
}

}  // namespace

void PrintSchedule(const gpu::Schedule& schedule, Outline& out) {
  out.Line("on a GPU:");
  out.Indented([&] { PrintLaunches(schedule, out); });
}

}  // namespace xjitc
