#include "codegen/cpu/cpu_device.h"

#include <algorithm>
#include <cstddef>
#include <map>

#include "codegen/cpu/emit_kernel.h"
#include "codegen/cpu/task_loop.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/IRBuilder.h"
#include "runtime_stub/abi.h"

namespace xjitc {
namespace {

// A unit is closed once it has this many LLVM instructions.
constexpr int64_t kUnitSize = 2500;

// Hands out a thread's scratch memory, and notes how much of it the module needs.
class ThreadScratch {
 public:
  ThreadScratch(Pointer base, EmittedModule& emitted) : base_(base), emitted_(emitted) {}

  Pointer operator()(ElementType type, int64_t element_count) const {
    Pointer start = (base_ + used_).As(type);
    used_ += RoundUp(element_count * ByteWidth(type), kBufferAlignment);
    emitted_.thread_scratch_bytes = std::max(emitted_.thread_scratch_bytes, used_);
    return start;
  }

 private:
  Pointer base_;
  EmittedModule& emitted_;
  mutable int64_t used_ = 0;
};

// Some CPUs run `memcpy` at a tenth of its speed if the target lies a few bytes further into its
// page than the source. That is where `malloc` puts a large result.
void CopyArray(Pointer to, Pointer from, Value size_bytes) {
  constexpr int64_t kPieceBytes = 128;  // Copied by vector instructions.
  Emitter& emitter = to.emitter();
  auto address = [&](Pointer pointer) {
    return Value(emitter, emitter.ir().CreatePtrToInt(pointer.raw(), emitter.TypeOf(kU64)), kU64);
  };
  Value target = address(to);
  Value is_close = (target - address(from) - 1) % kPageBytes < kCacheLineBytes - 1;
  Value in_pieces = Select(is_close, size_bytes / kPieceBytes * kPieceBytes, 0);
  emitter.For(0, in_pieces, kPieceBytes,
              [&](Value i) { emitter.CopyBytes(to + i, from + i, kPieceBytes); });
  emitter.CopyBytes(to + in_pieces, from + in_pieces, size_bytes - in_pieces);
}

// A kernel as the function `void name(xjitc_context*, void** arrays)`. The arrays are its operands,
// its results, and then the memory of its temporaries.
class KernelFunction final : public CpuKernel {
 public:
  KernelFunction(const DeviceSetup& setup, const CallSite& site, LlvmUnit& unit, std::string name)
      : setup_(setup),
        site_(site),
        unit_(unit),
        name_(std::move(name)),
        launcher_(unit.AddFunction(name_, {{{}, {}}}, Linkage::kHidden), unit.target) {}
  ~KernelFunction() override { launcher_.Return(); }

  int64_t temporary_bytes() const { return temporary_bytes_; }

  // Later steps fork only where `test` holds.
  void ForkOnlyIf(absl::FunctionRef<Value(CpuTask&)> test) {
    EmitTask(launcher_.PointerArgument(1, kU8), {}, {},
             [&](CpuTask& task) { forks_ = test(task); });
  }

  int AddTemporary(const Shape& shape) override {
    temporaries_.emplace_back(shape.type, temporary_bytes_);
    temporary_bytes_ += RoundUp(shape.size_bytes(), kBufferAlignment);
    return static_cast<int>(temporaries_.size() - 1);
  }

  void AddStep(int64_t task_count, absl::FunctionRef<void(CpuTask&)> emit_task) override {
    Pointer context = launcher_.PointerArgument(0, kU8);
    Pointer arrays = launcher_.PointerArgument(1, kU8);
    if (task_count == 1 || (unit_.target.cpu.threads == 1 && !setup_.program.is_profiled)) {
      Pointer scratch = LoadPointer(context, offsetof(xjitc_context, thread_scratch));
      return launcher_.For(task_count, [&](Value i) { EmitTask(arrays, i, scratch, emit_task); });
    }
    Signature signature{{{}, {ParameterType::Kind::kScalar, kS64}, {}}};
    llvm::Function& function =
        unit_.AddFunction(absl::StrCat(name_, "_step", step_count_++), signature, Linkage::kLocal);
    Emitter emitter(function, unit_.target);
    EmitTask(emitter.PointerArgument(0, kU8), emitter.Argument(1, kIndexType),
             emitter.PointerArgument(2, kU8), emit_task);
    emitter.Return();
    auto fork = [&] {
      launcher_.Call(XJITC_SYMBOL_PREFIX "parallel_for", nullptr,
                     {context.raw(), &function, arrays.raw(), launcher_.Index(task_count).raw()});
    };
    auto run_here = [&] {
      Pointer scratch = LoadPointer(context, offsetof(xjitc_context, thread_scratch));
      function.addFnAttr(llvm::Attribute::NoInline);
      launcher_.For(task_count, [&](Value i) {
        launcher_.Call(function.getName().str(), nullptr, {arrays.raw(), i.raw(), scratch.raw()});
      });
    };
    launcher_.If(forks_.valid() ? forks_ : launcher_.Constant(kPred, 1), fork, run_here);
    setup_.emitted.forks = true;
  }

 private:
  void EmitTask(Pointer arrays, Value number, Pointer thread_scratch,
                absl::FunctionRef<void(CpuTask&)> emit_task) const {
    ThreadScratch scratch(thread_scratch, setup_.emitted);
    CpuTask task{.emitter = arrays.emitter(), .number = number, .scratch = scratch};
    int64_t slot = 0;
    auto next = [&](ElementType type) { return LoadPointer(arrays, slot++ * kPointerBytes, type); };
    for (const Pointer& operand : site_.operands) task.operands.push_back(next(operand.type()));
    for (const Pointer& result : site_.results) task.results.push_back(next(result.type()));
    Pointer memory = temporaries_.empty() ? Pointer() : next(kU8);
    for (auto [type, offset] : temporaries_) task.temporaries.push_back((memory + offset).As(type));
    emit_task(task);
  }

  const DeviceSetup& setup_;
  const CallSite& site_;
  LlvmUnit& unit_;
  std::string name_;
  Emitter launcher_;
  std::vector<std::pair<ElementType, int64_t>> temporaries_;  // With their offsets.
  int64_t temporary_bytes_ = 0;
  int step_count_ = 0;
  Value forks_;
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(const DeviceSetup& setup) : Device(setup) {
    ForEachStep(setup.plan.steps, [&](const Step& step, int) {
      max_arrays_ = std::max(max_arrays_, std::ssize(step.operands) + std::ssize(step.results) + 1);
    });
  }

 private:
  using Function = EmittedFunction;

  Locals StartFunction() override {
    return {LoadPointer(context(), offsetof(xjitc_context, arena)),
            emitter().StackArray(kU64, max_arrays_)};
  }

  Pointer Arena() override { return locals_.memory; }
  Pointer ConstantAddress(int64_t number) override { return HostData(setup_.program.data[number]); }
  Value ReadScalar(Pointer address) override { return address.Load(); }

  void EmitCopy(const Step& step, Pointer to, Pointer from, int64_t size_bytes) override {
    if (size_bytes < kPageBytes) return emitter().CopyBytes(to, from, size_bytes);
    if (!step.chunks) return CopyArray(to, from, emitter().Index(size_bytes));
    auto no_check = [](Value) {};
    auto no_scratch = [](int64_t) { return Pointer(); };
    CallSite site{emitter(), context(), {from}, {to}, no_check, no_scratch};
    Function& function = copies_[size_bytes];
    auto emit = [&](CpuKernel& kernel) {
      kernel.AddItems(*step.chunks, [&](CpuTask& task, Value chunk) {
        Value start = chunk * kCopyChunkBytes;
        CopyArray(task.results[0] + start, task.operands[0] + start,
                  Min(size_bytes - start, kCopyChunkBytes));
      });
    };
    if (function.name.empty()) function = AddFunction(site, emit);
    Record(step, [&] { Call(function, site); });
  }

  void EmitKernel(const Step& step, const CallSite& site) override {
    Record(step, [&] { RunKernel(step, site); });
  }

  void EmitOneLaunch(const Step& step) override {
    Pointers shared;
    for (BufferId id : setup_.module.launches[step.number].callers_buffers)
      shared.push_back(Address(id));
    Check(EmitTaskLoop(setup_, step, context(), shared));
  }

  void RunKernel(const Step& step, const CallSite& site) {
    const Kernel& kernel = setup_.module.kernels[step.number];
    const auto& schedule = std::get<CpuSchedule>(kernel.schedule);
    auto emit = [&](CpuKernel& target) { EmitCpuKernel(target, kernel.body, schedule); };
    if (schedule.is_inlined) {
      ThreadScratch scratch(LoadPointer(context(), offsetof(xjitc_context, thread_scratch)),
                            setup_.emitted);
      SerialKernel inlined({emitter(), {}, site.operands, site.results, {}, scratch});
      return emit(inlined);
    }
    auto emit_function = [&](KernelFunction& target) {
      if (const std::optional<ForkTest>& test = schedule.fork_test) {
        target.ForkOnlyIf([&](CpuTask& task) { return ShouldFork(task, kernel.body, *test); });
      }
      emit(target);
    };
    Function& function = setup_.functions[setup_.module.kernel_ids[step.number]];
    if (function.name.empty()) function = AddFunction(site, emit_function);
    setup_.emitted.forks |= function.forks;
    setup_.emitted.thread_scratch_bytes =
        std::max(setup_.emitted.thread_scratch_bytes, function.thread_scratch_bytes);
    CallOnCopies(function, step, site);
  }

  bool IsInRegisters(BufferId id) const { return setup_.plan[id].is_in_registers; }

  // A buffer whose address leaves the function could not be kept in registers.
  void CallOnCopies(const Function& function, const Step& step, const CallSite& site) {
    CallSite copied = site;
    std::map<BufferId, Pointer> copies;
    auto copy_of = [&](BufferId id, Pointer original) {
      Pointer& copy = copies[id];
      if (!copy.valid()) copy = emitter().StackArray(kU8, setup_.plan[id].size_bytes);
      return copy.As(original.type());
    };
    for (size_t i = 0; i < step.operands.size(); ++i) {
      if (!IsInRegisters(step.operands[i])) continue;
      copied.operands[i] = copy_of(step.operands[i], site.operands[i]);
      emitter().CopyBytes(copied.operands[i], site.operands[i],
                          setup_.plan[step.operands[i]].size_bytes);
    }
    for (size_t i = 0; i < step.results.size(); ++i) {
      if (IsInRegisters(step.results[i]))
        copied.results[i] = copy_of(step.results[i], site.results[i]);
    }
    Call(function, copied);
    for (size_t i = 0; i < step.results.size(); ++i) {
      if (!IsInRegisters(step.results[i])) continue;
      emitter().CopyBytes(site.results[i], copied.results[i],
                          setup_.plan[step.results[i]].size_bytes);
    }
  }

  Function AddFunction(const CallSite& site, absl::FunctionRef<void(KernelFunction&)> emit) {
    std::string name = absl::StrCat(setup_.symbol_prefix, "kernel", function_count_++);
    std::vector<LlvmUnit>& units = setup_.emitted.units;
    if (units.empty() || units.back().InstructionCount() >= kUnitSize) {
      units.emplace_back(name, setup_.entry_unit.target);
    }
    KernelFunction kernel(setup_, site, units.back(), name);
    emit(kernel);
    return {name, kernel.temporary_bytes(), setup_.emitted.thread_scratch_bytes,
            setup_.emitted.forks};
  }

  void Call(const Function& function, const CallSite& site) {
    Pointers arrays = Join(site.operands, site.results);
    if (function.temporary_bytes > 0) arrays.push_back(site.scratch(function.temporary_bytes));
    StorePointers(locals_.parameters, arrays);
    emitter().Call(function.name, nullptr, {context().raw(), locals_.parameters.raw()});
  }

  int64_t max_arrays_ = 2;              // That any kernel takes.
  std::map<int64_t, Function> copies_;  // By size.
  int function_count_ = 0;
};

}  // namespace

std::unique_ptr<Device> MakeCpuDevice(const DeviceSetup& setup) {
  return std::make_unique<CpuDevice>(setup);
}

}  // namespace xjitc
