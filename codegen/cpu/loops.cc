#include "codegen/cpu/loops.h"

#include <algorithm>

#include "codegen/cpu/accumulator.h"
#include "codegen/cpu/loop_walker.h"
#include "codegen/cpu/waiting_rows.h"

namespace xjitc {
namespace {

class LoopEmitter {
 public:
  LoopEmitter(CpuKernel& kernel, const Loops& loops)
      : kernel_(kernel),
        nest_(loops.nest),
        schedule_(loops.order),
        cells_(loops.cells),
        parallel_(nest_.AxesOfKind(Axis::Kind::kParallel)),
        reduced_(nest_.AxesOfKind(Axis::Kind::kReduced)),
        reduces_(nest_.NodesOfKind(Node::Kind::kReduce)),
        inner_nodes_(nest_.InnerNodes()),
        across_(schedule_.vector_axis >= 0 && (reduced_ & AxisBit(schedule_.vector_axis))),
        in_registers_(loops.in_registers),
        running_sums_(loops.running_sums),
        keeps_(loops.keeps),
        tested_axes_(loops.tested_axes) {}

  void Emit(const std::optional<Loops::InParts>& parts) {
    parts ? EmitInParts(parts->terms, parts->count, parts->totals) : EmitWhole();
  }

 private:
  void EmitWhole() {
    kernel_.AddStep(cells_.count(), [&](CpuTask& task) {
      NestEvaluator start = OpenNest(task, nest_);
      LoopWalker walker(schedule_, CellRanges(cells_, task.number, &start), in_registers_);
      std::vector<int> axes = nest_.List(nest_.LoopAxes() & ~reduced_);
      if (schedule_.result_axis >= 0) {
        axes.pop_back();
        return walker.Walk(start, axes, nest_.order,
                           [&](NestEvaluator& at) { EmitRows(walker, at); });
      }
      auto emit_point = [&](NestEvaluator& at) {
        Finish(at, Reduce(walker, at,
                          across_ ? Accumulator::Start::kEmpty : Accumulator::Start::kInitial));
        if (inner_nodes_.empty()) PrefetchAhead(schedule_, at);
      };
      if (keeps_.empty()) return walker.Walk(start, axes, nest_.order, emit_point);
      auto untested = axes.begin() + tested_axes_;
      walker.Walk(start, {axes.begin(), untested}, nest_.order, [&](NestEvaluator& at) {
        task.emitter.If(~IsKept(at),
                        [&] { walker.Walk(at, {untested, axes.end()}, nest_.order, emit_point); });
      });
    });
  }

  Value IsKept(NestEvaluator& at) const {
    Value is_kept = at.emitter().Constant(kPred, 1);
    for (size_t i = 0; i < keeps_.size(); ++i) {
      Pointer result = at.array(/*of_result=*/true, nest_.stores[i].result);
      Value stays = at.emitter().Constant(kPred, 0);
      for (const Loops::Keep& keep : keeps_[i]) {
        Value is_picked = at.AnyPasses(keep.gate);
        stays = stays | (is_picked & IsSameAddress(result, at.operand(keep.operand)));
      }
      is_kept = is_kept & stays;
    }
    return is_kept;
  }

  void Finish(NestEvaluator& at, std::vector<Values> totals) const {
    for (size_t i = 0; i < reduces_.size(); ++i) {
      if (across_) totals[i] = at.Combine(reduces_[i], at.Initial(reduces_[i]), totals[i]);
      at.ProvideReduced(reduces_[i], totals[i]);
    }
    at.StoreAll(false);
  }

  // Runs the result axis a block at a time.
  void EmitRows(LoopWalker& walker, const NestEvaluator& outer) const {
    int axis = schedule_.result_axis;
    std::vector<WaitingRows> waiting;
    for (NodeId id : reduces_) waiting.emplace_back(outer, id, axis, schedule_.folded_lanes);
    auto emit_block = [&](const AxisRange& block) {
      walker.Loop(block, 1, [&](Value row) {
        NestEvaluator at = outer;
        at.Bind(axis, row);
        std::vector<Values> partial =
            Reduce(walker, at, Accumulator::Start::kEmpty, schedule_.folded_lanes);
        for (size_t i = 0; i < partial.size(); ++i) waiting[i].Put(row - block.begin, partial[i]);
      });
      LoopSchedule vectors = {axis, schedule_.result_lanes};
      LoopWalker(vectors, {{axis, block}}, in_registers_)
          .Walk(outer, {axis}, {}, [&](NestEvaluator& at) {
            int64_t count =
                at.mask().valid() ? nest_.axes[axis].extent % vectors.lanes : at.lanes();
            std::vector<Values> totals;
            for (const WaitingRows& rows : waiting)
              totals.push_back(rows.Fold(at, at.coordinate(axis) - block.begin, count));
            Finish(at, std::move(totals));
          });
    };
    AxisRange range = walker.LiveRangeOf(outer, axis);
    if (range.length > 0 && range.length <= kRowsPerBlock) return emit_block(range);
    outer.emitter().For(range.begin, range.end, kRowsPerBlock, [&](Value begin) {
      emit_block({begin, Min(begin + kRowsPerBlock, range.end)});
    });
  }

  // The lanes of `at` that the results of `reduce` have.
  int LanesOf(const NestEvaluator& at, NodeId reduce) const {
    return at.lanes() > 1 && (nest_[reduce].axes & AxisBit(schedule_.vector_axis)) ? at.lanes() : 1;
  }

  // Runs the reduced axes at one point, or one vector of points, of the others. Lanes that hold
  // terms are folded into `kept`.
  std::vector<Values> Reduce(LoopWalker& walker, NestEvaluator& at, Accumulator::Start start,
                             int kept = 1) const {
    if (inner_nodes_.empty()) return {};
    if (schedule_.rows > 1 && !across_) return ReduceRows(walker, at, start);
    std::vector<Accumulator> accumulators;
    for (size_t way = 0; way < running_sums_; ++way) {
      for (NodeId id : reduces_) {
        accumulators.emplace_back(at, id, across_ ? schedule_.AllLanes(nest_) : LanesOf(at, id),
                                  way == 0 ? start : Accumulator::Start::kEmpty);
      }
    }
    size_t next = 0;
    walker.Walk(at, nest_.List(reduced_), inner_nodes_, [&](NestEvaluator& inner) {
      for (size_t i = 0; i < reduces_.size(); ++i)
        accumulators[next++ % accumulators.size()].Add(inner, across_);
      inner.StoreAll(true);
      PrefetchAhead(schedule_, inner);
    });
    size_t count = accumulators.size();
    for (; count > reduces_.size(); count /= 2) {
      for (size_t i = 0; i < count / 2; ++i)
        accumulators[i].Add(at, accumulators[count / 2 + i].Get());
    }
    std::vector<Values> totals;
    for (const Accumulator& accumulator : std::span(accumulators).first(count)) {
      if (!across_) {
        totals.push_back(accumulator.Get());
        continue;
      }
      int64_t filled = std::min<int64_t>(schedule_.AllLanes(nest_),
                                         schedule_.rows * nest_.axes[schedule_.vector_axis].extent);
      totals.push_back(accumulator.Fold(at, static_cast<int>(filled), kept));
    }
    return totals;
  }

  // The same where the lanes hold several rows of terms.
  std::vector<Values> ReduceRows(LoopWalker& walker, NestEvaluator& at,
                                 Accumulator::Start start) const {
    auto width = static_cast<int>(nest_.axes[schedule_.vector_axis].extent);
    int lanes = schedule_.AllLanes(nest_);
    std::vector<Accumulator> accumulators;
    for (NodeId id : reduces_) accumulators.emplace_back(at, id, lanes, Accumulator::Start::kEmpty);
    walker.Walk(at, nest_.List(reduced_), inner_nodes_, [&](NestEvaluator& inner) {
      for (const Accumulator& accumulator : accumulators)
        accumulator.Add(inner, /*across=*/inner.lanes() < lanes);
      inner.StoreAll(true);
      PrefetchAhead(schedule_, inner);
    });
    std::vector<Values> totals;
    for (size_t i = 0; i < reduces_.size(); ++i) {
      NodeId id = reduces_[i];
      totals.push_back(accumulators[i].FoldRows(at, schedule_.rows, width, LanesOf(at, id)));
      if (start == Accumulator::Start::kInitial)
        totals[i] = at.Combine(id, at.Initial(id), totals[i]);
    }
    return totals;
  }

  // Each part has an array of partial results for each result of each reduction. The vector axis
  // comes last in it, and is padded to whole vectors.
  class Partials {
   public:
    Partials(LoopEmitter& loops, int64_t parts) : loops_(loops) {
      const Nest& nest = loops.nest_;
      std::vector<int> axes = nest.List(loops.parallel_);
      std::ranges::sort(
          axes, {}, [&](int axis) { return std::pair(axis == loops.schedule_.vector_axis, axis); });
      for (int axis : axes | std::views::reverse) {
        offset_ = offset_ + nest.Coordinate(axis) * size_;
        size_ *= RoundUp(nest.axes[axis].extent, loops.schedule_.Step(axis));
      }
      size_ = RoundUp(size_, 16);  // Parts share no cache line.
      for (NodeId id : loops.reduces_) {
        std::vector<int>& arrays = temporaries_.emplace_back();
        for (size_t i = 0; i < nest[id].inputs.size() / 2; ++i) {
          arrays.push_back(loops.kernel_.AddTemporary(
              Shape::Array(nest[nest[id].inputs[i]].type, {parts, size_})));
        }
      }
    }

    Values Load(const CpuTask& task, NestEvaluator& at, size_t reduce, Value part) const {
      Values values;
      for (int array : temporaries_[reduce]) {
        values.push_back(
            Locate(task, at, array, part).Load(loops_.LanesOf(at, loops_.reduces_[reduce])));
      }
      return values;
    }

    void Store(const CpuTask& task, NestEvaluator& at, size_t reduce, Value part,
               const Values& values) const {
      for (size_t i = 0; i < values.size(); ++i) {
        Locate(task, at, temporaries_[reduce][i], part).Store(Splat(values[i], at.lanes()));
      }
    }

   private:
    Pointer Locate(const CpuTask& task, NestEvaluator& at, int array, Value part) const {
      return task.temporaries[array] + part * size_ + at.Offset(offset_);
    }

    const LoopEmitter& loops_;
    IndexExpr offset_;
    int64_t size_ = 1;
    std::vector<std::vector<int>> temporaries_;
  };

  void EmitInParts(const Cells& terms, int64_t parts, const Cells& last_cells) {
    Partials partials(*this, parts);
    std::vector<int> axes = nest_.List(parallel_);
    kernel_.AddStep(parts * cells_.count(), [&](CpuTask& task) {
      Emitter& emitter = task.emitter;
      Value part = task.number % parts;
      Value first = part * terms.count() / parts;
      Value end = (part + 1) * terms.count() / parts;
      NestEvaluator start = OpenNest(task, nest_);
      auto sum_block = [&](Value block) {
        AxisRanges ranges = CellRanges(cells_, task.number / parts, &start);
        ranges.merge(CellRanges(terms, block));
        LoopWalker walker(schedule_, std::move(ranges));
        walker.Walk(start, axes, inner_nodes_, [&](NestEvaluator& at) {
          std::vector<Values> totals = Reduce(walker, at, Accumulator::Start::kEmpty);
          auto store = [&](bool adds) {
            for (size_t i = 0; i < totals.size(); ++i) {
              partials.Store(
                  task, at, i, part,
                  adds ? at.Combine(reduces_[i], partials.Load(task, at, i, part), totals[i])
                       : totals[i]);
            }
          };
          if (terms.count() == parts) return store(false);
          emitter.If(Eq(block, first), [&] { store(false); }, [&] { store(true); });
        });
      };
      emitter.For(first, end, 1, [&](Value block) {
        Value is_needed = IsNeeded(start, CellRanges(terms, block));
        if (!is_needed.AsConstant()) is_needed = is_needed | Eq(block, first);
        emitter.If(is_needed, [&] { sum_block(block); });
      });
    });
    kernel_.AddStep(last_cells.count(), [&](CpuTask& task) {
      NestEvaluator start = OpenNest(task, nest_);
      LoopWalker walker(schedule_, CellRanges(last_cells, task.number, &start));
      walker.Walk(start, axes, {}, [&](NestEvaluator& at) {
        for (size_t i = 0; i < reduces_.size(); ++i) {
          Accumulator total(at, reduces_[i], LanesOf(at, reduces_[i]),
                            Accumulator::Start::kInitial);
          task.emitter.For(parts,
                           [&](Value part) { total.Add(at, partials.Load(task, at, i, part)); });
          at.ProvideReduced(reduces_[i], total.Get());
        }
        at.StoreAll(false);
      });
    });
  }

  CpuKernel& kernel_;
  const Nest& nest_;
  const LoopSchedule& schedule_;
  const Cells& cells_;
  AxisSet parallel_;
  AxisSet reduced_;
  std::vector<NodeId> reduces_;
  std::vector<NodeId> inner_nodes_;
  bool across_;  // The lanes hold terms of one result.
  bool in_registers_;
  size_t running_sums_;
  const std::vector<std::vector<Loops::Keep>>& keeps_;
  int tested_axes_;
};

}  // namespace

void EmitLoops(CpuKernel& kernel, const Loops& loops) {
  LoopEmitter(kernel, loops).Emit(loops.parts);
}

}  // namespace xjitc
