#include "ir/kernel/verify/parts.h"

#include <algorithm>

namespace xjitc {
namespace {

bool Covers(Spread spread, int64_t items) {
  return spread.items == items && spread.tasks >= 1 && spread.tasks <= items;
}

absl::Status VerifyRows(const Nest& nest, const LoopSchedule& order) {
  REQUIRE(order.vector_axis >= 0 && order.tile_axis < 0 && nest.limits.empty());
  REQUIRE(std::max(order.vector_axis, order.row_axis) == nest.axis_count() - 1);
  REQUIRE(order.lanes >= nest.axes[order.vector_axis].extent);
  REQUIRE(order.rows >= 1 && order.rows <= nest.axes[order.row_axis].extent);
  for (NodeId id : nest.NodesOfKind(Node::Kind::kLoad)) {
    REQUIRE(order.rows == 1 || (nest.Stride(nest[id].index, order.vector_axis) &&
                                nest.Stride(nest[id].index, order.row_axis)));
  }
  return absl::OkStatus();
}

absl::Status VerifyOrder(const Nest& nest, const LoopSchedule& order) {
  REQUIRE(IsPowerOfTwo(order.lanes) && IsPowerOfTwo(order.tile));
  REQUIRE(order.vector_axis < 0 ? order.lanes == 1
                                : (nest.LoopAxes() & AxisBit(order.vector_axis)) != 0);
  if (order.row_axis >= 0) return VerifyRows(nest, order);
  if (order.tile_axis < 0) return absl::OkStatus();
  REQUIRE(order.tile_axis != order.vector_axis && IsPosition(order.tile_axis, nest.axes));
  REQUIRE(order.tile <= nest.axes[order.tile_axis].extent);
  for (NodeId id : order.transposed) {
    REQUIRE(nest[id].kind == Node::Kind::kLoad &&
            IsTileStride(nest.Stride(nest[id].index, order.tile_axis)));
  }
  return absl::OkStatus();
}

// Only along axes of `kind` may tasks, or blocks of a sum, be cut.
absl::Status VerifyCells(const Nest& nest, const Cells& cells, Axis::Kind kind) {
  for (const Cells::Cut& cut : cells.cuts) {
    REQUIRE(IsPosition(cut.axis, nest.axes) && nest.axes[cut.axis] == Axis{cut.extent, kind});
    REQUIRE(cut.count >= 1 && cut.count <= cut.step_count());
  }
  return absl::OkStatus();
}

absl::Status VerifyKind(const std::vector<Loops>& pieces, const NestArrays& arrays) {
  for (const Loops& loops : pieces) {
    const Nest& nest = loops.nest;
    RETURN_IF_ERROR(VerifyNest(nest, arrays));
    RETURN_IF_ERROR(VerifyOrder(nest, loops.order));
    RETURN_IF_ERROR(VerifyCells(nest, loops.cells, Axis::Kind::kParallel));
    // Lanes may not write the same element.
    REQUIRE(loops.order.vector_axis < 0 ||
            nest.axes[loops.order.vector_axis].kind != Axis::Kind::kUpdates);
    if (loops.rows)
      REQUIRE(loops.rows->tasks * loops.rows->rows_per_task > loops.rows->row.Range().max);
    if (loops.order.result_axis >= 0) {
      REQUIRE(loops.order.result_axis == nest.List(nest.AxesOfKind(Axis::Kind::kParallel)).back());
      REQUIRE(nest.axes[loops.order.vector_axis].kind == Axis::Kind::kReduced && !loops.parts);
      REQUIRE(kRowsPerBlock % loops.order.result_lanes == 0);
      REQUIRE(IsPowerOfTwo(loops.order.folded_lanes) &&
              loops.order.folded_lanes <= loops.order.lanes);
    }
    if (!loops.parts) continue;
    REQUIRE(loops.parts->count >= 1 && loops.parts->count <= loops.parts->terms.count());
    RETURN_IF_ERROR(VerifyCells(nest, loops.parts->terms, Axis::Kind::kReduced));
    RETURN_IF_ERROR(VerifyCells(nest, loops.parts->totals, Axis::Kind::kParallel));
  }
  return absl::OkStatus();
}

absl::Status VerifyContraction(const Nest& nest, const Contraction& product) {
  REQUIRE(nest[product.reduced].kind == Node::Kind::kReduced);
  REQUIRE((product.batch ^ product.rows ^ product.columns) ==
          nest.AxesOfKind(Axis::Kind::kParallel));
  REQUIRE((nest[product.left].axes & product.columns) == 0 &&
          (nest[product.right].axes & product.rows) == 0);
  return absl::OkStatus();
}

absl::Status VerifyKind(const TiledProduct& product, const NestArrays& arrays) {
  const Nest& nest = product.nest;
  const Contraction& contraction = product.contraction;
  const ContractionSchedule& tiling = product.tiling;
  RETURN_IF_ERROR(VerifyNest(nest, arrays));
  RETURN_IF_ERROR(VerifyContraction(nest, contraction));
  RETURN_IF_ERROR(VerifyCells(nest, product.terms, Axis::Kind::kReduced));
  RETURN_IF_ERROR(VerifyOrder(nest, tiling.left_loops));
  RETURN_IF_ERROR(VerifyOrder(nest, tiling.right_loops));
  const LoopSchedule& epilogue = product.epilogue_loops;
  REQUIRE(epilogue.vector_axis == tiling.column_axis &&
          (epilogue.lanes == tiling.lanes || epilogue.lanes == tiling.panel_width()));
  REQUIRE((contraction.columns & AxisBit(tiling.column_axis)) != 0 && IsPowerOfTwo(tiling.lanes));
  int64_t rows = nest.PointCount(contraction.rows);
  int64_t columns = nest.axes[tiling.column_axis].extent;
  REQUIRE(tiling.tile_rows >= 1 && tiling.tile_rows <= rows && tiling.tile_vectors >= 1);
  REQUIRE(nest.axes.back().extent % product.unroll == 0 &&
          (product.unroll == 1 || !product.trims_zeros));
  REQUIRE(!product.unrolls_epilogue || nest.limits.empty());
  REQUIRE(tiling.streams_right == product.streamed_load.valid());
  REQUIRE(!product.trims_zeros || (!tiling.packs_left && tiling.panel_axes == 0));
  REQUIRE(!product.is_biased || (tiling.packs_left && tiling.packs_right));
  REQUIRE(!product.packs_in_passing ||
          (tiling.packs_right && product.tiles_per_packing == 0 && !product.gate &&
           !product.trims_zeros && !product.is_biased));
  REQUIRE(tiling.panel_axes == 0 || columns <= tiling.panel_width());
  REQUIRE(Covers(product.blocks, product.BlockCount()));
  return absl::OkStatus();
}

absl::Status VerifyKind(const PanelProduct& product, const NestArrays& arrays) {
  const Nest& nest = product.nest;
  const Contraction& contraction = product.contraction;
  RETURN_IF_ERROR(VerifyNest(nest, arrays));
  RETURN_IF_ERROR(VerifyContraction(nest, contraction));
  RETURN_IF_ERROR(VerifyCells(nest, product.terms, Axis::Kind::kReduced));
  REQUIRE(contraction.batch == 0 && (contraction.columns & AxisBit(product.lane_axis)) != 0);
  REQUIRE(nest.axes[product.lane_axis].extent % product.lanes == 0);
  REQUIRE(nest.axes[nest.axis_count() - (product.integers ? 2 : 1)].extent % product.unroll == 0);
  int64_t rows = nest.PointCount(contraction.rows);
  REQUIRE(product.tile_rows <= product.block_rows && product.block_rows <= rows);
  REQUIRE(!product.integers || Covers(product.integers->rows, rows));
  return product.many_rows ? VerifyKind(*product.many_rows, arrays) : absl::OkStatus();
}

absl::Status VerifyKind(const WinogradProduct& product, const NestArrays& arrays) {
  const WinogradSchedule& tiling = product.tiling;
  RETURN_IF_ERROR(VerifyNest(product.nest, arrays));
  RETURN_IF_ERROR(VerifyContraction(product.nest, product.contraction));
  int64_t features = product.nest.PointCount(product.contraction.columns);
  int width = tiling.tile_vectors * tiling.lanes;
  REQUIRE(tiling.outputs == 2 || tiling.outputs == 4);
  REQUIRE(product.nest.axes[tiling.feature_axis].extent % width == 0 &&
          tiling.input_features % tiling.lanes == 0);
  REQUIRE(tiling.input_features % tiling.block_depth == 0);
  REQUIRE(features / width % tiling.panel_parts == 0 &&
          Covers(product.blocks, tiling.BlockCount()) &&
          Covers(product.shared_patches, tiling.patch_count));
  return absl::OkStatus();
}

absl::Status VerifyAnyKind(const NestSchedule& schedule, const NestArrays& arrays) {
  return std::visit([&](const auto& kind) { return VerifyKind(kind, arrays); }, schedule);
}

absl::Status VerifyFor(const NestSchedule& schedule, const Nest&, const Body& body) {
  return VerifyAnyKind(schedule, {body.operands, body.results});
}

absl::Status VerifyBand(const ChainSchedule::Band& band, const ChainSchedule& schedule,
                        const ChainBody& chain) {
  const Tiles& tiles = band.tiles;
  REQUIRE(band.links.size() == chain.links.size());
  REQUIRE(band.items > 0 &&
          (schedule.sums.empty() ? band.items == tiles.count() : band.items <= tiles.count()));
  Dims tenants(schedule.slot_bytes.size(), -1);
  auto is_inner = [&](int64_t array) {
    return chain.arrays[array].kind == ChainBody::Array::Kind::kInner;
  };
  for (int64_t i = 0; i < std::ssize(chain.links); ++i) {
    const ChainBody::Link& link = chain.links[i];
    for (int64_t array : link.operands) {
      REQUIRE(!is_inner(array) || tenants[schedule.slots[array]] == array);
    }
    for (int64_t array : link.results) {
      if (!is_inner(array)) continue;
      int64_t slot = schedule.slots[array];
      REQUIRE(IsPosition(slot, tenants));
      int64_t size_bytes = chain.arrays[array].shape.size_bytes();
      REQUIRE(size_bytes % tiles.rows() == 0 &&
              size_bytes / tiles.rows() * tiles.height <= schedule.slot_bytes[slot]);
      tenants[slot] = array;
    }
    const auto* product = std::get_if<TiledProduct>(&band.links[i].nest);
    if (product != nullptr && product->tiles_per_packing > 0) {
      REQUIRE(product->tiling.packs_right && product->nest.limits.empty());
      REQUIRE(Covers(product->packings, CeilDiv(tiles.count(), product->tiles_per_packing) *
                                            product->ColumnBlockCount() * product->terms.count()));
    }
    NestArrays arrays = ArraysOfLink(chain, link);
    if (auto sums = schedule.sums.find(i); sums != schedule.sums.end())
      arrays = {Join(arrays.operands, sums->second.parts),
                Join(arrays.results, sums->second.parts)};
    RETURN_IF_ERROR(VerifyAnyKind(band.links[i].nest, arrays));
  }
  return absl::OkStatus();
}

absl::Status VerifyFor(const ChainSchedule& schedule, const ChainBody& chain, const Body&) {
  REQUIRE(!schedule.bands.empty() && schedule.slots.size() == chain.arrays.size());
  int64_t items = 0, row = 0;
  for (const ChainSchedule::Band& band : schedule.bands) {
    REQUIRE(band.tiles.first == row);
    RETURN_IF_ERROR(VerifyBand(band, schedule, chain));
    items += band.items;
    row += band.tiles.per_run * band.tiles.height;
  }
  REQUIRE(row == schedule.bands[0].tiles.length && Covers(schedule.items, items));
  for (const auto& [link, sums] : schedule.sums) {
    REQUIRE(IsPosition(link, chain.links));
    NestArrays arrays = ArraysOfLink(chain, chain.links[link]);
    for (const Shape& part : sums.parts)
      arrays.operands.push_back(Shape::Array(part.type, {items, part.element_count()}));
    RETURN_IF_ERROR(VerifyAnyKind(sums.total, arrays));
  }
  return absl::OkStatus();
}

absl::Status VerifyNetwork(const SortingNetwork& network, int64_t length) {
  REQUIRE(IsPowerOfTwo(network.lanes) && IsPowerOfTwo(network.block) && network.block >= 2);
  REQUIRE(network.vector_count % network.block == 0 &&
          network.vector_count * network.lanes >= length);
  for (auto [word, shift, bits] : network.layout.fields)
    REQUIRE(shift + bits <= BitWidth(network.layout.word_type));
  return absl::OkStatus();
}

absl::Status VerifyRecords(const RecordSortSchedule& sort, int64_t line_count, int64_t length) {
  REQUIRE(sort.length == length && Covers(sort.lines, line_count) && IsPowerOfTwo(sort.chunks));
  return VerifyNetwork(sort.network, length);
}

absl::Status VerifyFor(const KeyedSortSchedule& schedule, const SortBody& sort, const Body&) {
  REQUIRE(schedule.records.network.layout.fields.size() ==
          schedule.keys.size() + (schedule.has_positions ? 1 : 0));
  REQUIRE(schedule.has_positions || sort.arrays.size() == 1);
  REQUIRE(!schedule.ties || Covers(*schedule.ties, sort.lines.count));
  return VerifyRecords(schedule.records, sort.lines.count, sort.lines.length);
}

absl::Status VerifyFor(const MergeSortSchedule& schedule, const SortBody& sort, const Body&) {
  int level = 0;
  for (const MergeSortSchedule::Step& step : schedule.steps) {
    REQUIRE(step.first_level == std::exchange(level, step.end_level));
    REQUIRE(Covers(step.runs, sort.lines.count * CeilDiv(sort.lines.length, int64_t{1} << level)));
  }
  REQUIRE(!schedule.steps.empty() && int64_t{1} << level >= sort.lines.length);
  return absl::OkStatus();
}

absl::Status VerifyFor(const TopKSchedule& schedule, const TopKBody& top_k, const Body&) {
  const Lines& lines = top_k.lines;
  if (const auto* sorting = std::get_if<RecordSortSchedule>(&schedule.method)) {
    return VerifyRecords(*sorting, lines.count, lines.length);
  }
  if (const auto* picking = std::get_if<TopKSchedule::Picking>(&schedule.method)) {
    REQUIRE(picking->layout.word_count() == 1 && Covers(picking->lines, lines.count));
    return absl::OkStatus();
  }
  const auto& filtering = std::get<TopKSchedule::Filtering>(schedule.method);
  REQUIRE(top_k.k < filtering.capacity && filtering.capacity <= lines.length / filtering.segments);
  REQUIRE(Covers(filtering.all_segments, lines.count * filtering.segments));
  REQUIRE(filtering.finalists.has_value() == (filtering.segments > 1));
  if (filtering.finalists)
    RETURN_IF_ERROR(VerifyRecords(*filtering.finalists, lines.count, filtering.segments * top_k.k));
  return VerifyNetwork(filtering.candidates, filtering.capacity);
}

absl::Status VerifyFor(const ScanSchedule& schedule, const ScanBody& scan, const Body&) {
  using enum ScanSchedule::Method;
  const Lines& lines = scan.lines;
  REQUIRE(IsPowerOfTwo(schedule.lanes) && (schedule.method == kColumns) == (lines.stride > 1));
  // Both start afresh from the combiner's identity.
  REQUIRE(scan.opcode || (schedule.block == 0 && schedule.method != kSegments));
  int64_t items = schedule.method == kRows ? lines.count
                  : schedule.method == kSegments
                      ? lines.count * CeilDiv(lines.length, schedule.size)
                      : lines.count / lines.stride * CeilDiv(lines.stride, schedule.size);
  REQUIRE(Covers(schedule.items, items));
  return absl::OkStatus();
}

absl::Status VerifyFor(const FftSchedule& schedule, const FftBody& fft, const Body&) {
  int64_t across = fft.inner == 1 ? fft.outer : fft.inner;
  REQUIRE(Product(schedule.radices) == fft.points() && IsPowerOfTwo(schedule.lanes));
  REQUIRE(
      Covers(schedule.groups, CeilDiv(across, schedule.lanes) * (fft.outer * fft.inner / across)));
  return absl::OkStatus();
}

absl::Status VerifyFor(const auto&, const auto&, const Body&) {
  return absl::InternalError("the schedule is for another kind of body");
}

}  // namespace

absl::Status VerifySchedule(const CpuSchedule& schedule, const Body& body) {
  return std::visit([&](const auto& how, const auto& what) { return VerifyFor(how, what, body); },
                    schedule.work, body.work);
}

}  // namespace xjitc
