#include "codegen/gpu/kernels/reduce.h"

#include <algorithm>

namespace xjitc::gpu {
namespace {

// All kReduce nodes of a nest, with their running values in one list.
class Reducers {
 public:
  explicit Reducers(const Nest& nest) : nodes_(nest.NodesOfKind(Node::Kind::kReduce)) {
    for (NodeId id : nodes_) {
      const Node& node = nest[id];
      const Node& initial = nest[node.inputs[0]];
      bool adds_zero =
          node.opcode == kAdd && initial.kind == Node::Kind::kConstant && initial.number == 0;
      may_repeat_initial_ &= adds_zero || node.opcode == kMaximum || node.opcode == kMinimum ||
                             node.opcode == kAnd || node.opcode == kOr;
      for (size_t i = 0; i < node.inputs.size() / 2; ++i) {
        types_.push_back(nest[node.inputs[i]].type);
      }
    }
  }

  const std::vector<NodeId>& nodes() const { return nodes_; }
  const std::vector<ElementType>& types() const { return types_; }
  // If not, threads start from their first element, and the initial value joins once, at the end.
  bool may_repeat_initial() const { return may_repeat_initial_; }

  Values Initial(NestEvaluator& at) const {
    return Collect(at, [&](NodeId id, Slice) { return at.Initial(id); });
  }
  Values Contributions(NestEvaluator& at) const {
    return Collect(at, [&](NodeId id, Slice) { return at.Contributions(id); });
  }
  Values Combine(const NestEvaluator& at, const Values& a, const Values& b) const {
    return Collect(at, [&](NodeId id, Slice own) { return at.Combine(id, own(a), own(b)); });
  }
  Values Accumulate(NestEvaluator& at, const Values& partial) const {
    return Collect(at, [&](NodeId id, Slice own) { return at.Accumulate(id, own(partial)); });
  }
  void Provide(NestEvaluator& at, const Values& totals) const {
    Collect(at, [&](NodeId id, Slice own) {
      at.ProvideReduced(id, own(totals));
      return own(totals);
    });
  }

 private:
  using Slice = absl::FunctionRef<Values(const Values& all)>;

  Values Collect(const NestEvaluator& at, absl::FunctionRef<Values(NodeId, Slice)> part) const {
    Values all;
    for (NodeId id : nodes_) {
      auto own = [&](const Values& values) {
        auto first = values.begin() + std::ssize(all);
        return Values(first, first + std::ssize(at.nest()[id].inputs) / 2);
      };
      for (Value value : part(id, own)) all.push_back(value);
    }
    return all;
  }

  std::vector<NodeId> nodes_;
  std::vector<ElementType> types_;
  bool may_repeat_initial_ = true;
};

// Values that a loop changes together.
class Accumulators {
 public:
  Accumulators(const Values& initial, int lanes) {
    for (Value value : initial) variables_.emplace_back(Splat(value, lanes));
  }
  Values Get() const { return ValuesOf(variables_); }
  void Set(const Values& values) const { SetAll(variables_, values); }

 private:
  std::vector<Variable> variables_;
};

class ReduceEmitter {
 public:
  explicit ReduceEmitter(const ReduceGrid& grid)
      : grid_(grid), nest_(grid.nest), reducers_(grid.nest) {}

  void Emit(ThreadBlock& block) const {
    const ReduceGrid& s = grid_;
    Emitter& b = block.emitter;
    ElementType type = CounterType(std::max(s.outputs * s.output_lanes * s.splits, s.steps));
    Value member = block.thread / s.spacing() % s.team;
    Value team = s.by_rows ? block.thread / s.team : block.thread % s.teams_per_block();
    Value split =
        s.splits == 1 ? b.Constant(type, 0) : Cast(block.number / s.blocks_per_split(), type);
    Value first_output =
        (Cast(block.number, type) - split * s.blocks_per_split()) * s.teams_per_block();
    Value output = first_output + Cast(team, type);
    Value exists = s.outputs % s.teams_per_block() == 0 ? b.Constant(kPred, 1) : output < s.outputs;
    NestEvaluator at = block.Evaluator(nest_);
    BindSweep(s.parallel, at, output, s.output_lanes);

    Values initial = reducers_.Initial(at);
    Accumulators sums(initial, s.output_lanes * s.step_lanes);
    b.If(exists, [&] { Accumulate(block, at, output, split * s.team + Cast(member, type), sums); });
    Values totals;
    block.shared.Scope(
        [&] { totals = CombineTeam(block, at, CombineLanes(at, sums.Get()), member, s.team); });
    Value leads = s.team == 1 ? exists : exists & Eq(member, 0);
    auto finish = [&](NestEvaluator point, Values all) {
      if (!reducers_.may_repeat_initial()) all = reducers_.Combine(point, initial, all);
      reducers_.Provide(point, all);
      point.StoreAll(/*inner=*/false);
    };
    b.If(leads, [&] {
      if (s.splits == 1) return finish(at, totals);
      for (size_t i = 0; i < totals.size(); ++i) PartAt(block, i, output, split).Store(totals[i]);
    });
    if (!s.joins_parts) return;
    b.If(block.IsLastToArrive(block.number % s.blocks_per_split(), s.splits), [&] {
      // Some members of the team share the parts.
      int sharers = static_cast<int>(std::min<int64_t>(s.team, s.splits));
      Value first = Cast(member, type);
      sums = Accumulators(initial, s.output_lanes);
      b.If(exists & (member < sharers), [&] {
        Values own = Parts(block, output, first);
        for (int64_t next = sharers; next < s.splits; next += sharers)
          own = reducers_.Combine(at, own, Parts(block, output, first + next));
        sums.Set(own);
      });
      Values all = CombineTeam(block, at, sums.Get(), member, sharers);
      b.If(leads, [&] { finish(at, all); });
    });
  }

 private:
  Pointer PartAt(const ThreadBlock& block, size_t value, Value output, Value split) const {
    const ReduceGrid& s = grid_;
    Value vector = split * s.outputs + output;
    return VectorAt(block.temporaries[value], Cast(vector, kIndexType) * s.output_lanes,
                    s.output_lanes);
  }

  Values Parts(const ThreadBlock& block, Value output, Value split) const {
    Values parts;
    for (size_t i = 0; i < reducers_.types().size(); ++i)
      parts.push_back(PartAt(block, i, output, split).Load(grid_.output_lanes));
    return parts;
  }

  void Accumulate(ThreadBlock& block, NestEvaluator at, Value output, Value first,
                  const Accumulators& sums) const {
    const ReduceGrid& s = grid_;
    if (!s.reads_parts) at.Hoist(nest_.Needed(reducers_.nodes()));
    auto add = [&](Value step, NestEvaluator& inner) {
      Values next = s.reads_parts ? Parts(block, output, step) : reducers_.Contributions(inner);
      Values combined = s.reads_parts ? reducers_.Combine(at, sums.Get(), next)
                                      : reducers_.Accumulate(inner, sums.Get());
      if (!s.reads_parts) inner.StoreAll(/*inner=*/true);
      for (size_t i = 0; !reducers_.may_repeat_initial() && i < next.size(); ++i) {
        combined[i] = Select(Eq(step, first), next[i], combined[i]);
      }
      sums.Set(combined);
    };
    int64_t stride = s.team * s.splits;
    // All their loads come first, so that the thread waits for them together.
    auto add_batch = [&](Value step, int64_t count) {
      std::vector<NestEvaluator> points(count, at);
      for (int64_t i = 0; i < count && !s.reads_parts; ++i) {
        BindSweep(s.reduced, points[i], step + i * stride, s.step_lanes);
        for (NodeId id : nest_.InnerNodes()) {
          if (nest_[id].kind == Node::Kind::kLoad) points[i].Get(id);
        }
      }
      for (int64_t i = 0; i < count; ++i) add(step + i * stride, points[i]);
    };
    Emitter& b = block.emitter;
    int64_t whole = s.steps / (stride * s.batch) * (stride * s.batch);
    b.For(0, b.Constant(first.type(), whole), stride * s.batch,
          [&](Value base) { add_batch(base + first, s.batch); });
    if (whole < s.steps)
      b.For(first + whole, s.steps, stride, [&](Value step) { add_batch(step, 1); });
  }

  Values CombineLanes(const NestEvaluator& at, Values values) const {
    for (int half = grid_.step_lanes / 2; half > 0; half /= 2) {
      Values low = Map(values, [&](Value x) { return ExtractLanes(x, 0, half); });
      Values high = Map(values, [&](Value x) { return ExtractLanes(x, half, half); });
      values = reducers_.Combine(at, low, high);
    }
    return values;
  }

  // Gives the total of a team's first `count` members to its member 0.
  Values CombineTeam(ThreadBlock& block, const NestEvaluator& at, Values values, Value member,
                     int count) const {
    const ReduceGrid& s = grid_;
    int span = s.spacing() * count;
    for (int distance = s.spacing(); distance < std::min(span, kWarpThreads); distance *= 2) {
      Values others = Map(values, [&](Value x) { return WarpShuffle(x, Partner::kXor, distance); });
      values = reducers_.Combine(at, values, others);
    }
    int hop = std::max(s.spacing(), kWarpThreads);  // Between threads whose values still differ.
    if (span <= hop) return values;
    // A row reduction has one value in each warp by now.
    int threads_per_slot = s.by_rows ? kWarpThreads : 1;
    Value slot = block.thread / threads_per_slot;
    Pointers slots;
    for (Value x : values) {
      slots.push_back(
          block.shared.Allocate(x.type(), kBlockThreads / threads_per_slot * x.lanes()));
    }
    auto slot_at = [&](size_t i, int distance) {
      return VectorAt(slots[i], (slot + distance / threads_per_slot) * s.output_lanes,
                      s.output_lanes);
    };
    block.emitter.If(Eq(block.thread % threads_per_slot, 0), [&] {
      for (size_t i = 0; i < values.size(); ++i) slot_at(i, 0).Store(values[i]);
    });
    Barrier(block.emitter);
    Accumulators totals(values, s.output_lanes);
    block.emitter.If(Eq(member, 0), [&] {
      for (int distance = hop; distance < span; distance += hop) {
        Values others;
        for (size_t i = 0; i < values.size(); ++i) {
          others.push_back(slot_at(i, distance).Load(s.output_lanes));
        }
        totals.Set(reducers_.Combine(at, totals.Get(), others));
      }
    });
    return totals.Get();
  }

  const ReduceGrid& grid_;
  const Nest& nest_;
  Reducers reducers_;
};

}  // namespace

void EmitReduce(ThreadBlock& block, const ReduceGrid& grid) { ReduceEmitter(grid).Emit(block); }

}  // namespace xjitc::gpu
