#include "codegen/gpu/kernels/scatter.h"

#include "codegen/emit/elementwise.h"
#include "codegen/gpu/kernels/sweep.h"
#include "ir/ops.h"
#include "passes/kernel.h"

namespace xjitc::gpu {
namespace {

// One element of the updates.
struct Update {
  ThreadBlock& block;
  NestEvaluator& at;
  Value ticket;  // Its number, counted from 1, so that 0 can stand for none.
  Value target;  // The offset that it changes.
};

Sweep UpdateSweep(const Nest& nest) { return {nest, nest.LoopAxes()}; }

// Runs `emit` for each update that lands inside the target.
Grid UpdateGrid(const Nest& nest, std::function<void(const Update&)> emit) {
  Sweep sweep = UpdateSweep(nest);
  return ThreadPerNumber("scatter", sweep.size(), [=](ThreadBlock& block, Value number) {
    NestEvaluator at = block.Evaluator(nest);
    sweep.Bind(at, number);
    const Store& store = nest.stores[0];
    block.emitter.If(store.guard.valid() ? at.Get(store.guard) : block.emitter.Constant(kPred, 1),
                     [&] { emit({block, at, number + 1, at.Offset(store.address)}); });
  });
}

bool Overwrites(const Computation& combiner) {
  std::vector<InstId> parameters = combiner.Parameters();
  return ResultsOf(combiner) ==
         std::vector(parameters.begin() + std::ssize(parameters) / 2, parameters.end());
}

void CombineAtomically(const Update& update) {
  Emitter& b = update.block.emitter;
  const Nest& nest = update.at.nest();
  Value value = update.at.Get(nest.stores[0].value);
  Pointer target = update.block.results[0] + update.target;
  std::optional<Opcode> opcode = MatchCombiner(*nest.scatter_combiner);
  if (opcode && HasAtomic(*opcode, value.type())) {
    AtomicUpdate(*opcode, target, value);
    return;
  }
  // Bits are compared, since a NaN would never equal itself.
  ElementType bits = UnsignedType(BitWidth(value.type()));
  Variable seen(AtomicUpdate(kOr, target, b.Constant(bits, 0)));
  auto lost_race = [&] {
    Value old = seen.Get();
    Value combined =
        EmitScalarComputation(b, *nest.scatter_combiner, {Bitcast(old, value.type()), value})[0];
    seen.Set(AtomicCompareExchange(target, old, Bitcast(combined, bits)));
    return Ne(seen.Get(), old);
  };
  b.While(lost_race, [] {});
}

// Applies the list that starts with `update`. `links` has the ticket that follows each.
void ApplyList(const Update& update, Pointer links) {
  Emitter& b = update.block.emitter;
  const Nest& nest = update.at.nest();
  std::vector<Variable> values;
  for (const Pointer& result : update.block.results) {
    values.emplace_back((result + update.target).Load());
  }
  Variable ticket(update.ticket);
  auto apply_one = [&] {
    Value number = ticket.Get() - 1;
    NestEvaluator at = update.block.Evaluator(nest);
    UpdateSweep(nest).Bind(at, number);
    Values arguments;
    for (const Variable& value : values) arguments.push_back(value.Get());
    for (const Store& store : nest.stores) arguments.push_back(at.Get(store.value));
    Values combined = EmitScalarComputation(b, *nest.scatter_combiner, arguments);
    for (size_t i = 0; i < values.size(); ++i) values[i].Set(combined[i]);
    ticket.Set((links + number).Load());
  };
  b.While([&] { return Ne(ticket.Get(), 0); }, apply_one);
  for (size_t i = 0; i < values.size(); ++i) {
    (update.block.results[i] + update.target).Store(values[i].Get());
  }
}

}  // namespace

KernelPlan PlanScatter(const Nest& nest, int64_t target_size) {
  KernelPlan plan;
  bool overwrites = Overwrites(*nest.scatter_combiner);
  if (!overwrites && nest.stores.size() == 1 && ByteWidth(nest[nest.stores[0].value].type) >= 4) {
    plan.Add(UpdateGrid(nest, CombineAtomically));
    return plan;
  }
  int64_t update_count = nest.PointCount(nest.LoopAxes());
  int heads = plan.AddTemporary(CounterType(update_count), target_size);
  int links = overwrites ? 0 : plan.AddTemporary(CounterType(update_count), update_count);
  auto head = [=](const Update& update) { return update.block.temporaries[heads] + update.target; };
  // Only the heads that updates reach are ever read.
  plan.Add(UpdateGrid(nest, [=](const Update& update) {
    AtomicExchange(head(update), update.block.emitter.Constant(update.ticket.type(), 0));
  }));
  plan.Add(UpdateGrid(nest, [=](const Update& update) {
    if (overwrites) {
      AtomicUpdate(kMaximum, head(update), update.ticket);
    } else {
      Value next = AtomicExchange(head(update), update.ticket);
      (update.block.temporaries[links] + (update.ticket - 1)).Store(next);
    }
  }));
  plan.Add(UpdateGrid(nest, [=](const Update& update) {
    update.block.emitter.If(Eq(head(update).Load(), update.ticket), [&] {
      if (overwrites) return update.at.StoreAll(/*inner=*/false);
      ApplyList(update, update.block.temporaries[links]);
    });
  }));
  return plan;
}

}  // namespace xjitc::gpu
