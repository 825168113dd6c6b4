#include "codegen/host/device.h"

#include <cstddef>

#include "codegen/host/runtime_calls.h"
#include "codegen/host/summarize.h"
#include "ir/dead_code.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "passes/loops/trip_count.h"
#include "runtime_stub/abi.h"

namespace xjitc {
namespace {

// Constants up to this size go into the unit, where LLVM can fold them.
constexpr int64_t kMaxTableBytes = 1024;

int64_t SlotBytes(const Buffer& buffer) {
  if (buffer.is_swapped) return sizeof(void*);
  return buffer.kind == Buffer::Kind::kStack ? buffer.size_bytes : 0;
}

Pointers Typed(const Pointers& addresses, const Shape& shape) {
  Pointers typed;
  for (const Shape& array : shape.Arrays()) typed.push_back(addresses[typed.size()].As(array.type));
  return typed;
}

}  // namespace

Pointer LoadPointer(Pointer base, int64_t offset, ElementType type) {
  llvm::IRBuilderBase& ir = base.emitter().ir();
  return {base.emitter(), ir.CreateLoad(ir.getPtrTy(), (base.As(kU8) + offset).raw()), type};
}

void StorePointer(Pointer place, Pointer value) {
  place.emitter().ir().CreateStore(value.raw(), place.raw());
}

void StorePointers(Pointer table, const Pointers& values) {
  // Unless they are volatile, LLVM's scheduler compares each store into a long table with the rest.
  constexpr int64_t kShortTable = 64;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    Pointer place = table.As(kU8) + i * kPointerBytes;
    table.emitter().ir().CreateStore(values[i].raw(), place.raw(), /*isVolatile=*/i >= kShortTable);
  }
}

absl::Status Device::EmitFunction() {
  arena_bytes_ = setup_.plan.arena_bytes;
  locals_ = StartFunction();
  int64_t frame_bytes = 0;
  for (const Buffer& buffer : setup_.plan.buffers) {
    frame_offsets_.push_back(frame_bytes);
    frame_bytes += RoundUp(SlotBytes(buffer), 16);
  }
  if (IsLong(setup_.plan.steps)) frame_ = emitter().StackArray(kU8, frame_bytes + 1);
  for (const Buffer& buffer : setup_.plan.buffers) {
    int64_t offset = frame_offsets_[slots_.size()];
    Pointer& slot = slots_.emplace_back();
    if (SlotBytes(buffer) == 0 && buffer.kind != Buffer::Kind::kStack) continue;
    slot = frame_.valid() ? frame_ + offset : emitter().StackArray(kU8, SlotBytes(buffer));
    if (buffer.is_swapped) StorePointer(slot, Arena() + buffer.number);
  }
  RETURN_IF_ERROR(EmitBlock(setup_.plan.steps));
  RETURN_IF_ERROR(Finish());
  emitter().Return(emitter().Constant(kS32, 0));
  EmittedModule& emitted = setup_.emitted;
  (setup_.options.target.is_gpu() ? emitted.device_arena_bytes : emitted.arena_bytes) =
      arena_bytes_;
  return absl::OkStatus();
}

Pointer Device::Address(BufferId id) {
  const Buffer& buffer = setup_.plan[id];
  const Pointer& slot = slots_[id.index];
  switch (buffer.kind) {
    case Buffer::Kind::kArena:
      return buffer.is_swapped ? LoadPointer(slot, 0) : Arena() + buffer.number;
    case Buffer::Kind::kStack:
      return slot;
    case Buffer::Kind::kConstant:
      return ConstantAddress(buffer.origin->as<ConstantAttrs>().literal).As(kU8);
    case Buffer::Kind::kArgument:
    case Buffer::Kind::kResult:
      break;
  }
  Pointer table = emitter().PointerArgument(buffer.kind == Buffer::Kind::kArgument ? 1 : 2, kU8);
  Pointer address = LoadPointer(table, buffer.number * static_cast<int64_t>(sizeof(void*)));
  llvm::cast<llvm::Instruction>(address.raw())
      ->setMetadata(llvm::LLVMContext::MD_invariant_load,
                    llvm::MDNode::get(emitter().ir().getContext(), {}));
  return address;
}

Pointer Device::HostData(const Literal& literal) {
  if (literal.shape().size_bytes() <= kMaxTableBytes) return emitter().Table(literal);
  std::span<const std::byte> bytes = literal.bytes();
  std::string& symbol = data_symbols_[{reinterpret_cast<const char*>(bytes.data()), bytes.size()}];
  if (symbol.empty()) {
    symbol = absl::StrCat(setup_.options.symbol_prefix, "data", setup_.emitted.data.size());
    setup_.emitted.data.push_back({symbol, literal});
  }
  llvm::GlobalVariable* global =
      emitter().module().getOrInsertGlobal(symbol, emitter().ir().getInt8Ty());
  global->setVisibility(llvm::GlobalValue::HiddenVisibility);
  global->setConstant(true);
  return {emitter(), global, literal.shape().type};
}

void Device::Check(Value status) {
  emitter().If(Ne(status, 0), [&] { emitter().Return(status); });
}

void Device::Record(const Step& step, absl::FunctionRef<void()> emit) {
  int64_t number = std::ssize(setup_.emitted.kernels);
  setup_.emitted.kernels.push_back(Summarize(setup_.module, setup_.plan, step));
  if (!setup_.options.profile) return emit();
  auto now = [&] {
    return Value(emitter(), emitter().Call(XJITC_SYMBOL_PREFIX "now", emitter().TypeOf(kS64), {}),
                 kS64);
  };
  Value start = now();
  emit();
  Value elapsed = now() - start;
  Pointer row = LoadPointer(context(), offsetof(xjitc_context, profile), kS64) + 2 * number;
  row.Store(row.Load() + elapsed);
  (row + 1).Store((row + 1).Load() + 1);
}

absl::Status Device::EmitSteps(Steps steps) {
  for (const Step& step : steps) RETURN_IF_ERROR(EmitStep(step));
  return absl::OkStatus();
}

absl::Status Device::EmitBlock(const Block& block) {
  if (emitter_ != &setup_.emitter || !frame_.valid()) return EmitSteps(block);
  for (Steps section : CutIntoSections(block)) {
    RETURN_IF_ERROR(IsLong(section) ? EmitSteps(section) : EmitSection(section));
  }
  return absl::OkStatus();
}

// A section takes the entry function's arguments, and then the frame.
absl::Status Device::EmitSection(Steps steps) {
  std::string name = absl::StrCat(setup_.options.symbol_prefix, "section", section_count_++);
  LlvmUnit unit(name, setup_.entry_unit.target);
  absl::Status status;
  {
    Signature signature{.parameters = {{}, {}, {}, {}}, .result = kS32};
    Emitter section(unit.AddFunction(name, signature, Linkage::kHidden), unit.target);
    emitter_ = &section;
    Locals outer = std::exchange(locals_, StartFunction());
    Pointer frame = section.PointerArgument(3, kU8);
    std::set<BufferId> shared = BuffersOf(steps);
    std::erase_if(shared, [&](BufferId id) { return !slots_[id.index].valid(); });
    Pointers originals;
    for (BufferId id : shared) {
      int64_t size_bytes = SlotBytes(setup_.plan[id]);
      originals.push_back(std::exchange(slots_[id.index], section.StackArray(kU8, size_bytes)));
      section.CopyBytes(slots_[id.index], frame + frame_offsets_[id.index], size_bytes);
    }
    status = EmitSteps(steps);
    auto original = originals.begin();
    for (BufferId id : shared) {
      section.CopyBytes(frame + frame_offsets_[id.index],
                        std::exchange(slots_[id.index], *original++), SlotBytes(setup_.plan[id]));
    }
    section.Return(section.Constant(kS32, 0));
    locals_ = outer;
    emitter_ = &setup_.emitter;
  }
  setup_.emitted.units.push_back(std::move(unit));
  std::vector<llvm::Value*> arguments;
  for (llvm::Argument& argument : emitter().function().args()) arguments.push_back(&argument);
  arguments.push_back(frame_.raw());
  Check({emitter(), emitter().Call(name, emitter().TypeOf(kS32), arguments), kS32});
  return status;
}

absl::Status Device::EmitStep(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kRun:
      return EmitRun(step);
    case Step::Kind::kLoop:
      return EmitLoop(step);
    case Step::Kind::kBranch:
      return EmitBranch(step);
    case Step::Kind::kCopy:
    case Step::Kind::kSwap:
      break;
  }
  Pointer from = Address(step.operands[0]);
  Pointer to = Address(step.results[0]);
  if (step.kind == Step::Kind::kSwap) {
    StorePointer(slots_[step.operands[0].index], to);
    StorePointer(slots_[step.results[0].index], from);
    return absl::OkStatus();
  }
  const Buffer& target = setup_.plan[step.results[0]];
  bool may_be_one = !setup_.module.aliases.empty() && target.kind == Buffer::Kind::kResult &&
                    setup_.plan[step.operands[0]].kind == Buffer::Kind::kArgument;
  Value differ = may_be_one
                     ? Value(emitter(), emitter().ir().CreateICmpNE(to.raw(), from.raw()), kPred)
                     : emitter().Constant(kPred, 1);
  emitter().If(differ, [&] { EmitCopy(step, to, from, target.size_bytes); });
  return absl::OkStatus();
}

absl::Status Device::EmitLoop(const Step& step) {
  absl::Status status;
  auto body = [&] { status.Update(EmitBlock(step.blocks[1])); };
  std::optional<Induction> counted =
      MatchInduction(setup_.module, *step.computation, *step.instruction);
  const Computation& condition = setup_.module[step.instruction->as<WhileAttrs>().condition];
  ++loop_depth_;
  if (counted && !HasEffect(setup_.module, condition)) {
    emitter().For(counted->trip_count, [&](Value) { body(); });
  } else {
    auto test = [&] {
      status.Update(EmitBlock(step.blocks[0]));
      return ReadScalar(Address(step.operands[0]).As(kPred));
    };
    emitter().While(test, body);
  }
  --loop_depth_;
  return status;
}

absl::Status Device::EmitBranch(const Step& step) {
  absl::Status status;
  Value selector = Cast(ReadScalar(Address(step.operands[0]).As(kS32)), kU32);
  std::function<void(size_t, size_t)> choose = [&](size_t first, size_t end) {
    if (end - first == 1) return status.Update(EmitBlock(step.blocks[first]));
    size_t middle = (first + end) / 2;
    emitter().If(selector < middle, [&] { choose(first, middle); }, [&] { choose(middle, end); });
  };
  choose(0, step.blocks.size());
  return status;
}

absl::Status Device::EmitRun(const Step& step) {
  const Instruction& op = *step.instruction;
  auto addresses = [&](const std::vector<BufferId>& ids) {
    Pointers pointers;
    for (BufferId id : ids) pointers.push_back(Address(id));
    return pointers;
  };
  Shape operands = step.computation->TupleOf(op.operands);
  auto check = [&](Value status) { Check(status); };
  int64_t used = step.free_offset;
  auto scratch = [&](int64_t size_bytes) {
    int64_t offset = std::exchange(used, used + RoundUp(size_bytes, kBufferAlignment));
    arena_bytes_ = std::max(arena_bytes_, used);
    return Arena() + offset;
  };
  CallSite site{emitter(),
                setup_.module,
                *step.computation,
                op,
                context(),
                Typed(addresses(step.operands), operands),
                Typed(addresses(step.results), op.shape),
                check,
                scratch};
  if (op.opcode == kReplicaId || op.opcode == kPartitionId) {
    size_t field = op.opcode == kReplicaId ? offsetof(xjitc_context, replica)
                                           : offsetof(xjitc_context, partition);
    WriteScalar(site.results[0], (context() + field).As(op.shape.type).Load());
    return absl::OkStatus();
  }
  if (op.opcode != kFusion && !IsRuntimeCall(op)) {
    return ErrorAt(op, "is a `%s` that no back end can run", Spelling(op.opcode));
  }
  absl::Status status;
  Record(step, [&] {
    status = op.opcode == kFusion ? EmitKernel(step, site) : EmitRuntimeCall(site, setup_.emitted);
  });
  return status;
}

}  // namespace xjitc
