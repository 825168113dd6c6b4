// The driver's entry points that load modules and launch their kernels.

#include <elf.h>

#include <cstring>

#include "tests/fake_cuda/machine.h"
#include "tests/fake_cuda/ptx/program.h"

using fake_cuda::Call;
using fake_cuda::Launch;
using fake_cuda::Machine;
using fake_cuda::Require;

struct CUfunc_st {
  CUcontext context;
  fake_cuda::Kernel kernel;
  uint64_t most_shared_bytes = 48 << 10;
};

struct CUmod_st {
  CUcontext context;
  fake_cuda::Program program;
  std::map<std::string, std::unique_ptr<CUfunc_st>> functions;
};

namespace {

constexpr uint64_t kMaxParameterBytes = 4096;

// The newest PTX that a driver reads: CUDA 11.x reads 7.x, and so on.
int NewestPtx(int driver_version) {
  return (driver_version / 1000 - 4) * 10 + driver_version / 10 % 10;
}

// The flags have it in their low byte, or from version 8 of the format in the next.
int ArchitectureOfCubin(const void* cubin) {
  Elf64_Ehdr header;
  std::memcpy(&header, cubin, sizeof(header));
  return static_cast<uint8_t>(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0));
}

void Report(Machine& machine, const fake_cuda::Kernel& kernel, const Launch& launch,
            const fake_cuda::Meter& meter) {
  auto count = [&](const char* what) -> int64_t& {
    return machine.counts[what + (" of " + kernel.name)];
  };
  count("global bytes") += meter.global_bytes;
  count("requests") += meter.requests;
  count("sectors") += meter.sectors;
  count("bank passes") += meter.bank_passes;
  count("least passes") += meter.least_passes;
  count("tensor instructions") += meter.tensor_instructions;
  // Of an A100's SM, which keeps 1 KB for each block. Registers are `ptxas`'s to tell.
  uint64_t threads = uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  uint64_t shared_bytes = kernel.shared_bytes + launch.dynamic_shared_bytes + 1024;
  count("resident blocks") =
      static_cast<int64_t>(std::min<uint64_t>({2048 / threads, (164 << 10) / shared_bytes, 32}));
}

// What a kernel may ask for.
int MostSharedBytes(int architecture) {
  if (architecture < 80) return 64 << 10;
  if (architecture == 80 || architecture == 87) return 163 << 10;
  return (architecture >= 90 && architecture < 120 ? 227 : 99) << 10;
}

void CheckLimits(const CUfunc_st& function, const Launch& launch) {
  const fake_cuda::Kernel& kernel = function.kernel;
  auto [x, y, z] = launch.block;
  uint64_t threads = uint64_t{x} * y * z;
  Require(threads >= 1 && threads <= std::min<uint64_t>(kernel.max_threads, 1024) && z <= 64,
          CUDA_ERROR_INVALID_VALUE, "a block of ", x, " by ", y, " by ", z, " threads");
  const uint32_t limits[] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
  for (int axis = 0; axis < 3; ++axis) {
    Require(launch.grid[axis] >= 1 && launch.grid[axis] <= limits[axis], CUDA_ERROR_INVALID_VALUE,
            "a grid of ", launch.grid[axis], " blocks along axis ", axis);
  }
  Require(kernel.shared_bytes + launch.dynamic_shared_bytes <= function.most_shared_bytes,
          CUDA_ERROR_INVALID_VALUE, "too much shared memory");
  Require(kernel.parameter_bytes <= kMaxParameterBytes, CUDA_ERROR_INVALID_VALUE,
          "too many bytes of parameters");
}

}  // namespace

// Machine code cannot be interpreted, so a cubin is always for another chip.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return Call(__func__, [&](Machine& machine) {
    CUcontext context = machine.CurrentContext();
    const auto* text = static_cast<const char*>(image);
    if (std::strncmp(text, ELFMAG, SELFMAG) == 0) {
      ++machine.counts["cubin for sm_" + std::to_string(ArchitectureOfCubin(image))];
      Require(false, CUDA_ERROR_NO_BINARY_FOR_GPU);
    }
    std::unique_ptr<CUmod_st> loaded(
        new CUmod_st{context, {text, machine.memory, context->device}});
    Require(loaded->program.version <= NewestPtx(machine.driver_version),
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
    Require(loaded->program.architecture <= machine.architecture, CUDA_ERROR_INVALID_PTX,
            "the PTX is for a newer chip");
    Require(
        !loaded->program.is_for_one_chip || loaded->program.architecture == machine.architecture,
        CUDA_ERROR_INVALID_PTX, "the PTX is for an older chip alone");
    *module = machine.Open(loaded.release());
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return Call(__func__, [&](Machine& machine) {
    for (auto& [name, function] : machine.Close(module)->functions) machine.Close(function.get());
    delete module;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return Call(__func__, [&](Machine& machine) {
    if (!machine.Check(module)->functions.contains(name)) {
      CUfunc_st decoded{module->context, DecodeKernel(module->program, name)};
      module->functions[name] = std::make_unique<CUfunc_st>(std::move(decoded));
    }
    *function = machine.Open(module->functions[name].get());
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return Call(__func__, [&](Machine& machine) {
    Require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CUDA_ERROR_NOT_SUPPORTED,
            "attribute ", attribute);
    Require(value <= MostSharedBytes(machine.architecture), CUDA_ERROR_INVALID_VALUE,
            "more shared memory than the chip has");
    machine.Check(function)->most_shared_bytes = value;
  });
}

bool fake_cuda::WaitsByItself(CUfunction kernel) { return kernel->kernel.waits_by_itself; }

fake_cuda::Work fake_cuda::PrepareLaunch(Machine& machine,
                                         const CUDA_KERNEL_NODE_PARAMS_v1& given) {
  CUcontext context = machine.CurrentContext();
  CUfunction function = machine.Check(given.func);
  Require(function->context == context, CUDA_ERROR_INVALID_HANDLE, "a kernel of another context");
  Require(given.extra == nullptr, CUDA_ERROR_NOT_SUPPORTED, "packed parameters");
  const Kernel& kernel = function->kernel;
  Launch launch{{given.gridDimX, given.gridDimY, given.gridDimZ},
                {given.blockDimX, given.blockDimY, given.blockDimZ},
                given.sharedMemBytes,
                std::vector<uint8_t>(kernel.parameter_bytes),
                context->reachable,
                machine.watchdog_barriers};
  CheckLimits(*function, launch);
  void** parameter = given.kernelParams;
  for (auto [offset, size_bytes] : kernel.parameters) {
    std::memcpy(&launch.parameters[offset], *parameter++, size_bytes);
  }
  return [&machine, function, launch] {
    ++machine.counts["kernels run"];
    ++machine.counts["ran " + machine.Check(function)->kernel.name];
    if (machine.only_counts) return;
    Meter meter;
    RunKernel(function->kernel, launch, machine.memory, machine.meters_kernels ? &meter : nullptr);
    if (machine.meters_kernels) Report(machine, function->kernel, launch, meter);
  };
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return Call(__func__, [&](Machine& machine) {
    machine.Enqueue(
        stream, PrepareLaunch(machine, {function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                        shared_bytes, parameters, extra}));
  });
}
