#include "codegen/gpu/gpu_device.h"

#include <cstddef>
#include <map>

#include "codegen/gpu/describe_module.h"
#include "codegen/gpu/emit_grid.h"
#include "codegen/gpu/gpu_code.h"
#include "codegen/gpu/one_launch.h"
#include "codegen/gpu/pausing_steps.h"
#include "codegen/gpu/riders.h"
#include "llvm/IR/IRBuilder.h"

namespace xjitc::gpu {
namespace {

// With more arrays than a launch can pass, a function gets the address of a table of them.
bool NeedsTable(int64_t array_count) { return array_count >= XJITC_GPU_MAX_PARAMETERS; }

// The functions of a kernel.
struct CompiledKernel {
  std::vector<int> functions;  // For each of the schedule's grids.
  std::optional<int> product;
  std::optional<int> epilogue;
};

class GpuDevice : public Device {
 public:
  explicit GpuDevice(const DeviceSetup& setup)
      : Device(setup),
        code_(setup.module.target, setup.symbol_prefix),
        kernels_(setup.module.kernels.size()) {}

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

  Pointer ConstantAddress(int64_t number) override { return Constants() + ConstantOffset(number); }

  int64_t ConstantOffset(int64_t number) {
    std::span<const std::byte> bytes = setup_.program.data[number].bytes();
    auto [entry, is_new] = constant_offsets_.try_emplace(number);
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

  void EmitOneLaunch(const Step& step) override {
    const OneLaunch& launch = setup_.module.launches[step.number];
    Steps steps = step.blocks[0];
    Pointers pointers = {Arena(), Constants()};
    for (BufferId id : launch.callers_buffers) pointers.push_back(Address(id));
    auto emit = [&](ThreadBlock& block) {
      EmitStepsInBlock(setup_, block, step, [&](int64_t number) { return ConstantOffset(number); });
    };
    bool can_pause = launch.steps_per_launch > 0;
    bool has_threads = step.kind == Step::Kind::kThreads;
    int function = AddFunction({has_threads ? "threads" : "steps",
                                has_threads ? CeilDiv(*step.trip_count, kBlockThreads) : 1, emit,
                                /*takes_argument=*/can_pause},
                               pointers, {}, {});
    Record(has_threads ? step : steps[0], [&] {
      if (can_pause) {
        LaunchUntilDone(function, pointers, SavedStateBytes(steps, launch.local_bytes));
      } else {
        Launch(function, pointers);
      }
      WaitIfProfiling();
    });
    if (!has_threads) RecordPassengers(steps.subspan(1));
  }

  void RecordPassengers(Steps steps) {
    for (const Step& step : steps) {
      if (step.kind != Step::Kind::kCopy) Record(step, [] {});
    }
  }

  // They lie among the constants, which start as they are given and belong to one instance.
  Pointer Counters() {
    if (!counters_offset_) {
      counters_offset_ = RoundUp(std::ssize(constants_), kBufferAlignment);
      constants_.resize(*counters_offset_ + kCounterCount * sizeof(uint32_t));
    }
    return (Constants() + *counters_offset_).As(kU32);
  }

  void LaunchWithRiders(const Step& step, const CallSite& site, Pointers temporaries) {
    const Grid& grid = std::get<Schedule>(setup_.module.kernels[step.number].schedule).grids[0];
    int64_t first = std::ssize(temporaries);
    Dims key = {step.number, step.riders_wait};
    for (const Step& rider : step.blocks[0]) {
      for (BufferId id : Join(rider.operands, rider.results)) temporaries.push_back(Address(id));
      key.push_back(rider.kind == Step::Kind::kCopy ? ~setup_.plan[rider.results[0]].size_bytes
                                                    : rider.number);
    }
    temporaries.push_back(Counters());
    auto emit = [&](ThreadBlock& block) {
      block.counters = block.temporaries.back();
      EmitWithRiders(block, setup_.module, step, grid,
                     {block.temporaries.begin() + first, block.temporaries.end()});
    };
    if (!with_riders_.contains(key))
      with_riders_[key] =
          AddFunction({grid.name, BlockCountWithRiders(step, grid), emit, false, &grid},
                      site.operands, site.results, temporaries);
    Record(step, [&] {
      Launch(with_riders_[key], Join(Join(site.operands, site.results), temporaries));
    });
    RecordPassengers(step.blocks[0]);
  }

  // Without a watchdog, one launch does it all and the host need not wait.
  void LaunchUntilDone(int function, const Pointers& pointers, int64_t saved_bytes) {
    int64_t saved_offset = SavedStateOffset(setup_.plan);
    arena_bytes_ = std::max(arena_bytes_, saved_offset + saved_bytes);
    Value pauses = Ne(CallForStatus("has_watchdog", {}), 0);
    Variable place(Select(pauses, emitter().Constant(kS64, kFromTheStart), kNeverPause));
    auto launch = [&] {
      Launch(function, pointers, Cast(place.Get(), kU64));
      emitter().If(pauses, [&] { place.Set(ReadScalar((Arena() + saved_offset).As(kS64))); });
      return place.Get() > kFromTheStart;
    };
    emitter().While(launch, [] {});
  }

  void EmitKernel(const Step& step, const CallSite& site) override {
    CompiledKernel& kernel = kernels_[step.number];
    const Body& body = setup_.module.kernels[step.number].body;
    const auto& schedule = std::get<Schedule>(setup_.module.kernels[step.number].schedule);
    Pointers temporaries;
    for (const Shape& shape : schedule.temporaries) {
      temporaries.push_back(site.scratch(shape.size_bytes()).As(shape.type));
    }
    if (!step.blocks.empty()) return LaunchWithRiders(step, site, temporaries);
    if (schedule.uses_counters) temporaries.push_back(Counters());
    Pointers pointers = site.operands;
    pointers.insert(pointers.end(), site.results.begin(), site.results.end());
    pointers.insert(pointers.end(), temporaries.begin(), temporaries.end());
    if (NeedsTable(std::ssize(pointers))) pointers = {WriteTable(pointers, site)};
    if (kernel.functions.empty()) AddFunctions(kernel, body, schedule, site, temporaries);
    auto launch_all = [&] {
      Record(step, [&] {
        for (auto [grid, argument] : schedule.launches) {
          Launch(
              kernel.functions[grid], pointers,
              schedule.grids[grid].takes_argument() ? emitter().Constant(kU64, argument) : Value());
        }
        WaitIfProfiling();
      });
    };
    if (!kernel.product) return launch_all();
    auto finish = [&] {
      if (kernel.epilogue) Launch(*kernel.epilogue, pointers);
      if (!setup_.program.is_profiled) return;
      Step by_library = step;
      by_library.summary.kind = "cuBLASLt";
      Record(by_library, [&] { WaitIfProfiling(); });
    };
    emitter().If(TryLibrary(*schedule.library_call, *kernel.product, site, temporaries), finish,
                 launch_all);
  }

  void AddFunctions(CompiledKernel& kernel, const Body& body, const Schedule& schedule,
                    const CallSite& site, const Pointers& temporaries) {
    auto add = [&](const Grid& grid) {
      auto emit = [&](ThreadBlock& block) {
        if (schedule.uses_counters) block.counters = block.temporaries.back();
        EmitGrid(block, body, grid);
      };
      return AddFunction({grid.name, grid.block_count, emit, grid.takes_argument(), &grid},
                         site.operands, site.results, temporaries);
    };
    for (const Grid& grid : schedule.grids) kernel.functions.push_back(add(grid));
    const std::optional<LibraryCall>& call = schedule.library_call;
    if (!call) return;
    kernel.product = static_cast<int>(products_.size());
    products_.push_back(call->product);
    if (call->epilogue) kernel.epilogue = add(*call->epilogue);
  }

  // It works on arrays of the same types as these.
  int AddFunction(const Launchable& launchable, const Pointers& operands, const Pointers& results,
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
    return code_.Add(launchable, has_table ? 1 : array_count, bind);
  }

  // Kernels fill the table, so that it stays in order with the queue and can be part of a graph.
  Pointer WriteTable(const Pointers& pointers, const CallSite& site) {
    constexpr int64_t kPartSize = XJITC_GPU_MAX_PARAMETERS / 2;
    auto fill = [](ThreadBlock& block) {
      block.ForOwnNumber(1, [&](Value) { StorePointers(block.results[0], block.operands); });
    };
    int64_t count = std::ssize(pointers);
    Pointer table = site.scratch(count * kPointerBytes).As(kU8);
    for (int64_t first = 0; first < count; first += kPartSize) {
      Pointers part(pointers.begin() + first,
                    pointers.begin() + std::min(first + kPartSize, count));
      int function = AddFunction({"table", 1, fill}, part, {table}, {});
      part.push_back(table + first * kPointerBytes);
      Launch(function, part);
    }
    return table;
  }

  // Gives whether the library has taken the product.
  Value TryLibrary(const LibraryCall& call, int number, const CallSite& site,
                   const Pointers& temporaries) {
    auto find = [](const Pointers& arrays, LibraryCall::Place place) {
      return arrays[place.number] + place.offset;
    };
    Pointer result = call.epilogue ? temporaries[0] : find(site.results, call.result);
    StorePointers(locals_.parameters,
                  {find(site.operands, call.operands[0]), find(site.operands, call.operands[1]),
                   call.addend ? find(site.operands, *call.addend) : result, result});
    if (call.bias)
      StorePointer(locals_.parameters + int{XJITC_GPU_BIAS}, find(site.operands, *call.bias));
    Value product = emitter().Index(number);
    return Ne(CallForStatus("multiply", {product.raw(), locals_.parameters.raw()}), 0);
  }

  void Launch(int function, const Pointers& pointers, Value argument = {}) {
    StorePointers(locals_.parameters, pointers);
    if (argument.valid()) (locals_.parameters + pointers.size()).Store(argument);
    CallRuntime("launch", nullptr, {emitter().Index(function).raw(), locals_.parameters.raw()});
  }

  void WaitIfProfiling() {
    if (setup_.program.is_profiled) Check(CallForStatus("wait", {}));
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
    setup_.emitted.ptx = JoinPtx(images, code_.variants().back().generation);
    setup_.emitted.gpu_units = code_.ReleaseUnits();
    DescribeModule(setup_,
                   {code_.variants(), code_.functions(), images, products_, std::move(constants_)},
                   [&](const Literal& bytes) { return HostData(bytes); });
    return absl::OkStatus();
  }

  GpuCode code_;
  std::vector<CompiledKernel> kernels_;
  std::map<Dims, int> with_riders_;  // The function for a kernel and its riders.
  std::optional<int64_t> counters_offset_;
  std::vector<xjitc_gpu_product> products_;
  std::vector<std::byte> constants_;
  std::map<int64_t, int64_t> constant_offsets_;  // By number in the program's data.
};

}  // namespace
}  // namespace xjitc::gpu

namespace xjitc {

std::unique_ptr<Device> MakeGpuDevice(const DeviceSetup& setup) {
  return std::make_unique<gpu::GpuDevice>(setup);
}

}  // namespace xjitc
