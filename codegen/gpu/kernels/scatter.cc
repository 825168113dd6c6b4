#include "codegen/gpu/kernels/scatter.h"

#include "codegen/emit/elementwise.h"
#include "ir/rewrite/ops.h"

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
    BindSweep(UpdateSweep(nest), at, number);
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

void EmitStage(const ScatterGrid& scatter, const Update& update) {
  const Pointers& temporaries = update.block.temporaries;
  Emitter& b = update.block.emitter;
  auto head = [&] { return temporaries[0] + update.target; };
  switch (scatter.stage) {
    case ScatterGrid::Stage::kAtomic:
      return CombineAtomically(update);
    case ScatterGrid::Stage::kClear:  // Only the heads that updates reach are ever read.
      AtomicExchange(head(), b.Constant(update.ticket.type(), 0));
      return;
    case ScatterGrid::Stage::kLink:
      if (scatter.overwrites) {
        AtomicUpdate(kMaximum, head(), update.ticket);
      } else {
        Value next = AtomicExchange(head(), update.ticket);
        (temporaries[1] + (update.ticket - 1)).Store(next);
      }
      return;
    case ScatterGrid::Stage::kApply:
      return b.If(Eq(head().Load(), update.ticket), [&] {
        scatter.overwrites ? update.at.StoreAll(/*inner=*/false)
                           : ApplyList(update, temporaries[1]);
      });
  }
}

}  // namespace

void EmitScatter(ThreadBlock& block, const ScatterGrid& scatter) {
  Sweep sweep = UpdateSweep(scatter.nest);
  block.ForOwnNumber(sweep.size(), [&](Value number) {
    NestEvaluator at = block.Evaluator(scatter.nest);
    BindSweep(sweep, at, number);
    const Store& store = scatter.nest.stores[0];
    Value lands_inside =
        store.guard.valid() ? at.Get(store.guard) : block.emitter.Constant(kPred, 1);
    block.emitter.If(lands_inside, [&] {
      EmitStage(scatter, {block, at, number + 1, at.Offset(store.address)});
    });
  });
}

}  // namespace xjitc::gpu
