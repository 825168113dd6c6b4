#include "passes/scheduling/cpu/contraction_schedule.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "passes/common/cost_model.h"
#include "passes/scheduling/cpu/tasks.h"

namespace xjitc {
namespace {

// Rows that are not evenly spaced each take a register for their address.
constexpr int kMaxScatteredRows = 8;
constexpr int kMaxTileRows = 12;
constexpr int64_t kMaxAliasedRows = 6;
constexpr int64_t kMaxDepth = 512;
constexpr int64_t kWideBlockDepth = 256;
constexpr int64_t kShallowDepth = 128;
// Its left side comes from memory anew for each block, which costs more than a block that spills.
constexpr int64_t kMinRoomOfHugeProduct = 1 << 20;
constexpr int64_t kMinDepthToPack = 64;
// A transposed left side of no more rows is as good as packed.
constexpr int64_t kMaxCompactRows = 64;
// About how many rows use one packing of the right side.
constexpr int64_t kRowsPerPacking = 512;
// Smaller blocks cost more, so a product forks a little later than other kernels.
constexpr double kMinLaunchesToFork = 0.8;

double Real(int64_t value) { return static_cast<double>(value); }

// Whether the left side is transposed: its arrays run along its one axis of rows, and not along the
// terms.
bool LiesAcrossRows(const Nest& nest, const Contraction& contraction) {
  if (!std::has_single_bit(contraction.rows)) return false;
  int axis = std::countr_zero(contraction.rows);
  bool is_transposed = false;
  for (NodeId id : nest.Needed({contraction.left})) {
    if (nest[id].kind != Node::Kind::kLoad || !(nest[id].axes & contraction.rows)) continue;
    if (nest.Stride(nest[id].index, axis) != 1) return false;
    is_transposed |=
        nest.Stride(nest[id].index, nest.axis_count() - 1).value_or(0) > kMaxInterleave;
  }
  return is_transposed;
}

class ContractionScheduler {
 public:
  ContractionScheduler(const Nest& nest, const Contraction& contraction, int column_axis,
                       const CpuTarget& target)
      : nest_(nest),
        contraction_(contraction),
        target_(target),
        width_(ByteWidth(nest[contraction.reduced].type)),
        rows_(nest.PointCount(contraction.rows)),
        depth_(nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced))) {
    best_.column_axis = column_axis;
    best_.lanes = target.vector_bytes / width_;
    columns_ = nest.axes[best_.column_axis].extent;
    groups_ = nest.PointCount(contraction.batch | contraction.columns) / columns_;
    int last = nest.axis_count() - 1;
    auto term_lanes = std::min<int64_t>(best_.lanes, CeilPowerOfTwo(nest.axes[last].extent));
    is_left_transposed_ = LiesAcrossRows(nest, contraction);
    best_.left_loops = is_left_transposed_
                           ? LoopSchedule{std::countr_zero(contraction.rows), best_.lanes}
                           : LoopSchedule{last, static_cast<int>(term_lanes)};
    best_.right_loops = ScheduleAlong(nest, nest.Needed({contraction.right}), column_axis,
                                      best_.lanes, nest.AxesOfKind(Axis::Kind::kReduced));
    best_.packs_left = PlainLoad(nest, contraction.left) != &nest[contraction.left] ||
                       NeedsBias(contraction, target) ||
                       (is_left_transposed_ && PaysToPackAcrossRows());
  }

  ContractionSchedule Schedule(bool may_fork, TileChoice choice) {
    ChooseTile(choice);
    ChoosePacking();
    best_.cycles += EpilogueCycles();
    if (best_.packs_left) {
      best_.cycles += PackingCycles(contraction_.left, best_.left_loops) *
                      Real(groups_ * rows_ * depth_) / best_.left_loops.lanes;
    }
    if (PanelCount() == 1 && !best_.streams_right) {
      best_.panel_axes = contraction_.columns & ~AxisBit(best_.column_axis);
      groups_ /= PanelCount();
    }
    ChooseBlocks(may_fork && best_.cycles >= kMinLaunchesToFork * target_.launch_cycles);
    return best_;
  }

 private:
  // Terms that lie far apart would all fall into a few sets of the cache.
  bool PaysToPackAcrossRows() const {
    int64_t stride =
        nest_.Stride(nest_[contraction_.left].index, nest_.axis_count() - 1).value_or(1);
    bool is_far_apart =
        stride * width_ * target_.strided_terms % (kPageBytes * kCacheLineBytes) == 0;
    return depth_ >= kMinDepthToPack && columns_ >= (is_far_apart ? 8 : 32) * best_.lanes;
  }

  int64_t PanelCount() const { return best_.PanelCount(nest_); }
  int64_t RightBytes() const { return depth_ * columns_ * width_; }
  int64_t TileCount() const { return CeilDiv(rows_, best_.tile_rows); }

  // Of reading or writing one vector along `axis`.
  double AccessCycles(const IndexExpr& address, int axis) const {
    int64_t stride = std::abs(nest_.Stride(address, axis).value_or(INT64_MAX));
    return stride <= kMaxInterleave ? Real(stride) : 3 * best_.lanes;
  }

  double PackingCycles(NodeId side, const LoopSchedule& loops) const {
    double cycles = 1;
    for (NodeId id : nest_.Needed({side})) {
      bool is_transposed = std::ranges::count(loops.transposed, id) > 0;
      if (is_transposed) {
        cycles += nest_.Stride(nest_[id].index, loops.tile_axis) == 1 ? 8 : 22;
      } else if (nest_[id].kind == Node::Kind::kLoad) {
        cycles += AccessCycles(nest_[id].index, loops.vector_axis);
      }
    }
    return cycles;
  }

  // Only what depends on the choice of the column axis.
  double EpilogueCycles() const {
    double cycles = 0;
    for (const Store& store : nest_.stores) {
      cycles += nest_.Stride(store.address, best_.column_axis) == 1 ? 0 : 4 * best_.lanes;
    }
    for (NodeId id : nest_.NodesOfKind(Node::Kind::kLoad)) {
      if (nest_[id].axes & nest_.AxesOfKind(Axis::Kind::kReduced)) continue;
      cycles += AccessCycles(nest_[id].index, best_.column_axis);
    }
    return cycles * Real(groups_ * rows_ * CeilDiv(columns_, best_.lanes));
  }

  // The tile that wastes the least on the edges, and loads the least for each product.
  void ChooseTile(TileChoice choice) {
    bool is_even = best_.packs_left || nest_.List(contraction_.rows).size() == 1;
    int64_t most_rows = std::min<int64_t>(rows_, is_even ? kMaxTileRows : kMaxScatteredRows);
    // Rows that lie whole pages apart share a set of the cache, and must leave ways for the rest.
    const Node* left = best_.packs_left ? nullptr : PlainLoad(nest_, contraction_.left);
    int64_t row_stride =
        left ? nest_.Stride(left->index, nest_.List(contraction_.rows).back()).value_or(1) : 1;
    if (row_stride * width_ % kPageBytes == 0) most_rows = std::min(most_rows, kMaxAliasedRows);
    int spare = target_.has_fma && !contraction_.has_short_pairs() ? 1 : 2;
    // Before AVX-512, each broadcast is an instruction of its own.
    double per_load = target_.vector_registers < 32 ? 1.3 : 1;
    best_.cycles = std::numeric_limits<double>::infinity();
    for (int vectors = 1; vectors <= 8; ++vectors) {
      for (int rows = 1; rows <= most_rows; ++rows) {
        if ((rows + 1) * vectors + spare > target_.vector_registers) break;
        double step = std::max({Real(rows * vectors), per_load * (rows + vectors), 8.0}) +
                      0.2 * (rows + 2 * vectors) + 1;
        // The second-level cache cannot feed a wide panel to so few rows.
        if (rows > 2 && vectors > rows + 1) step += 1;
        // So few rows read the right side where it lies, and should not share its lines.
        bool splits_lines = vectors * target_.vector_bytes % kCacheLineBytes != 0 &&
                            columns_ * width_ % kCacheLineBytes == 0;
        if (splits_lines && rows_ <= 2 * rows && RightBytes() > target_.l2_bytes) step += 2;
        double tiles = Real(CeilDiv(rows_, rows) * CeilDiv(columns_, vectors * best_.lanes));
        double cycles = Real(groups_) * tiles * (step * Real(depth_) + 3 * rows * vectors + 20);
        if (cycles >= best_.cycles) continue;
        best_.cycles = cycles;
        best_.tile_rows = rows;
        best_.tile_vectors = vectors;
      }
    }
    if (choice.rows > 0) best_.tile_rows = static_cast<int>(std::min<int64_t>(choice.rows, rows_));
    if (choice.vectors > 0) {
      best_.tile_vectors =
          static_cast<int>(std::min<int64_t>(choice.vectors, CeilDiv(columns_, best_.lanes)));
    }
  }

  // Packing does not pay for an operand that is read once or twice, or is already compact.
  void ChoosePacking() {
    const Node* load = PlainLoad(nest_, contraction_.right);
    best_.packs_right = true;
    if (load == nullptr || nest_.Stride(load->index, best_.column_axis) != 1) {
      double vectors =
          Real(groups_ * depth_ * CeilDiv(columns_, best_.lanes) * CeilDiv(rows_, kRowsPerPacking));
      best_.cycles += PackingCycles(contraction_.right, best_.right_loops) * vectors;
      return;
    }
    int last = nest_.axis_count() - 1;
    int64_t row_bytes = nest_.Stride(load->index, last).value_or(1 << 20) * width_;
    bool is_compact =
        load == &nest_[contraction_.right] &&
        (std::abs(row_bytes) * depth_ <= target_.l1_bytes / 2 ||
         (row_bytes == columns_ * width_ && columns_ <= 4 * best_.lanes && TileCount() <= 64));
    best_.packs_right = (TileCount() > 2 && !is_compact) || NeedsBias(contraction_, target_);
    best_.streams_right = !best_.packs_right && !is_compact && RightBytes() > target_.l2_bytes / 2;
  }

  // Neither operand comes near fitting the cache.
  bool IsHuge() const {
    return std::min(rows_, PanelCount() * best_.panel_width()) * depth_ * width_ >
           4 * target_.l2_bytes;
  }
  bool IsLeftCostly() const { return best_.packs_left || IsHuge(); }

  // Few rows use each block of a large right side, whose own rows are long. A deep block would take
  // a few lines from each of many pages, which memory is slow to give.
  bool FetchesShortRuns() const {
    const Node* load = PlainLoad(nest_, contraction_.right);
    return load != nullptr && best_.packs_right && rows_ <= kRowsPerPacking / 2 &&
           nest_.Stride(load->index, best_.column_axis) == 1 &&
           columns_ > 2 * best_.panel_width() && RightBytes() > target_.l2_bytes / 2;
  }

  int64_t StreamedDepth() const {
    if (target_.fetched_rows > 0) return target_.fetched_rows;
    return RightBytes() > 16 * target_.l2_bytes && rows_ <= kSweptRows ? kSweptRows
                                                                       : 2 * kSweptRows;
  }

  void ChooseBlocks(bool forks) {
    int64_t panel_row_bytes = int64_t{best_.panel_width()} * width_;
    // For each of: the packed block, the one being fetched, the left rows and the sums.
    int64_t budget = std::max(target_.l2_bytes, IsHuge() ? kMinRoomOfHugeProduct : 0) * 3 / 16;
    int64_t most_depth = best_.streams_right
                             ? StreamedDepth()
                             : std::min<int64_t>(budget / panel_row_bytes * 5 / 4, kMaxDepth);
    // The left side is packed or fetched anew for each block of columns, so those should be wide.
    if (IsLeftCostly() && PanelCount() > 1) most_depth = std::min(most_depth, kWideBlockDepth);
    if (is_left_transposed_ && rows_ > kMaxCompactRows)
      most_depth = std::min(most_depth, target_.strided_terms * (best_.packs_left ? 2 : 1));
    if (FetchesShortRuns()) most_depth = std::min(most_depth, kShallowDepth);
    best_.block_depth = std::min(depth_, most_depth);
    int64_t most_panels = best_.streams_right ? target_.l1_bytes / (rows_ * panel_row_bytes)
                                              : budget / (best_.block_depth * panel_row_bytes);
    double right_cycles = 1;
    if (best_.packs_right) {
      right_cycles = PackingCycles(contraction_.right, best_.right_loops) +
                     (NeedsBias(contraction_, target_) ? 4 : 2);
    }
    double least = std::numeric_limits<double>::infinity();
    for (int64_t panels = std::clamp<int64_t>(most_panels, 1, PanelCount()); panels > 0; --panels) {
      for (int64_t parts = 1; parts < 2 * TileCount(); parts *= 2) {
        int64_t tiles = CeilDiv(TileCount(), parts);
        // Sums wait in scratch memory from one block of terms to the next.
        int64_t sums_bytes = tiles * best_.tile_rows * panels * panel_row_bytes;
        if (IsHuge()) sums_bytes /= 2;  // They have the room of the left rows, which cannot stay.
        int64_t left_bytes =
            best_.packs_left ? tiles * best_.tile_rows * best_.block_depth * width_ : 0;
        if (std::max(best_.block_depth < depth_ ? sums_bytes : 0, left_bytes) > budget && tiles > 1)
          continue;
        if (double cost = BlockingCost(panels, tiles, right_cycles, forks); cost < least) {
          least = cost;
          best_.block_panels = panels;
          best_.block_tiles = tiles;
        }
      }
    }
  }

  // A block takes `right_cycles` for each vector of its right side.
  double BlockingCost(int64_t panels, int64_t tiles, double right_cycles, bool forks) const {
    double vectors = Real(best_.tile_vectors * panels);
    double rows = Real(best_.tile_rows * tiles);
    double fetch_left = (IsLeftCostly() ? 6 : 2) * rows / best_.lanes;
    double fetch_right =
        right_cycles * vectors + (best_.streams_right ? target_.cycles_to_start_row : 0);
    double block = (rows * vectors + fetch_left + fetch_right) * Real(depth_) + 200;
    int64_t count = groups_ * CeilDiv(PanelCount(), panels) * CeilDiv(TileCount(), tiles);
    return block * (forks ? ThreadTime(target_, count) : Real(count));
  }

  const Nest& nest_;
  const Contraction& contraction_;
  const CpuTarget& target_;
  int width_;
  int64_t rows_;
  int64_t depth_;
  bool is_left_transposed_ = false;
  int64_t columns_ = 0;
  int64_t groups_ = 0;  // Independent products, counting the other column axes.
  ContractionSchedule best_;
};

}  // namespace

ContractionSchedule ScheduleContraction(const Nest& nest, const Contraction& contraction,
                                        int column_axis, const CpuTarget& target, bool may_fork,
                                        TileChoice choice) {
  return ContractionScheduler(nest, contraction, column_axis, target).Schedule(may_fork, choice);
}

const Node* PlainLoad(const Nest& nest, NodeId id) {
  const Node* node = &nest[id];
  while (node->kind == Node::Kind::kOp && node->opcode == kConvert) node = &nest[node->inputs[0]];
  return node->kind == Node::Kind::kLoad && node->inputs.empty() ? node : nullptr;
}

}  // namespace xjitc
