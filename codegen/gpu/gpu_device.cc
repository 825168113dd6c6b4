#include "codegen/gpu/gpu_device.h"

#include <cstddef>
#include <map>

#include "codegen/gpu/describe_module.h"
#include "codegen/gpu/gpu_code.h"
#include "codegen/gpu/pausing_steps.h"
#include "codegen/gpu/plan_kernel.h"
#include "codegen/gpu/small_steps.h"
#include "llvm/IR/IRBuilder.h"
#include "passes/kernel.h"

namespace xjitc::gpu {
namespace {

// With more arrays than a launch can pass, a function gets the address of a table of them.
bool NeedsTable(int64_t array_count) { return array_count >= XJITC_GPU_MAX_PARAMETERS; }

// A kernel and its functions. Equal kernels share one.
struct CompiledKernel {
  KernelPlan plan;
  std::vector<int> functions;  // For each of the plan's grids.
  std::optional<int> product;
  std::optional<int> epilogue;
};

class GpuDevice : public Device {
 public:
  explicit GpuDevice(const DeviceSetup& setup)
      : Device(setup),
        machine_{setup.options.target.gpu.architectures.front()},
        code_(setup.options.target, setup.options.symbol_prefix),
        small_steps_(setup_, machine_, [this](const Literal& x) { return ConstantOffset(x); }) {}

 private:
  // The memory is an `xjitc_gpu_memory`.
  Locals StartFunction() override {
    return {{emitter(), CallRuntime("memory", emitter().ir().getPtrTy(), {}), kU8},
            emitter().StackArray(kU64, XJITC_GPU_MAX_PARAMETERS)};
  }

  Pointer Arena() override {
    return LoadPointer(locals_.memory, offsetof(xjitc_gpu_memory, arena));
  }
  Pointer Constants() { return LoadPointer(locals_.memory, offsetof(xjitc_gpu_memory, constants)); }

  Pointer ConstantAddress(const Literal& literal) override {
    return Constants() + ConstantOffset(literal);
  }

  int64_t ConstantOffset(const Literal& literal) {
    std::span<const std::byte> bytes = literal.bytes();
    auto [entry, is_new] =
        constant_offsets_.try_emplace({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (is_new) {
      entry->second = RoundUp(std::ssize(constants_), kBufferAlignment);
      constants_.resize(entry->second);
      constants_.insert(constants_.end(), bytes.begin(), bytes.end());
    }
    return entry->second;
  }

  Pointer Address(BufferId id) override {
    const Buffer& buffer = setup_.plan[id];
    bool is_argument = buffer.kind == Buffer::Kind::kArgument;
    if (!is_argument && buffer.kind != Buffer::Kind::kResult) return Device::Address(id);
    Pointer table = LoadPointer(locals_.memory, is_argument ? offsetof(xjitc_gpu_memory, arguments)
                                                            : offsetof(xjitc_gpu_memory, results));
    return LoadPointer(table, buffer.number * kPointerBytes);
  }

  void EmitCopy(const Step&, Pointer to, Pointer from, int64_t size_bytes) override {
    CallRuntime("copy", nullptr, {to.raw(), from.raw(), emitter().Index(size_bytes).raw()});
  }

  Value ReadScalar(Pointer address) override {
    Value size_bytes = emitter().Index(ByteWidth(address.type()));
    Check(CallForStatus("read", {locals_.parameters.raw(), address.raw(), size_bytes.raw()}));
    return locals_.parameters.As(address.type()).Load();
  }

  void WriteScalar(Pointer address, Value value) override {
    Grid grid = ThreadPerNumber("write", 1, [&](ThreadBlock& block, Value) {
      block.results[0].Store(Cast(block.argument, value.type()));
    });
    grid.takes_argument = true;
    Launch(AddFunction(grid, {}, {address}, {}), {address}, Cast(value, kU64));
  }

  absl::Status EmitSteps(Steps steps) override {
    for (Steps rest = steps; !rest.empty();) {
      // A profile times each step by itself.
      size_t count = small_steps_.CountSmall(setup_.options.profile ? rest.first(1) : rest);
      if (count > 1 || (count == 1 && !rest[0].blocks.empty())) {
        EmitSmallSteps(rest.first(count));
      } else {
        RETURN_IF_ERROR(EmitStep(rest[0]));
      }
      rest = rest.subspan(std::max<size_t>(count, 1));
    }
    return absl::OkStatus();
  }

  void EmitSmallSteps(Steps steps) {
    SmallSteps joined = small_steps_.Join(steps, loop_depth_ > 0);
    Pointers pointers = {Arena(), Constants()};
    for (BufferId id : joined.buffers) pointers.push_back(Address(id));
    int function = AddFunction(joined.grid, pointers, {}, {});
    Record(steps[0], [&] {
      if (joined.saved_bytes > 0) {
        LaunchUntilDone(function, pointers, joined);
      } else {
        Launch(function, pointers);
      }
      WaitIfProfiling();
    });
    for (const Step& step : steps.subspan(1)) {
      if (step.kind != Step::Kind::kCopy) Record(step, [] {});
    }
  }

  // Without a watchdog, one launch does it all and the host need not wait.
  void LaunchUntilDone(int function, const Pointers& pointers, const SmallSteps& joined) {
    arena_bytes_ = std::max(arena_bytes_, joined.saved_offset + joined.saved_bytes);
    Value pauses = Ne(CallForStatus("has_watchdog", {}), 0);
    Variable place(Select(pauses, emitter().Constant(kS64, kFromTheStart), kNeverPause));
    auto launch = [&] {
      Launch(function, pointers, Cast(place.Get(), kU64));
      emitter().If(pauses,
                   [&] { place.Set(ReadScalar((Arena() + joined.saved_offset).As(kS64))); });
      return place.Get() > kFromTheStart;
    };
    emitter().While(launch, [] {});
  }

  absl::Status EmitKernel(const Step& step, const CallSite& site) override {
    CompiledKernel& kernel = FindKernel(*step.instruction);
    const KernelPlan& plan = kernel.plan;
    Pointers temporaries;
    for (const Shape& shape : plan.temporaries) {
      temporaries.push_back(site.scratch(shape.size_bytes()).As(shape.type));
    }
    Pointers pointers = site.operands;
    pointers.insert(pointers.end(), site.results.begin(), site.results.end());
    pointers.insert(pointers.end(), temporaries.begin(), temporaries.end());
    if (NeedsTable(std::ssize(pointers))) pointers = {WriteTable(pointers, site)};
    if (kernel.functions.empty()) AddFunctions(kernel, site, temporaries);
    auto launch_all = [&] {
      for (auto [grid, argument] : plan.launches) {
        Launch(kernel.functions[grid], pointers,
               plan.grids[grid].takes_argument ? emitter().Constant(kU64, argument) : Value());
      }
    };
    if (kernel.product) {
      auto finish = [&] {
        if (kernel.epilogue) Launch(*kernel.epilogue, pointers);
      };
      emitter().If(TryLibrary(kernel, site, temporaries), finish, launch_all);
    } else {
      launch_all();
    }
    WaitIfProfiling();
    return absl::OkStatus();
  }

  CompiledKernel& FindKernel(const Instruction& fusion) {
    auto [entry, is_new] =
        kernels_.try_emplace({classes_.Representative(fusion), fusion.backend_config});
    if (is_new) entry->second.plan = PlanKernel(setup_.module, fusion, machine_);
    return entry->second;
  }

  void AddFunctions(CompiledKernel& kernel, const CallSite& site, const Pointers& temporaries) {
    auto add = [&](const Grid& grid) {
      return AddFunction(grid, site.operands, site.results, temporaries);
    };
    for (const Grid& grid : kernel.plan.grids) kernel.functions.push_back(add(grid));
    const std::optional<LibraryCall>& call = kernel.plan.library_call;
    if (!call) return;
    kernel.product = static_cast<int>(products_.size());
    products_.push_back(call->product);
    if (call->epilogue) kernel.epilogue = add(*call->epilogue);
  }

  // It works on arrays of the same types as these.
  int AddFunction(const Grid& grid, const Pointers& operands, const Pointers& results,
                  const Pointers& temporaries) {
    int64_t array_count = std::ssize(operands) + std::ssize(results) + std::ssize(temporaries);
    bool has_table = NeedsTable(array_count);
    auto bind = [&](ThreadBlock& block, const Pointers& parameters) {
      int64_t next = 0;
      auto take = [&](const Pointers& models) {
        Pointers arrays;
        for (const Pointer& model : models) {
          Pointer array =
              has_table ? LoadPointer(parameters[0], next * kPointerBytes) : parameters[next];
          arrays.push_back(array.As(model.type()).Aligned(kVectorBytes));
          ++next;
        }
        return arrays;
      };
      block.operands = take(operands);
      block.results = take(results);
      block.temporaries = take(temporaries);
    };
    return code_.Add(grid, has_table ? 1 : array_count, bind);
  }

  // Kernels fill the table, so that it stays in order with the queue and can be part of a graph.
  Pointer WriteTable(const Pointers& pointers, const CallSite& site) {
    constexpr int64_t kPartSize = XJITC_GPU_MAX_PARAMETERS / 2;
    Grid grid = ThreadPerNumber("table", 1, [](ThreadBlock& block, Value) {
      StorePointers(block.results[0], block.operands);
    });
    int64_t count = std::ssize(pointers);
    Pointer table = site.scratch(count * kPointerBytes).As(kU8);
    for (int64_t first = 0; first < count; first += kPartSize) {
      Pointers part(pointers.begin() + first,
                    pointers.begin() + std::min(first + kPartSize, count));
      int function = AddFunction(grid, part, {table}, {});
      part.push_back(table + first * kPointerBytes);
      Launch(function, part);
    }
    return table;
  }

  // Gives whether the library has taken the product.
  Value TryLibrary(const CompiledKernel& kernel, const CallSite& site,
                   const Pointers& temporaries) {
    const LibraryCall& call = *kernel.plan.library_call;
    auto find = [](const Pointers& arrays, LibraryCall::Place place) {
      return arrays[place.number] + place.offset;
    };
    StorePointers(locals_.parameters,
                  {find(site.operands, call.operands[0]), find(site.operands, call.operands[1]),
                   find(call.epilogue ? temporaries : site.results, call.result)});
    Value product = emitter().Index(*kernel.product);
    return Ne(CallForStatus("multiply", {product.raw(), locals_.parameters.raw()}), 0);
  }

  void Launch(int function, const Pointers& pointers, Value argument = {}) {
    StorePointers(locals_.parameters, pointers);
    if (argument.valid()) (locals_.parameters + pointers.size()).Store(argument);
    CallRuntime("launch", nullptr, {emitter().Index(function).raw(), locals_.parameters.raw()});
  }

  void WaitIfProfiling() {
    if (setup_.options.profile) Check(CallForStatus("wait", {}));
  }

  llvm::Value* CallRuntime(const std::string& name, llvm::Type* result_type,
                           std::vector<llvm::Value*> arguments) {
    arguments.insert(arguments.begin(), context().raw());
    return emitter().Call(XJITC_SYMBOL_PREFIX "cuda_" + name, result_type, arguments);
  }

  Value CallForStatus(const std::string& name, std::vector<llvm::Value*> arguments) {
    return {emitter(), CallRuntime(name, emitter().TypeOf(kS32), std::move(arguments)), kS32};
  }

  absl::Status Finish() override {
    ASSIGN_OR_RETURN(std::vector<Image> images, code_.Compile());
    setup_.emitted.ptx = JoinPtx(images);
    setup_.emitted.gpu_units = code_.ReleaseUnits();
    DescribeModule(setup_, {code_.functions(), images, products_, std::move(constants_)},
                   [&](const Literal& bytes) { return HostData(bytes); });
    return absl::OkStatus();
  }

  Machine machine_;
  GpuCode code_;
  SmallStepFinder small_steps_;
  KernelClasses classes_{setup_.module};
  std::map<std::pair<ComputationId, std::string>, CompiledKernel>
      kernels_;  // And `backend_config`.
  std::vector<xjitc_gpu_product> products_;
  std::vector<std::byte> constants_;
  absl::flat_hash_map<absl::string_view, int64_t> constant_offsets_;  // By their bytes.
};

}  // namespace
}  // namespace xjitc::gpu

namespace xjitc {

std::unique_ptr<Device> MakeGpuDevice(const DeviceSetup& setup) {
  return std::make_unique<gpu::GpuDevice>(setup);
}

}  // namespace xjitc
