#include "codegen/host/device.h"

#include <cstddef>

#include "codegen/host/runtime_calls.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "runtime_stub/abi.h"

namespace xjitc {
namespace {

// Constants up to this size go into the unit, where LLVM can fold them.
constexpr int64_t kMaxTableBytes = 1024;

int64_t SlotBytes(const Buffer& buffer) {
  if (buffer.is_swapped) return sizeof(void*);
  return buffer.kind == Buffer::Kind::kStack ? buffer.size_bytes : 0;
}

bool HasSections(const Block& steps) {
  bool found = false;
  ForEachStep(steps, [&](const Step& step, int) { found |= step.kind == Step::Kind::kSection; });
  return found;
}

}  // namespace

Pointers Typed(Pointers addresses, const std::vector<Shape>& shapes) {
  for (size_t i = 0; i < addresses.size(); ++i) addresses[i] = addresses[i].As(shapes[i].type);
  return addresses;
}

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
  if (HasSections(setup_.plan.steps)) frame_ = emitter().StackArray(kU8, frame_bytes + 1);
  for (const Buffer& buffer : setup_.plan.buffers) {
    int64_t offset = frame_offsets_[slots_.size()];
    Pointer& slot = slots_.emplace_back();
    if (SlotBytes(buffer) == 0 && buffer.kind != Buffer::Kind::kStack) continue;
    slot = frame_.valid() ? frame_ + offset : emitter().StackArray(kU8, SlotBytes(buffer));
    if (buffer.is_swapped) StorePointer(slot, Arena() + buffer.number);
  }
  EmitSteps(setup_.plan.steps);
  RETURN_IF_ERROR(Finish());
  emitter().Return(emitter().Constant(kS32, 0));
  EmittedModule& emitted = setup_.emitted;
  emitted.timed_block_count = setup_.module.timed_block_count;
  (setup_.module.target.is_gpu() ? emitted.device_arena_bytes : emitted.arena_bytes) = arena_bytes_;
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
      return ConstantAddress(buffer.number).As(kU8);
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
    symbol = absl::StrCat(setup_.symbol_prefix, "data", setup_.emitted.data.size());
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
  setup_.emitted.kernels.push_back(step.summary);
  if (setup_.program.is_profiled) {
    constexpr int64_t kProfile = offsetof(xjitc_context, profile);
    Pointer running = context().As(kU8) + (kProfile + offsetof(xjitc_profile, running));
    emitter().ir().CreateStore(emitter().Index(number + 1).raw(), running.raw(),
                               /*isVolatile=*/true);
    Pointer calls =
        LoadPointer(context(), kProfile + offsetof(xjitc_profile, calls), kS64) + number;
    calls.Store(calls.Load() + 1);
  }
  emit();
}

void Device::EmitSteps(Steps steps) {
  for (const Step& step : steps) EmitStep(step);
}

// A section takes the entry function's arguments, and then the frame.
void Device::EmitSection(Steps steps) {
  std::string name = absl::StrCat(setup_.symbol_prefix, "section", section_count_++);
  LlvmUnit unit(name, setup_.entry_unit.target);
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
    EmitSteps(steps);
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
}

void Device::EmitStep(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kKernel:
    case Step::Kind::kCall:
      return EmitRun(step);
    case Step::Kind::kCopy:
    case Step::Kind::kSwap:
      return EmitMove(step);
    case Step::Kind::kLoop:
      return EmitLoop(step);
    case Step::Kind::kBranch:
      return EmitBranch(step);
    case Step::Kind::kSection:
      return EmitSection(step.blocks[0]);
    case Step::Kind::kTimed:
      return EmitTimed(step);
    case Step::Kind::kOneLaunch:
    case Step::Kind::kThreads:
      return EmitOneLaunch(step);
    case Step::Kind::kStrands:
      Bug("strands are left in a program");
  }
}

void Device::EmitTimed(const Step& step) {
  int64_t outer = std::exchange(timed_block_, step.number);
  emitter().Call(XJITC_SYMBOL_PREFIX "begin_pass", nullptr,
                 {context().raw(), emitter().Index(step.number).raw()});
  EmitSteps(step.blocks[0]);
  emitter().Call(XJITC_SYMBOL_PREFIX "end_pass", nullptr,
                 {context().raw(), emitter().Index(outer).raw()});
  timed_block_ = outer;
  setup_.emitted.forks = true;
}

void Device::EmitMove(const Step& step) {
  Pointer from = Address(step.operands[0]);
  Pointer to = Address(step.results[0]);
  if (step.kind == Step::Kind::kSwap) {
    StorePointer(slots_[step.operands[0].index], to);
    StorePointer(slots_[step.results[0].index], from);
    return;
  }
  Value differ = step.may_be_one_buffer
                     ? Value(emitter(), emitter().ir().CreateICmpNE(to.raw(), from.raw()), kPred)
                     : emitter().Constant(kPred, 1);
  emitter().If(differ, [&] { EmitCopy(step, to, from, setup_.plan[step.results[0]].size_bytes); });
}

void Device::EmitLoop(const Step& step) {
  auto body = [&] { EmitSteps(step.blocks[1]); };
  if (step.trip_count) return emitter().For(*step.trip_count, [&](Value) { body(); });
  auto test = [&] {
    EmitSteps(step.blocks[0]);
    return ReadScalar(Address(step.operands[0]).As(kPred));
  };
  emitter().While(test, body);
}

void Device::EmitBranch(const Step& step) {
  Value selector = Cast(ReadScalar(Address(step.operands[0]).As(kS32)), kU32);
  std::function<void(size_t, size_t)> choose = [&](size_t first, size_t end) {
    if (end - first == 1) return EmitSteps(step.blocks[first]);
    size_t middle = (first + end) / 2;
    emitter().If(selector < middle, [&] { choose(first, middle); }, [&] { choose(middle, end); });
  };
  choose(0, step.blocks.size());
}

void Device::EmitRun(const Step& step) {
  auto check = [&](Value status) { Check(status); };
  int64_t used = step.free_offset;
  auto scratch = [&](int64_t size_bytes) {
    int64_t offset = std::exchange(used, used + RoundUp(size_bytes, kBufferAlignment));
    arena_bytes_ = std::max(arena_bytes_, used);
    return Arena() + offset;
  };
  CallSite site{emitter(), context(), {}, {}, check, scratch};
  for (BufferId id : step.operands) site.operands.push_back(Address(id));
  for (BufferId id : step.results) site.results.push_back(Address(id));
  if (step.kind == Step::Kind::kCall) {
    return Record(step, [&] { EmitCall(setup_.module.calls[step.number], site, setup_.emitted); });
  }
  const Body& body = setup_.module.kernels[step.number].body;
  site.operands = Typed(site.operands, body.operands);
  site.results = Typed(site.results, body.results);
  EmitKernel(step, site);
}

}  // namespace xjitc
