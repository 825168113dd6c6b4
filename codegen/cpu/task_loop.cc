#include "codegen/cpu/task_loop.h"

#include <cstddef>

#include "codegen/cpu/cpu_device.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "runtime_stub/abi.h"

namespace xjitc {
namespace {

// A task's closure is the module's context, the status, and then the shared buffers.
constexpr int64_t kStatusOffset = kPointerBytes;
constexpr int64_t kBuffersOffset = 2 * kPointerBytes;

// Its one result is the counter.
BufferPlan PlanOfTrip(const BufferPlan& whole, const OneLaunch& launch, const Block& steps) {
  BufferPlan plan = {whole.buffers, steps, launch.local_bytes};
  std::set<BufferId> own(launch.private_buffers.begin(), launch.private_buffers.end());
  for (BufferId id{0}; id.index < std::ssize(plan.buffers); ++id.index) {
    Buffer& buffer = plan[id];
    if (!own.contains(id) && buffer.kind != Buffer::Kind::kConstant)
      buffer = {.size_bytes = buffer.size_bytes};
  }
  for (auto [id, offset] : launch.local_offsets) {
    plan[id].kind = Buffer::Kind::kArena;
    plan[id].number = offset;
  }
  int64_t number = 0;
  for (BufferId id : launch.callers_buffers)
    plan[id] = {Buffer::Kind::kArgument, plan[id].size_bytes, number++};
  plan[launch.counter] = {Buffer::Kind::kResult, ByteWidth(kS32)};
  ForEachStep(plan.steps, [&](Step& step, int) { step.free_offset = launch.local_bytes; });
  return plan;
}

// Gives the bytes of its arena.
int64_t EmitTrip(const DeviceSetup& setup, const Step& step, LlvmUnit& unit,
                 const std::string& name) {
  BufferPlan plan = PlanOfTrip(setup.plan, setup.module.launches[step.number], step.blocks[0]);
  Signature signature{.parameters = {{}, {}, {}}, .result = kS32};
  Emitter emitter(unit.AddFunction(name + "run", signature, Linkage::kHidden), unit.target);
  CHECK(MakeCpuDevice({setup.program, setup.module, plan, name, setup.emitted, setup.functions,
                       unit, emitter})
            ->EmitFunction()
            .ok());
  return RoundUp(setup.emitted.arena_bytes, kBufferAlignment);
}

// The trip's context has no threads, so that what it calls stays on this one.
void EmitTask(Emitter& b, const std::string& trip, int64_t arena_bytes) {
  Pointer closure = b.PointerArgument(0, kU8);
  Pointer scratch = b.PointerArgument(2, kU8);
  Pointer context = b.StackArray(kU8, sizeof(xjitc_context));
  b.CopyBytes(context, LoadPointer(closure, 0), sizeof(xjitc_context));
  StorePointer(context + offsetof(xjitc_context, arena), scratch);
  StorePointer(context + offsetof(xjitc_context, thread_scratch), scratch + arena_bytes);
  (context + offsetof(xjitc_context, thread_pool)).As(kU64).Store(b.Constant(kU64, 0));
  Pointer counter = b.StackArray(kS32, 1);
  counter.Store(Cast(b.Argument(1, kIndexType), kS32));
  Pointer results = b.StackArray(kU64, 1);
  StorePointer(results, counter);
  Pointer arguments = closure + kBuffersOffset;
  Value status(b, b.Call(trip, b.TypeOf(kS32), {context.raw(), arguments.raw(), results.raw()}),
               kS32);
  b.If(Ne(status, 0), [&] { (closure + kStatusOffset).As(kS32).Store(status); });
  b.Return();
}

}  // namespace

Value EmitTaskLoop(const DeviceSetup& setup, const Step& step, Pointer context,
                   const Pointers& shared) {
  EmittedModule& emitted = setup.emitted;
  std::string name = absl::StrCat(setup.symbol_prefix, "trip", step.number, "_");
  LlvmUnit unit(name, setup.entry_unit.target);
  int64_t other_scratch_bytes = std::exchange(emitted.thread_scratch_bytes, 0);
  int64_t arena_bytes = EmitTrip(setup, step, unit, name);
  emitted.thread_scratch_bytes =
      std::max(other_scratch_bytes, arena_bytes + emitted.thread_scratch_bytes);
  Signature signature{{{}, {ParameterType::Kind::kScalar, kS64}, {}}};
  {
    Emitter task(unit.AddFunction(name + "task", signature, Linkage::kHidden), unit.target);
    EmitTask(task, name + "run", arena_bytes);
  }
  emitted.units.push_back(std::move(unit));

  Emitter& b = context.emitter();
  Pointer closure = b.StackArray(kU8, kBuffersOffset + std::ssize(shared) * kPointerBytes);
  Pointer status = (closure + kStatusOffset).As(kS32);
  StorePointer(closure, context);
  status.Store(b.Constant(kS32, 0));
  StorePointers(closure + kBuffersOffset, shared);
  if (setup.module.target.cpu.threads == 1) {
    Pointer scratch = LoadPointer(context, offsetof(xjitc_context, thread_scratch));
    b.For(*step.trip_count, [&](Value i) {
      b.Call(name + "task", nullptr, {closure.raw(), i.raw(), scratch.raw()});
    });
  } else {
    llvm::Value* task =
        b.module()
            .getOrInsertFunction(name + "task", b.ir().getVoidTy(), b.ir().getPtrTy(),
                                 b.TypeOf(kS64), b.ir().getPtrTy())
            .getCallee();
    b.Call(XJITC_SYMBOL_PREFIX "parallel_for", nullptr,
           {context.raw(), task, closure.raw(), b.Index(*step.trip_count).raw()});
    emitted.forks = true;
  }
  return status.Load();
}

}  // namespace xjitc
