#include "runtime_stub/cuda/gpu.h"

#include "runtime_stub/cuda/products.h"
#include "runtime_stub/cuda/queue.h"
#include "runtime_stub/cuda/staging.h"

namespace xjitc_v2::cuda {

struct Allocation {
  uint64_t address;
  Allocation* next;
};

namespace {

constexpr int kUnaskedSharedBytes = 48 << 10;  // A kernel that needs more must say so.

// 0 after a failure.
int ArchitectureOf(Gpu& gpu) {
  int major = 0;
  int minor = 0;
  const Driver& driver = *gpu.driver;
  gpu.Check(driver.DeviceAttribute(&major, Driver::kMajorVersion, gpu.device), "asking its kind");
  gpu.Check(driver.DeviceAttribute(&minor, Driver::kMinorVersion, gpu.device), "asking its kind");
  return major * 10 + minor;
}

// The newest that runs on such a GPU.
int64_t ChooseVariant(const xjitc_gpu_module& module, int architecture) {
  auto runs = [&](const xjitc_gpu_variant& variant) {
    return variant.is_only_hopper ? variant.architecture == architecture
                                  : variant.architecture <= architecture;
  };
  int64_t newest = module.variant_count - 1;
  while (!runs(module.variants[newest])) --newest;
  return newest;
}

// A cubin suits the later chips of its own generation. Should the driver be too old to read it, the
// PTX serves, as it does for a later generation.
void LoadImage(Gpu& gpu, int64_t index, int architecture) {
  const xjitc_gpu_image& image = gpu.module->images[index];
  const void* cubin = image.cubins[gpu.variant];
  bool suits = cubin && gpu.module->variants[gpu.variant].architecture / 10 == architecture / 10;
  CUmod_st* loaded = nullptr;
  if ((suits && gpu.driver->LoadModule(&loaded, cubin) == 0) ||
      gpu.Check(gpu.driver->LoadModule(&loaded, image.ptx[gpu.variant]), "loading kernels")) {
    gpu.images[index] = loaded;
  }
}

void LoadKernels(Gpu& gpu, int architecture) {
  const xjitc_gpu_module& module = *gpu.module;
  gpu.variant = ChooseVariant(module, architecture);
  gpu.images = gpu.AllocateOnHost<CUmod_st*>(module.image_count);
  gpu.kernels = gpu.AllocateOnHost<CUfunc_st*>(module.kernel_count);
  for (int64_t i = 0; gpu.ok() && i < module.image_count; ++i) LoadImage(gpu, i, architecture);
  for (int64_t i = 0; gpu.ok() && i < module.kernel_count; ++i) {
    const xjitc_gpu_kernel& kernel = module.kernels[i];
    gpu.Check(gpu.driver->FindKernel(&gpu.kernels[i], gpu.images[kernel.image], kernel.name),
              "loading kernels");
    auto shared_bytes = static_cast<int>(kernel.shared_bytes[gpu.variant]);
    if (!gpu.ok() || shared_bytes <= kUnaskedSharedBytes) continue;
    gpu.Check(gpu.driver->SetKernel(gpu.kernels[i], Driver::kMostSharedBytes, shared_bytes),
              "loading kernels");
  }
}

// One allocation holds the arena, the constants, and room for the arguments and results.
void LayOutMemory(Gpu& gpu) {
  const xjitc_gpu_module& module = *gpu.module;
  int64_t arena_bytes = gpu.owner->description->module->device_arena_bytes;
  int64_t constants_offset = RoundUp(arena_bytes, kRegionAlignment);
  int64_t staging_offset = constants_offset + RoundUp(module.constant_bytes, kRegionAlignment);
  int64_t staging_bytes = PlanStaging(gpu);
  uint64_t base = gpu.Allocate(staging_offset + staging_bytes);
  if (!gpu.ok()) return;
  gpu.memory.arena = base;
  gpu.memory_end = base + staging_offset + staging_bytes;
  gpu.memory.constants = base + constants_offset;
  OpenStaging(gpu, base + staging_offset);
  if (module.constant_bytes == 0) return;
  gpu.Check(
      gpu.driver->Upload(gpu.memory.constants, module.constants, module.constant_bytes, gpu.stream),
      "uploading constants");
}

}  // namespace

void ContextVisit::Begin(Gpu& gpu, CUctx_st* context) {
  is_pushed_ = gpu.Check(gpu.driver->PushContext(context), "entering");
  capture_mode_ = Driver::kCaptureRelaxed;
  is_relaxed_ = gpu.driver->SwapCaptureMode(&capture_mode_) == 0;
}

void ContextVisit::End(const Gpu& gpu) {
  if (is_relaxed_) gpu.driver->SwapCaptureMode(&capture_mode_);
  if (CUctx_st* popped; is_pushed_) gpu.driver->PopContext(&popped);
  *this = {};
}

bool Gpu::Check(int result, const char* doing) {
  if (result == 0) return true;
  if (!ok()) return false;
  status = result == Driver::kOutOfMemory ? XJITC_OUT_OF_RESOURCES : XJITC_DEVICE_FAILED;
  xjitc_v2_fail(owner->group, status, "GPU %d failed %s: %s", ordinal, doing,
                driver->Explain(result));
  return false;
}

uint64_t Gpu::Allocate(int64_t size_bytes) {
  auto* allocation = AllocateOnHost<Allocation>(1);
  if (!ok()) return 0;
  int result = driver->Allocate(&allocation->address, size_bytes > 0 ? size_bytes : 1);
  if (result == Driver::kOutOfMemory) {
    status = xjitc_v2_fail(owner->group, XJITC_OUT_OF_RESOURCES,
                           "GPU %d is out of memory: %s needs %ld bytes more", ordinal,
                           owner->description->module->name, size_bytes);
  }
  if (!Check(result, "allocating memory")) return 0;
  allocation->next = allocations;
  allocations = allocation;
  return allocation->address;
}

DeviceEvent* Gpu::CreateEvent() {
  auto* event = AllocateOnHost<DeviceEvent>(1);
  if (!ok() || !Check(driver->CreateEvent(&event->handle, Driver::kDisableTiming), "starting")) {
    return nullptr;
  }
  event->next = events;
  events = event;
  return event;
}

void Gpu::Open() {
  if (!Check(driver->Device(&device, ordinal), "starting")) return;
  int architecture = ArchitectureOf(*this);
  if (ok() && architecture < module->variants[0].architecture) {
    status = xjitc_v2_fail(
        owner->group, XJITC_UNSUPPORTED,
        "%s was compiled for sm_%ld and later, and GPU %d is sm_%d; add that to --gpu-arch",
        owner->group->description->name, module->variants[0].architecture, ordinal, architecture);
  }
  int has_time_limit = 0;
  has_watchdog =
      driver->DeviceAttribute(&has_time_limit, Driver::kTimeLimit, device) != 0 || has_time_limit;
  CUctx_st* retained = nullptr;
  if (!ok() || !Check(driver->RetainContext(&retained, device), "starting")) return;
  context = retained;
  ScopedContext current(*this);
  if (CUstream_st* created;
      Check(driver->CreateStream(&created, Driver::kNonBlocking), "starting")) {
    stream = created;
  }
  handover = CreateEvent();
  if (ok()) OpenQueue(*this);
  if (ok()) LoadKernels(*this, architecture);
  if (ok()) LayOutMemory(*this);
  if (ok()) OpenProducts(*this);
  if (ok()) Wait(*this);
}

void Gpu::Close() {
  if (!context) return;
  {
    ScopedContext current(*this);
    CloseQueue(*this);
    CloseProducts(*this);
    CloseStaging(*this);
    for (; allocations; allocations = allocations->next) driver->Free(allocations->address);
    for (; events; events = events->next) driver->DestroyEvent(events->handle);
    for (int64_t i = 0; images && i < module->image_count; ++i) {
      if (images[i]) driver->UnloadModule(images[i]);
    }
    if (stream) driver->DestroyStream(stream);
  }
  driver->ReleaseContext(device);
}

}  // namespace xjitc_v2::cuda

int32_t xjitc_v2_cuda_has_watchdog(xjitc_context* context) {
  return xjitc_v2::cuda::GpuOf(context).has_watchdog;
}
