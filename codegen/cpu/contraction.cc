#include "codegen/cpu/contraction.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "codegen/cpu/live_box.h"
#include "codegen/cpu/loop_walker.h"
#include "codegen/emit/dot_words.h"

namespace xjitc {
namespace {

constexpr int64_t kByteBias = 0x80808080;

// The most terms in a block.
int64_t BlockDepth(const TiledProduct& product) {
  const Nest& nest = product.nest;
  int64_t depth = 1;
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kReduced)))
    depth *= product.terms.Length(axis, nest.axes[axis].extent);
  return depth;
}

// Of a packed panel. A last row holds where the sums start, if the left side is biased, or else
// whether a shared block is finite.
int64_t PanelSize(const TiledProduct& product) {
  return (BlockDepth(product) + 1) * product.tiling.panel_width();
}

// What all blocks of one product have in common. Its rows and groups are numbered within the box
// that its limits leave.
struct Layout {
  Layout(const TiledProduct& product, const NestEvaluator& at)
      : live(at),
        product(product),
        nest(product.nest),
        contraction(product.contraction),
        schedule(product.tiling),
        terms(product.terms),
        type(nest[contraction.reduced].type),
        factor_type(nest[contraction.left].type),
        term_axes(nest.List(nest.AxesOfKind(Axis::Kind::kReduced))),
        group_axes((contraction.batch | contraction.columns) & ~AxisBit(schedule.column_axis) &
                   ~schedule.panel_axes),
        rows(nest.PointCount(contraction.rows)),
        columns(nest.axes[schedule.column_axis].extent),
        width(schedule.panel_width()),
        live_rows(live.Count(contraction.rows)),
        tiles(CeilDiv(live_rows, schedule.tile_rows)),
        panels(live.Count(schedule.panel_axes) * CeilDiv(live.Extent(schedule.column_axis), width)),
        row_blocks(CeilDiv(tiles, schedule.block_tiles)),
        column_blocks(CeilDiv(panels, schedule.block_panels)),
        depth(BlockDepth(product)),
        panel_size(PanelSize(product)) {}

  // A limit may be a constant too.
  bool AreAllRowsLive() const { return live_rows.AsConstant() == rows; }

  LiveBox live;
  const TiledProduct& product;
  const Nest& nest;
  const Contraction& contraction;
  const ContractionSchedule& schedule;
  const Cells& terms;
  ElementType type;
  ElementType factor_type;
  std::vector<int> term_axes;
  AxisSet group_axes;  // Each of their points is a product of its own.
  int64_t rows;
  int64_t columns;
  int width;  // Of a panel.
  Value live_rows;
  Value tiles;
  Value panels;
  Value row_blocks;
  Value column_blocks;
  int64_t depth;
  int64_t panel_size;
};

// Emits one block of rows by one block of columns.
class BlockEmitter : Layout {
 public:
  BlockEmitter(const Layout& layout, CpuTask& task, Value group, Value row_block,
               Value column_block)
      : Layout(layout), emitter_(task.emitter), at_(OpenNest(task, nest)) {
    live.BindPoint(at_, group_axes, group);
    first_tile_ = row_block * schedule.block_tiles;
    first_panel_ = column_block * schedule.block_panels;
    top_row_ = MovedBack(FirstRow(emitter_.Index(0)), schedule.tile_rows, rows);
    tile_count_ = Count(first_tile_, schedule.block_tiles, tiles);
    panel_count_ = Count(first_panel_, schedule.block_panels, panels);
    if (product.tiles_per_packing > 0) {
      Value copy = Divide(task.tile, emitter_.Index(product.tiles_per_packing)).first;
      Value place = copy * product.ColumnBlockCount() + group * column_blocks + column_block;
      shared_ = task.temporaries[0] + place * (terms.count() * schedule.block_panels * panel_size);
    } else if (schedule.packs_right) {
      right_ = task.scratch(factor_type, schedule.block_panels * panel_size);
    }
    if (schedule.packs_left)
      left_ = task.scratch(factor_type, schedule.block_tiles * schedule.tile_rows * LeftStride());
    sums_ = terms.count() == 1
                ? emitter_.StackArray(type, TileSize())
                : task.scratch(type, schedule.block_tiles * schedule.block_panels * TileSize());
  }

  void Emit() {
    at_.Hoist(nest.order);
    emitter_.For(terms.count(), [&](Value block) {
      OpenTerms(block);
      // The first block starts the sums, and the last one finishes them.
      Value is_needed = IsNeeded(at_, ranges_);
      if (!is_needed.AsConstant())
        is_needed = is_needed | Eq(block, 0) | Eq(block, terms.count() - 1);
      emitter_.If(is_needed, [&] { EmitTerms(); });
    });
  }

  void PackShared(Value block) {
    OpenTerms(block);
    emitter_.For(panel_count_, [&](Value panel) { PackRight(panel); });
    if (product.trims_zeros) FiniteFlag().Store(Cast(IsRightFinite(), kU8));
  }

 private:
  void OpenTerms(Value block) {
    block_ = block;
    ranges_ = CellRanges(terms, block);
    if (product.tiles_per_packing > 0)
      right_ = shared_ + block * (schedule.block_panels * panel_size);
  }

  Pointer FiniteFlag() const { return (right_ + depth * width).As(kU8); }

  void EmitTerms() {
    bool is_shared = product.tiles_per_packing > 0;
    if (schedule.packs_right && !is_shared) {
      emitter_.For(panel_count_, [&](Value panel) {
        emitter_.If(~IsPackedInPassing(panel), [&] { PackRight(panel); });
      });
    }
    if (schedule.packs_left) PackLeft();
    Value is_finite;
    if (product.trims_zeros) is_finite = is_shared ? Ne(FiniteFlag().Load(), 0) : IsRightFinite();
    emitter_.For(tile_count_, [&](Value tile) {
      summed_ = ranges_;
      if (product.trims_zeros) summed_[term_axes[0]] = TrimmedTerms(tile, is_finite);
      emitter_.For(panel_count_, [&](Value panel) { EmitTile(tile, panel); });
    });
  }

  // A panel that the columns do not fill is packed beforehand.
  Value IsPackedInPassing(Value panel) const {
    if (!product.packs_in_passing || columns % width == 0)
      return emitter_.Constant(kPred, product.packs_in_passing);
    return FirstColumn(panel) <= columns - width;
  }

  Value IsRightFinite() const {
    LoopSchedule vectors = {schedule.column_axis, schedule.lanes};
    vectors.masks_always = columns % schedule.lanes != 0;
    Variable zeros(emitter_.Constant(UnsignedType(BitWidth(type)), 0, schedule.lanes));
    AxisRanges ranges = ranges_;
    ranges[schedule.column_axis] = {FirstColumn(emitter_.Index(0)),
                                    Min(FirstColumn(panel_count_), columns)};
    LoopWalker(vectors, std::move(ranges))
        .Walk(at_, {term_axes[0], schedule.column_axis}, {}, [&](NestEvaluator& at) {
          Value x = Splat(at.Get(contraction.right), schedule.lanes);
          zeros.Set(zeros.Get() | Bitcast(x * 0, zeros.Get().type()) << 1);
        });
    return ~AnyLane(Ne(zeros.Get(), 0));
  }

  AxisRange TrimmedTerms(Value tile, Value may_trim) const {
    int axis = term_axes[0];
    AxisRange range = {emitter_.Index(0), live.Extent(axis)};
    if (ranges_.contains(axis))
      range = {ranges_.at(axis).begin, Min(ranges_.at(axis).end, range.end)};
    Value row = MovedBack(FirstRow(tile), schedule.tile_rows, rows);
    auto is_zero = [&](Value first) {
      Value differs = emitter_.Constant(kPred, 0, schedule.lanes);
      for (int i = 0; i < schedule.tile_rows; ++i) {
        NestEvaluator at = at_;
        BindRow(at, row + i);
        at.BindLanes(axis, first, schedule.lanes);
        differs = differs | Ne(at.Get(contraction.left), 0);
      }
      return ~AnyLane(differs);
    };
    Variable begin(range.begin), end(range.end);
    for (bool is_at_end : {true, false}) {
      Variable goes_on(may_trim);
      emitter_.While([&] { return goes_on.Get() & (end.Get() - begin.Get() >= schedule.lanes); },
                     [&] {
                       const Variable& edge = is_at_end ? end : begin;
                       Value next = edge.Get() + (is_at_end ? -schedule.lanes : schedule.lanes);
                       goes_on.Set(is_zero(is_at_end ? next : edge.Get()));
                       edge.Set(Select(goes_on.Get(), next, edge.Get()));
                     });
    }
    return {begin.Get(), end.Get()};
  }

  // A tile may reach past the live rows. Along one axis, that is still inside the arrays.
  void BindRow(NestEvaluator& at, Value row) const {
    bool may_leave = !AreAllRowsLive() && !std::has_single_bit(contraction.rows);
    live.BindPoint(at, contraction.rows, may_leave ? Min(row, live_rows - 1) : row);
  }

  int64_t TileSize() const { return int64_t{schedule.tile_rows} * width; }
  int64_t LeftStride() const { return RoundUp(depth, schedule.lanes) + schedule.lanes; }

  // How many of the `size` from `first` on are below `total`.
  Value Count(Value first, int64_t size, Value total) const {
    return total.AsConstant() && *total.AsConstant() % size == 0 ? emitter_.Index(size)
                                                                 : Min(total - first, size);
  }
  // `first`, or less if that is needed for `size` of them to be below `total`.
  static Value MovedBack(Value first, int64_t size, int64_t total) {
    return total % size == 0 || total < size ? first : Min(first, total - size);
  }
  // How far a tile's `vector` moves back to end with the last column. A mask would take a register
  // from the sums.
  int Overlap(int vector) const {
    int64_t missing = (vector + 1) * int64_t{schedule.lanes} - columns;
    bool moves = !schedule.packs_right && vector > 0 && missing > 0 && missing < schedule.lanes;
    return moves ? static_cast<int>(missing) : 0;
  }
  Value FirstRow(Value tile) const { return (first_tile_ + tile) * schedule.tile_rows; }
  Value FirstColumn(Value panel) const {
    return schedule.panel_axes != 0 ? emitter_.Index(0) : (first_panel_ + panel) * width;
  }

  NestEvaluator AtPanel(Value panel) const {
    NestEvaluator at = at_;
    live.BindPoint(at, schedule.panel_axes, first_panel_ + panel);
    return at;
  }

  AxisRanges WithPanel(AxisRanges ranges, Value panel) const {
    Value first = FirstColumn(panel);
    ranges[schedule.column_axis] = {first, first + Count(first, width, emitter_.Index(columns)),
                                    columns % width == 0 ? width : 0};
    return ranges;
  }

  // The place of the point of `at` among the terms of the block.
  Value TermNumber(const NestEvaluator& at) const {
    Value number = emitter_.Index(0);
    for (int axis : term_axes) {
      Value offset = at.coordinate(axis);
      if (ranges_.contains(axis)) offset = offset - ranges_.at(axis).begin;
      number = number * terms.Length(axis, nest.axes[axis].extent) + offset;
    }
    return number;
  }

  void PackRight(Value panel) {
    std::vector<int> axes = term_axes;
    axes.insert(schedule.right_loops.tile_axis < 0 ? axes.end() : axes.begin(),
                schedule.column_axis);
    Pointer packed = right_ + panel * panel_size + -FirstColumn(panel);
    LoopWalker(schedule.right_loops, WithPanel(ranges_, panel))
        .Walk(AtPanel(panel), axes, nest.Needed({contraction.right}), [&](NestEvaluator& at) {
          Pointer to = packed + TermNumber(at) * width + at.coordinate(schedule.column_axis);
          to.Store(Splat(at.Get(contraction.right), at.lanes()));
        });
    if (product.is_biased) CancelBias(right_ + panel * panel_size);
  }

  // Left bytes that the machine would read with the wrong sign are moved by 128 into its range. The
  // sums start out lower by what that adds.
  void CancelBias(Pointer panel) {
    std::vector<Variable> sums;
    for (int i = 0; i < schedule.tile_vectors; ++i) {
      sums.emplace_back(emitter_.Constant(type, 0, schedule.lanes));
    }
    LoopSchedule plain;
    LoopWalker(plain, ranges_).Walk(at_, term_axes, {}, [&](NestEvaluator& at) {
      for (int i = 0; i < schedule.tile_vectors; ++i) {
        Value right = (panel + TermNumber(at) * width + i * schedule.lanes).Load(schedule.lanes);
        sums[i].Set(AddProducts(sums[i].Get(), emitter_.Constant(kU32, kByteBias), right));
      }
    });
    for (int i = 0; i < schedule.tile_vectors; ++i) {
      (panel.As(type) + depth * width + i * schedule.lanes).Store(-sums[i].Get());
    }
  }

  Value AddProducts(Value sum, Value left, Value right) const {
    if (contraction.has_short_pairs()) return AddShortPairs(sum, left, right);
    if (contraction.words) return AddWordProducts(sum, left, right);
    return IsFloat(type) ? MulAdd(left, right, sum) : left * right + sum;
  }

  bool PacksAcrossRows() const {
    return schedule.packs_left && (contraction.rows & AxisBit(schedule.left_loops.vector_axis));
  }
  Pointer PackedRow(Value row) const { return left_ + (row - top_row_) * LeftStride(); }
  Pointer PackedTile(Value tile) const {
    return left_ + tile * (schedule.tile_rows * LeftStride());
  }

  void PackLeft() {
    std::vector<NodeId> needed = nest.Needed({contraction.left});
    auto store = [&](NestEvaluator& at, Pointer to) {
      Value left = at.Get(contraction.left);
      to.Store(Splat(product.is_biased ? left ^ kByteBias : left, at.lanes()));
    };
    if (PacksAcrossRows()) {
      LoopSchedule plain;
      return LoopWalker(plain, ranges_).Walk(at_, term_axes, needed, [&](NestEvaluator& at_term) {
        emitter_.For(tile_count_, [&](Value tile) {
          NestEvaluator at = at_term;
          at.BindLanes(schedule.left_loops.vector_axis,
                       MovedBack(FirstRow(tile), schedule.tile_rows, rows), schedule.tile_rows);
          store(at, PackedTile(tile) + TermNumber(at) * schedule.tile_rows);
        });
      });
    }
    emitter_.For(top_row_, Min(FirstRow(tile_count_), live_rows), 1, [&](Value row) {
      NestEvaluator at_row = at_;
      BindRow(at_row, row);
      LoopWalker(schedule.left_loops, ranges_)
          .Walk(at_row, term_axes, needed,
                [&](NestEvaluator& at) { store(at, PackedRow(row) + TermNumber(at)); });
    });
  }

  void EmitTile(Value tile, Value panel) {
    Value row = MovedBack(FirstRow(tile), schedule.tile_rows, rows);
    Value column = FirstColumn(panel);
    if (!schedule.packs_right) column = MovedBack(column, width, columns);
    std::vector<Variable> sums;
    for (int i = 0; i < schedule.tile_rows * schedule.tile_vectors; ++i) {
      int64_t start = depth * width + int64_t{i % schedule.tile_vectors} * schedule.lanes;
      sums.emplace_back(product.is_biased
                            ? (right_.As(type) + panel * panel_size + start).Load(schedule.lanes)
                            : emitter_.Constant(type, 0, schedule.lanes));
    }
    emitter_.If(PassesGate(row, panel), [&] {
      Value packs = IsPackedInPassing(panel);
      if (packs.AsConstant() != 0) packs = packs & Eq(tile, 0);
      emitter_.If(
          packs, [&] { SumTerms(sums, tile, panel, row, column, /*packs=*/true); },
          [&] { SumTerms(sums, tile, panel, row, column, /*packs=*/false); });
    });
    UndoOverlap(sums);

    bool in_blocks = terms.count() > 1;
    Pointer stored =
        in_blocks ? sums_ + (tile * schedule.block_panels + panel) * TileSize() : sums_;
    auto slot = [&](size_t i) {
      return (stored + i * schedule.lanes).Aligned(schedule.lanes * ByteWidth(type));
    };
    emitter_.If(block_ > 0, [&] {
      for (size_t i = 0; i < sums.size(); ++i)
        sums[i].Set(sums[i].Get() + slot(i).Load(schedule.lanes));
    });
    for (size_t i = 0; i < sums.size(); ++i) slot(i).Store(sums[i].Get());
    emitter_.If(Eq(block_, terms.count() - 1), [&] { Finish(stored + -column, tile, panel, row); });
  }

  void UndoOverlap(const std::vector<Variable>& sums) const {
    for (int i = 0; i < std::ssize(sums); ++i) {
      int overlap = Overlap(i % schedule.tile_vectors);
      if (overlap == 0) continue;
      std::vector<int> picks(schedule.lanes);
      for (int lane = 0; lane < schedule.lanes; ++lane)
        picks[lane] = (lane + overlap) % schedule.lanes;
      sums[i].Set(Shuffle(sums[i].Get(), picks));
    }
  }

  // Whether any sum of the tile gets past the epilogue's mask.
  Value PassesGate(Value row, Value panel) {
    const std::optional<Gate>& gate = product.gate;
    if (!gate) return emitter_.Constant(kPred, 1);
    Variable is_needed(emitter_.Constant(kPred, 0));
    Variable i(emitter_.Index(schedule.tile_rows));
    emitter_.While([&] { return (i.Get() > 0) & ~is_needed.Get(); },
                   [&] {
                     i.Set(i.Get() - 1);
                     NestEvaluator at_row = AtPanel(panel);
                     BindRow(at_row, row + i.Get());
                     LoopWalker(product.epilogue_loops, WithPanel({}, panel))
                         .Walk(at_row, {schedule.column_axis}, {}, [&](NestEvaluator& at) {
                           is_needed.Set(is_needed.Get() | at.AnyPasses(*gate));
                         });
                   });
    return is_needed.Get();
  }

  // With `packs`, the right side is read where it lies, and left packed for the tiles that follow.
  void SumTerms(const std::vector<Variable>& sums, Value tile, Value panel, Value row, Value column,
                bool packs) {
    std::vector<NestEvaluator> lefts(schedule.packs_left ? 0 : schedule.tile_rows, at_);
    for (size_t i = 0; i < lefts.size(); ++i) BindRow(lefts[i], row + i);
    NestEvaluator at_panel = AtPanel(panel);
    std::vector<NestEvaluator> rights(schedule.packs_right && !packs ? 0 : schedule.tile_vectors,
                                      at_panel);
    for (int i = 0; i < std::ssize(rights); ++i) {
      int64_t first = int64_t{i} * schedule.lanes - Overlap(i);
      int64_t left_over = columns - first;
      rights[i].BindLanes(
          schedule.column_axis, column + first, schedule.lanes,
          left_over < schedule.lanes ? emitter_.FirstLanes(left_over, schedule.lanes) : Value());
    }
    auto add_term = [&](const NestEvaluator& at) {
      auto get = [&](NestEvaluator from, NodeId id) {
        for (int axis : term_axes) from.Bind(axis, at.coordinate(axis));
        return from.Get(id);
      };
      Value term = TermNumber(at);
      Values right;
      for (int i = 0; i < schedule.tile_vectors; ++i) {
        if (!rights.empty()) right.push_back(get(rights[i], contraction.right));
        if (!schedule.packs_right) continue;
        Pointer packed = (right_ + panel * panel_size + term * width + i * schedule.lanes)
                             .Aligned(schedule.lanes * ByteWidth(type));
        if (packs) {
          packed.Store(Splat(right.back(), schedule.lanes));
        } else {
          right.push_back(packed.Load(schedule.lanes));
        }
      }
      for (int i = 0; i < schedule.tile_rows; ++i) {
        Value left = PacksAcrossRows() ? (PackedTile(tile) + term * schedule.tile_rows + i).Load()
                     : schedule.packs_left ? (PackedRow(row) + term + i * LeftStride()).Load()
                                           : get(lefts[i], contraction.left);
        for (int j = 0; j < schedule.tile_vectors; ++j) {
          const Variable& sum = sums[i * schedule.tile_vectors + j];
          sum.Set(AddProducts(sum.Get(), left, right[j]));
        }
      }
    };
    ForEachTrip(at_panel, [&](const NestEvaluator& first) {
      emitter_.MarkLoopHot();
      for (int i = 0; i < product.unroll; ++i) {
        NestEvaluator at = at_panel;
        for (int axis : term_axes)
          at.Bind(axis, first.coordinate(axis) + (axis == term_axes.back() ? i : 0));
        add_term(at);
      }
      for (NodeId load : product.prefetched_loads)
        PrefetchNextBlock(first, nest[load], tile, panel);
      if (schedule.streams_right) PrefetchNextTerms(first, column);
    });
  }

  void ForEachTrip(const NestEvaluator& start, LoopWalker::Body trip) const {
    LoopSchedule plain;
    if (product.unroll == 1) return LoopWalker(plain, summed_).Walk(start, term_axes, {}, trip);
    int last = term_axes.back();
    AxisRange range = {emitter_.Index(0), {}, nest.axes[last].extent};
    if (summed_.contains(last)) range = summed_.at(last);
    Value length = range.length > 0 ? emitter_.Index(range.length) : range.end - range.begin;
    LoopWalker(plain, summed_)
        .Walk(start, {term_axes.begin(), term_axes.end() - 1}, {}, [&](NestEvaluator& outer) {
          emitter_.For(0, length, product.unroll, [&](Value i) {
            NestEvaluator at = outer;
            at.Bind(last, range.begin + i);
            trip(at);
          });
        });
  }

  void PrefetchNextTerms(NestEvaluator at, Value column) const {
    const Node& load = nest[product.streamed_load];
    at.Bind(schedule.column_axis, column);
    int64_t ahead = depth * nest.Stride(load.index, term_axes.back()).value_or(0);
    Pointer start = at.operand(load.number) + at.Offset(load.index + ahead);
    for (int i = 0; i < width; i += kCacheLineBytes / ByteWidth(load.type)) (start + i).Prefetch(2);
  }

  // Packing would wait for memory, so the tiles share the fetching of the panel that will take this
  // one's place. A *slot* is one line of one of the rows that each trip stands for.
  void PrefetchNextBlock(NestEvaluator at, const Node& load, Value tile, Value panel) const {
    int64_t per_line = kCacheLineBytes / ByteWidth(load.type);
    int64_t row_stride = nest.Stride(load.index, term_axes.back()).value_or(0);
    // A row may straddle one more line, which in a dense panel is also the next row's first.
    int64_t slots = (CeilDiv(width, per_line) + (row_stride != width)) * product.unroll;
    int64_t per_tile = std::min<int64_t>(CeilDiv(slots, schedule.block_tiles), product.unroll);
    at.Bind(schedule.column_axis, FirstColumn(panel));
    std::vector<int> groups = nest.List(group_axes);
    int64_t panel_stride =
        schedule.panel_axes == 0
            ? width
            : nest.Stride(load.index, nest.List(schedule.panel_axes).back()).value_or(0);
    Value ahead = emitter_.Index(column_blocks.AsConstant() != 1 || groups.empty()
                                     ? schedule.block_panels * panel_stride
                                     : nest.Stride(load.index, groups.back()).value_or(0));
    if (terms.count() > 1) {
      int64_t total = nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced));
      Value down = emitter_.Index(total / terms.count() * row_stride);
      ahead = Select(block_ < terms.count() - 1, down, ahead - down * (terms.count() - 1));
    }
    // Rows that lie pages apart evict each other, so asking for one twice would fetch it twice.
    // Tiles with no slot left ask for the array's start instead.
    Value is_active = Cast(tile * per_tile < slots, kIndexType);
    Pointer next = at.operand(load.number) + (ahead + at.Offset(load.index)) * is_active;
    for (int64_t i = 0; i < per_tile; ++i) {
      Value slot = Min(tile * per_tile + i, slots - 1);
      (next + (slot % product.unroll * row_stride + slot / product.unroll * per_line)).Prefetch(2);
    }
  }

  // `sums` is placed so that a column's own number finds it in the tile's first row.
  void Finish(Pointer sums, Value tile, Value panel, Value row) {
    Value skipped = rows % schedule.tile_rows == 0 ? emitter_.Index(0) : FirstRow(tile) - row;
    Value end = AreAllRowsLive() ? emitter_.Index(schedule.tile_rows)
                                 : Min(live_rows - row, schedule.tile_rows);
    NestEvaluator at_panel = AtPanel(panel);
    auto finish_row = [&](Value i) {
      NestEvaluator at_row = at_panel;
      live.BindPoint(at_row, contraction.rows, row + i);
      LoopWalker(product.epilogue_loops, WithPanel({}, panel))
          .Walk(at_row, {schedule.column_axis}, nest.order, [&](NestEvaluator& at) {
            Pointer from = sums + i * width + at.coordinate(schedule.column_axis);
            at.Provide(contraction.reduced, from.Load(at.lanes(), at.mask()));
            at.StoreAll(false);
            PrefetchAhead(product.epilogue_loops, at);
          });
    };
    if (!product.unrolls_epilogue) return emitter_.For(skipped, end, 1, finish_row);
    int64_t most_skipped = RoundUp(rows, schedule.tile_rows) - rows;
    emitter_.If(Eq(skipped, 0), [&] {
      for (int64_t i = 0; i < most_skipped; ++i) finish_row(emitter_.Index(i));
    });
    for (int64_t i = most_skipped; i < schedule.tile_rows; ++i) finish_row(emitter_.Index(i));
  }

  Emitter& emitter_;
  NestEvaluator at_;
  Value first_tile_;
  Value top_row_;
  Value tile_count_;
  Value first_panel_;
  Value panel_count_;
  Pointer left_;    // The block's rows, packed.
  Pointer right_;   // The block's panels, packed.
  Pointer shared_;  // Where those of the first block of terms lie, if tiles share them.
  Pointer sums_;
  Value block_;  // Of terms, as is the next.
  AxisRanges ranges_;
  AxisRanges summed_;  // What one tile sums of them.
};

}  // namespace

Value FiniteOrPlainSum(const NestEvaluator& output, const Contraction& contraction, Value sum) {
  Value is_finite = AllLanes(Abs(sum) < std::numeric_limits<double>::infinity());
  return output.emitter().Unless(~is_finite, sum, [&] {
    const Nest& nest = output.nest();
    Variable total(output.emitter().Constant(sum.type(), 0, sum.lanes()));
    Variable term(output.emitter().Index(0));
    AxisSet terms = nest.AxesOfKind(Axis::Kind::kReduced);
    // A NaN stays one, so a program whose values have all become NaN is no slower for it.
    output.emitter().While(
        [&] {
          Value has_number = AnyLane(Eq(total.Get(), total.Get()));
          return has_number & (term.Get() < nest.PointCount(terms));
        },
        [&] {
          NestEvaluator at = output;
          at.BindPoint(terms, term.Get());
          Value left = at.Get(contraction.left);
          total.Set(MulAdd(left, at.Get(contraction.right), total.Get()));
          term.Set(term.Get() + 1);
        });
    return total.Get();
  });
}

void EmitContractionTask(CpuTask& task, int64_t task_count, const TiledProduct& product) {
  Layout layout(product, OpenNest(task, product.nest));
  Value blocks = layout.live.Count(layout.group_axes) * layout.row_blocks * layout.column_blocks;
  ForEachItem(task, task_count, blocks, [&](Value item) {
    bool rows_first = product.neighbours_share_rows;
    auto [rest, minor] = Divide(item, rows_first ? layout.column_blocks : layout.row_blocks);
    auto [group, major] = Divide(rest, rows_first ? layout.row_blocks : layout.column_blocks);
    BlockEmitter(layout, task, group, rows_first ? major : minor, rows_first ? minor : major)
        .Emit();
  });
}

Shape SharedPackingShape(const TiledProduct& product) {
  return Shape::Array(product.nest[product.contraction.left].type,
                      {product.packings.items, product.tiling.block_panels, PanelSize(product)});
}

void EmitSharedPacking(CpuTask task, const TiledProduct& product, Value item) {
  Emitter& emitter = task.emitter;
  auto [rest, block] = Divide(item, emitter.Index(product.terms.count()));
  auto [copy, place] = Divide(rest, emitter.Index(product.ColumnBlockCount()));
  task.tile = copy * product.tiles_per_packing;
  Layout layout(product, OpenNest(task, product.nest));
  auto [group, column_block] = Divide(place, layout.column_blocks);
  BlockEmitter(layout, task, group, emitter.Index(0), column_block).PackShared(block);
}

void EmitContraction(CpuKernel& kernel, const TiledProduct& product) {
  int64_t task_count = product.blocks.tasks;
  kernel.AddStep(task_count,
                 [&](CpuTask& task) { EmitContractionTask(task, task_count, product); });
}

}  // namespace xjitc
