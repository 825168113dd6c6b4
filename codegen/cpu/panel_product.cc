#include "codegen/cpu/panel_product.h"

#include <algorithm>

#include <bit>
#include "codegen/cpu/contraction.h"
#include "codegen/cpu/integer_sums.h"
#include "codegen/cpu/live_box.h"
#include "codegen/cpu/loop_walker.h"

namespace xjitc {
namespace {

// A sum waits for itself, so this many go side by side.
constexpr size_t kRunningSums = 4;

// Sums a tile of values that the nest computes.
class PlainSummer {
 public:
  PlainSummer(Emitter& emitter, const PanelProduct& product)
      : emitter_(emitter),
        product_(product),
        nest_(product.nest),
        type_(nest_[product.contraction.reduced].type) {}

  Values Sum(PanelTile tile) {
    tile.hoisted_left = nest_.Needed({product_.contraction.left});
    tile.hoisted_right = nest_.Needed({product_.contraction.right});
    for (NestEvaluator& at : tile.vectors) at.Hoist(tile.hoisted_right);
    size_t count = tile.rows.size() * tile.vectors.size();
    std::vector<Variable> totals = Zeros(count);
    emitter_.For(product_.terms.count(), [&](Value block) {
      ranges_ = CellRanges(product_.terms, block);
      sums_ = Zeros(count * std::clamp<size_t>(kRunningSums / count, 1, product_.unroll));
      Walk(tile, std::countr_zero(nest_.AxesOfKind(Axis::Kind::kReduced)));
      for (size_t i = 0; i < sums_.size(); ++i)
        totals[i % count].Set(totals[i % count].Get() + sums_[i].Get());
    });
    Values values;
    for (const Variable& total : totals) values.push_back(total.Get());
    return values;
  }

 private:
  std::vector<Variable> Zeros(size_t count) const {
    std::vector<Variable> sums;
    while (sums.size() < count) sums.emplace_back(emitter_.Constant(type_, 0, product_.lanes));
    return sums;
  }

  void Walk(const PanelTile& tile, int axis) {
    AxisRange range = {emitter_.Index(0), emitter_.Index(nest_.axes[axis].extent)};
    if (ranges_.contains(axis)) range = ranges_.at(axis);
    if (axis + 1 < nest_.axis_count()) {
      return emitter_.For(range.begin, range.end, 1,
                          [&](Value i) { Walk(tile.At(axis, i), axis + 1); });
    }
    const Node& load = nest_[product_.streamed_load];
    int64_t row_bytes = nest_.axes[product_.lane_axis].extent * ByteWidth(load.type);
    emitter_.For(range.begin, range.end, product_.unroll, [&](Value first) {
      emitter_.MarkLoopHot();
      size_t next = 0;
      for (int i = 0; i < product_.unroll; ++i) {
        PanelTile term = tile.At(axis, first + i);
        if (i == 0) term.Prefetch(row_bytes * (load.axes & AxisBit(axis) ? product_.unroll : 1));
        for (NestEvaluator& row : term.rows) {
          for (NestEvaluator& vector : term.vectors) {
            const Variable& sum = sums_[next++ % sums_.size()];
            Value left = row.Get(product_.contraction.left);
            Value right = vector.Get(product_.contraction.right);
            sum.Set(IsFloat(type_) ? MulAdd(left, right, sum.Get()) : left * right + sum.Get());
          }
        }
      }
    });
  }

  Emitter& emitter_;
  const PanelProduct& product_;
  const Nest& nest_;
  ElementType type_;
  AxisRanges ranges_;
  std::vector<Variable> sums_;  // One or more for each vector of the tile.
};

class PanelEmitter {
 public:
  PanelEmitter(CpuTask& task, const PanelProduct& product,
               const std::optional<IntegerSummer>& integers)
      : task_(task),
        emitter_(task.emitter),
        product_(product),
        contraction_(product.contraction),
        integers_(integers),
        start_(OpenNest(task, product.nest)),
        live_(start_),
        width_(product.nest.axes[product.lane_axis].extent),
        sums_(emitter_.StackArray(product.nest[contraction_.reduced].type,
                                  product.tile_rows * width_)) {}

  Value RowCount() const { return live_.Count(contraction_.rows); }

  void EmitBlocks(int64_t task_count) {
    AxisSet panel_axes = contraction_.columns & ~AxisBit(product_.lane_axis);
    Value panels = live_.Count(panel_axes);
    Value rows = RowCount();
    ForEachItem(task_, task_count, CeilDiv(rows, product_.block_rows) * panels, [&](Value item) {
      auto [block, panel] = Divide(item, panels);
      NestEvaluator at = start_;
      live_.BindPoint(at, panel_axes, panel);
      Value first = rows.AsConstant() == product_.block_rows ? emitter_.Index(0)
                                                             : block * product_.block_rows;
      Value end = Min(first + product_.block_rows, rows);
      emitter_.For(first, end, product_.tile_rows, [&](Value row) {
        bool is_whole = rows.AsConstant() && *rows.AsConstant() % product_.tile_rows == 0;
        Value count =
            is_whole ? emitter_.Index(product_.tile_rows) : Min(end - row, product_.tile_rows);
        emitter_.If(
            Eq(count, product_.tile_rows), [&] { SumTile(at, row, product_.tile_rows, sums_); },
            [&] {
              emitter_.For(count, [&](Value i) { SumTile(at, row + i, 1, sums_ + i * width_); });
            });
        emitter_.For(count, [&](Value i) { Finish(at, row + i, sums_ + i * width_); });
      });
    });
  }

 private:
  void SumTile(const NestEvaluator& at, Value row, int row_count, Pointer sums) {
    PanelTile tile = {&product_};
    for (int i = 0; i < row_count; ++i)
      live_.BindPoint(tile.rows.emplace_back(start_), contraction_.rows, row + i);
    for (int64_t first = 0; first < width_; first += product_.lanes) {
      tile.vectors.emplace_back(at).BindLanes(product_.lane_axis, emitter_.Index(first),
                                              product_.lanes);
    }
    Values totals =
        integers_ ? integers_->Sum(task_, tile, row) : PlainSummer(emitter_, product_).Sum(tile);
    for (size_t i = 0; i < totals.size(); ++i) (sums + i * product_.lanes).Store(totals[i]);
  }

  void Finish(NestEvaluator at_row, Value row, Pointer sums) {
    live_.BindPoint(at_row, contraction_.rows, row);
    LoopSchedule vectors = {product_.lane_axis, product_.lanes};
    LoopWalker(vectors, {})
        .Walk(at_row, {product_.lane_axis}, product_.nest.order, [&](NestEvaluator& at) {
          Value sum = (sums + at.coordinate(product_.lane_axis)).Load(at.lanes());
          // A scale that is not finite cannot be taken out of a sum.
          if (integers_ && IsFloat(sum.type())) sum = FiniteOrPlainSum(at, contraction_, sum);
          at.Provide(contraction_.reduced, sum);
          at.StoreAll(false);
        });
  }

  CpuTask& task_;
  Emitter& emitter_;
  const PanelProduct& product_;
  const Contraction& contraction_;
  const std::optional<IntegerSummer>& integers_;
  NestEvaluator start_;
  LiveBox live_;
  int64_t width_;
  Pointer sums_;  // Of one tile.
};

}  // namespace

void EmitPanelProduct(CpuKernel& kernel, const PanelProduct& product) {
  std::optional<IntegerSummer> integers;
  if (product.integers) integers.emplace(kernel, product);
  int64_t task_count = product.many_rows ? product.many_rows->blocks.tasks : product.blocks.tasks;
  kernel.AddStep(task_count, [&](CpuTask& task) {
    PanelEmitter panels(task, product, integers);
    if (!product.many_rows) return panels.EmitBlocks(task_count);
    task.emitter.If(
        panels.RowCount() <= product.block_rows, [&] { panels.EmitBlocks(task_count); },
        [&] { EmitContractionTask(task, task_count, *product.many_rows); });
  });
}

}  // namespace xjitc
