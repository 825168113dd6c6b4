#include "ir/kernel/print/schedules.h"

#include "absl/strings/str_join.h"

namespace xjitc {
namespace {

void AddSpread(const char* items, Spread spread, Outline& out) {
  out.More(" %s=%d tasks=%d", items, spread.items, spread.tasks);
}

void AddCells(const char* name, const Cells& cells, Outline& out) {
  for (const Cells::Cut& cut : cells.cuts) out.More(" %s(i%d)=%d", name, cut.axis, cut.count);
}

void AddOrder(const Nest& nest, const LoopSchedule& order, Outline& out) {
  if (order.vector_axis >= 0) out.More(" lanes(i%d)=%d", order.vector_axis, order.lanes);
  if (order.row_axis >= 0) out.More(" rows(i%d)=%d", order.row_axis, order.rows);
  if (order.tile_axis >= 0) {
    out.More(" tile(i%d)=%d transposes=[%s]", order.tile_axis, order.tile,
             NodesText(nest, order.transposed));
  }
  if (order.gate) out.More(" gate=%s", NodeText(nest, order.gate->condition));
  if (order.result_axis >= 0) out.More(" results(i%d)=%d", order.result_axis, order.result_lanes);
  if (order.unrolls_last) out.More(" unrolls_last");
  if (order.unrolls_tile) out.More(" unrolls_tile");
  if (!order.known_inside.empty()) out.More(" peels_ends");
  if (order.masks_always) out.More(" masks_always");
  if (order.sweeps) out.More(" sweeps");
  for (const Prefetch& ahead : Join(order.prefetches, order.lookups)) {
    out.More(" prefetch=%s%d[%s]", ahead.of_result ? "result" : "operand", ahead.array,
             IndexText(nest, ahead.address));
  }
}

void Print(const std::vector<Loops>& pieces, Outline& out) {
  for (const Loops& loops : pieces) {
    out.Line("loops");
    AddOrder(loops.nest, loops.order, out);
    AddCells("cells", loops.cells, out);
    if (loops.in_registers) out.More(" in_registers");
    if (loops.running_sums > 1) out.More(" running_sums=%d", loops.running_sums);
    if (!loops.keeps.empty()) out.More(" skips_if_kept");
    if (loops.rows)
      out.More(" tasks=%d rows_per_task=%d", loops.rows->tasks, loops.rows->rows_per_task);
    if (loops.parts) {
      out.More(" parts=%d", loops.parts->count);
      AddCells("blocks", loops.parts->terms, out);
      AddCells("last_cells", loops.parts->totals, out);
    }
    out.Indented([&] { PrintNestIfNew(loops.nest, out); });
  }
}

void Print(const TiledProduct& product, Outline& out) {
  const Nest& nest = product.nest;
  const ContractionSchedule& tiling = product.tiling;
  out.Line("product lanes(i%d)=%d tile_rows=%d tile_vectors=%d", tiling.column_axis, tiling.lanes,
           tiling.tile_rows, tiling.tile_vectors);
  AddSpread("blocks", product.blocks, out);
  out.Indented([&] {
    out.Line("block tiles=%d panels=%d", tiling.block_tiles, tiling.block_panels);
    if (tiling.panel_axes != 0) out.More(" along %s", AxesText(nest.List(tiling.panel_axes)));
    AddCells("terms", product.terms, out);
    if (product.unroll > 1) out.More(" unroll=%d", product.unroll);
    if (product.neighbours_share_rows) out.More(" neighbours_share_rows");
    out.Line("left %s", NodeText(nest, product.contraction.left));
    if (tiling.packs_left) {
      out.More(" packed");
      AddOrder(nest, tiling.left_loops, out);
    }
    if (product.is_biased) out.More(" biased");
    if (product.trims_zeros) out.More(" trims_zeros");
    out.Line("right %s", NodeText(nest, product.contraction.right));
    if (tiling.packs_right) {
      out.More(" packed");
      AddOrder(nest, tiling.right_loops, out);
    }
    if (product.packs_in_passing) out.More(" in_passing");
    if (product.tiles_per_packing > 0) {
      out.More(" shared_by=%d", product.tiles_per_packing);
      AddSpread("packings", product.packings, out);
    }
    if (tiling.streams_right) out.More(" streamed");
    if (!product.prefetched_loads.empty())
      out.More(" prefetch=[%s]", NodesText(nest, product.prefetched_loads));
    out.Line("epilogue");
    AddOrder(nest, product.epilogue_loops, out);
    if (product.unrolls_epilogue) out.More(" unrolled");
    if (product.gate) out.More(" gate=%s", NodeText(nest, product.gate->condition));
    PrintNestIfNew(nest, out);
  });
}

void Print(const PanelProduct& product, Outline& out) {
  const Nest& nest = product.nest;
  out.Line("panels lanes(i%d)=%d tile_rows=%d block_rows=%d unroll=%d", product.lane_axis,
           product.lanes, product.tile_rows, product.block_rows, product.unroll);
  AddCells("terms", product.terms, out);
  AddSpread("blocks", product.blocks, out);
  out.Indented([&] {
    if (const std::optional<IntegerSums>& sums = product.integers) {
      constexpr const char* kMethods[] = {"bytes", "short sums", "pairs"};
      out.Line("integers %s by %s in %s bias=%d", NodeText(nest, sums->left.integer),
               NodeText(nest, sums->right.integer), kMethods[static_cast<int>(sums->method)],
               sums->bias);
      AddSpread("rows", sums->rows, out);
    }
    PrintNestIfNew(nest, out);
    if (product.many_rows) Print(*product.many_rows, out);
  });
}

void Print(const WinogradProduct& product, Outline& out) {
  const WinogradSchedule& tiling = product.tiling;
  out.Line("winograd F(%d,3) lanes(i%d)=%d tile_rows=%d tile_vectors=%d block_tiles=%d",
           tiling.outputs, tiling.feature_axis, tiling.lanes, tiling.tile_rows, tiling.tile_vectors,
           tiling.block_tiles);
  if (tiling.panel_parts > 1) out.More(" panel_parts=%d", tiling.panel_parts);
  if (tiling.shares_input) out.More(" shares_input");
  out.More(" block_depth=%d", tiling.block_depth);
  AddSpread("blocks", product.blocks, out);
  out.Indented([&] { PrintNestIfNew(product.nest, out); });
}

void Print(const NestSchedule& schedule, Outline& out) {
  std::visit([&](const auto& kind) { Print(kind, out); }, schedule);
}

void Print(const ChainSchedule& chain, Outline& out) {
  out.Line("chain");
  AddSpread(chain.sums.empty() ? "tiles" : "parts", chain.items, out);
  out.Indented([&] {
    for (size_t array = 0; array < chain.slots.size(); ++array) {
      int64_t slot = chain.slots[array];
      if (slot >= 0)
        out.Line("array%d in slot %d of %d bytes", array, slot, chain.slot_bytes[slot]);
    }
    for (const auto& [tiles, items, links] : chain.bands) {
      if (tiles.length > 1) {
        out.Line("tiles=%d height=%d", tiles.count(), tiles.height);
      } else if (!chain.sums.empty()) {
        out.Line("tiles=%d", tiles.count());
      }
      for (const ChainSchedule::Link& link : links) Print(link.nest, out);
    }
    for (const auto& [link, sums] : chain.sums) {
      out.Line("totals of link %d", link);
      out.Indented([&] { Print(sums.total, out); });
    }
  });
}

void AddLayout(const RecordLayout& layout, Outline& out) {
  out.More(" record=%s[%d]", Spelling(layout.word_type), layout.word_count());
}

void AddNetwork(const SortingNetwork& network, Outline& out) {
  AddLayout(network.layout, out);
  out.More(" lanes=%d block=%d vectors=%d", network.lanes, network.block, network.vector_count);
}

void Print(const RecordSortSchedule& sort, Outline& out) {
  out.Line("network");
  AddNetwork(sort.network, out);
  AddSpread("lines", sort.lines, out);
  if (sort.chunks > 1) out.More(" chunks=%d", sort.chunks);
}

void Print(const KeyedSortSchedule& sort, Outline& out) {
  Print(sort.records, out);
  out.More(" keys=%d%s", sort.keys.size(), sort.has_positions ? " with_positions" : "");
  if (!sort.ties) return;
  out.Line("restore_ties lanes=%d", sort.tie_lanes);
  AddSpread("lines", *sort.ties, out);
}

void Print(const MergeSortSchedule& sort, Outline& out) {
  for (const MergeSortSchedule::Step& step : sort.steps) {
    out.Line("merge levels=%d:%d", step.first_level, step.end_level);
    AddSpread("runs", step.runs, out);
  }
}

void Print(const TopKSchedule::Picking& picking, Outline& out) {
  out.Line("pick");
  AddLayout(picking.layout, out);
  out.More(" lanes=%d vectors_at_once=%d", picking.lanes, picking.vectors_at_once);
  AddSpread("lines", picking.lines, out);
}

void Print(const TopKSchedule::Filtering& filtering, Outline& out) {
  out.Line("filter width=%d capacity=%d", filtering.lanes, filtering.capacity);
  AddNetwork(filtering.candidates, out);
  AddSpread("segments", filtering.all_segments, out);
  if (filtering.finalists) Print(*filtering.finalists, out);
}

void Print(const TopKSchedule& top_k, Outline& out) {
  std::visit([&](const auto& method) { Print(method, out); }, top_k.method);
}

void Print(const ScanSchedule& scan, Outline& out) {
  constexpr const char* kMethods[] = {"rows", "segments", "columns"};
  out.Line("scan by %s lanes=%d", kMethods[static_cast<int>(scan.method)], scan.lanes);
  if (scan.size > 0) out.More(" size=%d", scan.size);
  if (scan.block > 0) out.More(" block=%d", scan.block);
  AddSpread("items", scan.items, out);
}

void Print(const FftSchedule& fft, Outline& out) {
  out.Line("fft radices=[%s] lanes=%d%s", absl::StrJoin(fft.radices, ", "), fft.lanes,
           fft.prefetches ? " prefetches" : "");
  AddSpread("groups", fft.groups, out);
}

}  // namespace

void PrintSchedule(const CpuSchedule& schedule, Outline& out) {
  out.Line("on a CPU%s:", schedule.is_inlined ? ", inlined" : "");
  if (schedule.fork_test) out.More(" forks from %d points on", schedule.fork_test->least_points);
  out.Indented([&] { std::visit([&](const auto& work) { Print(work, out); }, schedule.work); });
}

}  // namespace xjitc
