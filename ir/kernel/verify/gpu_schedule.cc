#include "ir/kernel/verify/parts.h"

#include <algorithm>

namespace xjitc {
namespace {

using namespace gpu;

class GridVerifier {
 public:
  GridVerifier(const Body& body, const Schedule& schedule, NestArrays arrays)
      : body_(body), schedule_(schedule), arrays_(std::move(arrays)) {}

  absl::Status Verify() const {
    for (const Launch& launch : schedule_.launches)
      REQUIRE(IsPosition(launch.grid, schedule_.grids));
    for (const Grid& grid : schedule_.grids) RETURN_IF_ERROR(VerifyGrid(grid));
    const std::optional<LibraryCall>& call = schedule_.library_call;
    return call && call->epilogue ? VerifyGrid(*call->epilogue) : absl::OkStatus();
  }

 private:
  absl::Status VerifyGrid(const Grid& grid) const {
    return std::visit([&](const auto& work) { return Verify(work, grid.block_count); }, grid.work);
  }

  static bool AreEnough(int64_t blocks, int64_t threads) {
    return blocks == CeilDiv(threads, kBlockThreads);
  }

  bool HasTemporary(int64_t number, int64_t element_count) const {
    return IsPosition(number, schedule_.temporaries) &&
           schedule_.temporaries[number].element_count() >= element_count;
  }

  bool HasCounters(int64_t count) const { return schedule_.uses_counters && count < kCounterCount; }

  bool HasBuffer(const ItemBuffer& buffer, const SortItems& items) const {
    return HasTemporary(buffer.first_temporary + std::ssize(items.types) - 1,
                        buffer.lines.count * buffer.lines.length);
  }

  absl::Status Verify(const SideBySide& all, int64_t blocks) const {
    for (const Grid& grid : all.grids) {
      RETURN_IF_ERROR(VerifyGrid(grid));
      blocks -= grid.block_count;
    }
    REQUIRE(blocks == 0);
    return absl::OkStatus();
  }

  absl::Status Verify(const MapGrid& map, int64_t blocks) const {
    REQUIRE(IsPowerOfTwo(map.lanes) && AreEnough(blocks, map.count));
    REQUIRE(map.sweep.size() == map.nest.PointCount(map.nest.LoopAxes()));
    REQUIRE((map.first + map.count) * map.lanes <= map.sweep.size());
    return VerifyNest(map.nest, arrays_);
  }

  absl::Status Verify(const TransposeGrid& turn, int64_t blocks) const {
    REQUIRE(turn.load_axis != turn.store_axis);
    REQUIRE(blocks == turn.nest.PointCount(turn.OtherAxes()) * turn.TileCount(turn.load_axis) *
                          turn.TileCount(turn.store_axis));
    return VerifyNest(turn.nest, arrays_);
  }

  absl::Status Verify(const ReduceGrid& reduce, int64_t blocks) const {
    REQUIRE(IsPowerOfTwo(reduce.team) && reduce.team <= kBlockThreads);
    REQUIRE(reduce.team * reduce.splits <= reduce.steps &&
            blocks == reduce.blocks_per_split() * reduce.splits);
    REQUIRE(reduce.outputs * reduce.output_lanes == reduce.parallel.size());
    REQUIRE(reduce.reads_parts ? HasTemporary(0, reduce.steps * reduce.parallel.size())
                               : reduce.steps * reduce.step_lanes == reduce.reduced.size());
    REQUIRE(!reduce.joins_parts || HasCounters(reduce.blocks_per_split()));
    REQUIRE(reduce.splits == 1 || HasTemporary(0, reduce.splits * reduce.parallel.size()));
    return VerifyNest(reduce.nest, arrays_);
  }

  absl::Status Verify(const ProductGrid& product, int64_t blocks) const {
    REQUIRE(product.left.along.axes == product.right.along.axes &&
            product.left.depth == product.right.depth);
    for (const Panel* panel : {&product.left, &product.right}) {
      REQUIRE(panel->width % (product.uses_tensor_cores ? 32 : 16) == 0);
      REQUIRE(panel->width * panel->depth % (kBlockThreads * panel->lanes) == 0);
    }
    REQUIRE(!product.joins_parts || HasCounters(product.TileCount()));
    REQUIRE(blocks == product.TileCount() * product.SplitCount());
    REQUIRE(product.SplitCount() == 1 ||
            HasTemporary(0, product.SplitCount() * product.SumCount()));
    return VerifyNest(product.nest, arrays_);
  }

  absl::Status Verify(const EpilogueGrid& epilogue, int64_t blocks) const {
    const ProductGrid& product = epilogue.product;
    REQUIRE(HasTemporary(0, epilogue.splits * product.SumCount()));
    REQUIRE(AreEnough(blocks, product.SumCount() / product.epilogue_lanes));
    return absl::OkStatus();
  }

  absl::Status Verify(const ScatterGrid& scatter, int64_t blocks) const {
    int64_t updates = scatter.nest.PointCount(scatter.nest.LoopAxes());
    REQUIRE(scatter.nest.scatter_combiner != nullptr && AreEnough(blocks, updates));
    if (scatter.stage != ScatterGrid::Stage::kAtomic) {
      REQUIRE(HasTemporary(0, arrays_.results[0].element_count()) &&
              (scatter.overwrites || HasTemporary(1, updates)));
    }
    return VerifyNest(scatter.nest, arrays_);
  }

  absl::Status Verify(const ChainGrid& grid, int64_t blocks) const {
    const auto* chain = std::get_if<ChainBody>(&body_.work);
    REQUIRE(chain != nullptr && blocks == grid.tiles);
    REQUIRE(grid.links.size() == chain->links.size() && grid.homes.size() == chain->arrays.size());
    for (size_t i = 0; i < grid.homes.size(); ++i) {
      REQUIRE(grid.homes[i] == ChainGrid::kShared ||
              HasTemporary(grid.homes[i], chain->arrays[i].shape.element_count()));
    }
    for (size_t i = 0; i < grid.links.size(); ++i) {
      RETURN_IF_ERROR(
          GridVerifier(body_, grid.links[i], ArraysOfLink(*chain, chain->links[i])).Verify());
    }
    return absl::OkStatus();
  }

  absl::Status Verify(const ScanGrid& scan, int64_t blocks) const {
    REQUIRE(std::holds_alternative<ScanBody>(body_.work) && AreEnough(blocks, scan.thread_count()));
    REQUIRE(IsPowerOfTwo(scan.team) && scan.team <= kWarpThreads &&
            scan.segment_length % scan.team == 0);
    REQUIRE(scan.segment_count() == 1 ||
            HasTemporary(scan.totals, scan.lines.count * scan.Totals().length));
    return absl::OkStatus();
  }

  absl::Status Verify(const SortGrid& sort, int64_t blocks) const {
    REQUIRE(std::holds_alternative<SortBody>(body_.work) ||
            std::holds_alternative<TopKBody>(body_.work));
    REQUIRE(IsPowerOfTwo(sort.tile) && IsPowerOfTwo(sort.kept));
    REQUIRE(blocks == CeilDiv(sort.span_count() * sort.span(), sort.tile));
    REQUIRE(!sort.source || HasBuffer(*sort.source, sort.items));
    REQUIRE(!sort.destination || HasBuffer(*sort.destination, sort.items));
    return absl::OkStatus();
  }

  absl::Status Verify(const ExchangeGrid& exchange, int64_t blocks) const {
    REQUIRE(HasBuffer(exchange.buffer, exchange.items));
    REQUIRE(AreEnough(blocks, exchange.buffer.lines.count * exchange.pairs_per_line()));
    return absl::OkStatus();
  }

  absl::Status Verify(const RadixGrid& radix, int64_t blocks) const {
    int64_t lines = radix.items.lines.count;
    bool sums = radix.stage == RadixGrid::Stage::kSum;
    REQUIRE(blocks == lines * (sums ? RadixGrid::kDigits : radix.tiles_per_line()));
    REQUIRE(HasTemporary(radix.counts, lines * RadixGrid::kDigits * radix.tiles_per_line()) &&
            HasTemporary(radix.counts + 1, lines * RadixGrid::kDigits));
    REQUIRE(!radix.source || HasBuffer(*radix.source, radix.items));
    REQUIRE(!radix.destination || HasBuffer(*radix.destination, radix.items));
    return absl::OkStatus();
  }

  absl::Status Verify(const AttentionGrid& grid, int64_t blocks) const {
    const auto* chain = std::get_if<ChainBody>(&body_.work);
    REQUIRE(chain != nullptr && chain->links.size() == grid.links.size() + 1);
    REQUIRE(blocks == grid.output.batch.size() * CeilDiv(grid.rows(), AttentionGrid::kRows));
    REQUIRE(grid.output.right.width >= grid.output.right.across.size());
    for (const AttentionGrid::Link& link : grid.links) {
      const auto* scores = std::get_if<ProductGrid>(&link);
      REQUIRE(scores == nullptr || scores->left.depth >= scores->left.along.size());
    }
    return absl::OkStatus();
  }

  absl::Status Verify(const ThreadGrid& thread, int64_t blocks) const {
    REQUIRE(blocks == 1);
    for (const Loops& loops : thread.pieces) RETURN_IF_ERROR(VerifyNest(loops.nest, arrays_));
    return absl::OkStatus();
  }

  absl::Status Verify(const FftGrid& grid, int64_t blocks) const {
    const auto* fft = std::get_if<FftBody>(&body_.work);
    REQUIRE(fft != nullptr && Product(grid.radices) == fft->points() &&
            grid.pitch >= fft->points());
    REQUIRE(blocks == CeilDiv(fft->outer * fft->inner, grid.lines_per_block));
    return absl::OkStatus();
  }

  const Body& body_;
  const Schedule& schedule_;
  NestArrays arrays_;
};

}  // namespace

absl::Status VerifySchedule(const gpu::Schedule& schedule, const Body& body) {
  return GridVerifier(body, schedule, {body.operands, body.results}).Verify();
}

}  // namespace xjitc
