#include "runtime_stub/cuda/staging.h"

#include <cstring>

#include "runtime_stub/cuda/queue.h"

namespace xjitc_v2::cuda {
namespace {

constexpr int64_t kMaxMirroredBytes = 1 << 20;
constexpr int64_t kMaxMirrorBytes = 64 << 20;

enum class Route : uint8_t {
  kNone,  // Used where it lies, or empty, or unchanged since it was copied, or unwanted.
  kMirror,
  kHost,
  kDevice,
};

struct Slot {
  uint64_t address;  // Of its room on the GPU, or 0 while it has none.
  int64_t offset;    // Of that in the staging area, and of its mirror. -1 if it lies outside.
  int64_t size_bytes;
  bool is_mirrored;
  uint64_t stamp;  // Of the promise under which it was filled, or 0.
  // Of the run in progress.
  Route route;
  char* buffer;
};

}  // namespace

struct Staging {
  Slot* slots;  // The arguments, then the results.
  int64_t argument_count;
  int64_t slot_count;
  uint64_t address;
  char* mirror;  // Has 8 bytes to spare at its end, for `xjitc_v2_cuda_read`.
  int64_t mirror_bytes;
  bool uses_host_memory;  // In this run.
};

namespace {

uint64_t AddressOf(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// Whether kernels can use the caller's device memory directly.
bool IsUsable(Gpu& gpu, const char* buffer, const xjitc_array& array) {
  int ordinal = -1;
  if (gpu.driver->PointerAttribute(&ordinal, Driver::kDeviceOrdinal, AddressOf(buffer)) != 0) {
    gpu.status = xjitc_v2_fail(gpu.owner->group, XJITC_INVALID_ARGUMENT,
                               "%s is said to be in GPU memory, but is not", array.name);
  }
  return ordinal == gpu.ordinal && AddressOf(buffer) % XJITC_GPU_ALIGNMENT == 0;
}

// Decides how a buffer travels, and gives the address that kernels are to use.
uint64_t ChooseRoute(Gpu& gpu, Slot& slot, xjitc_binding binding, const void* const* buffers,
                     const uint8_t* on_device, const xjitc_array* arrays) {
  slot.route = Route::kNone;
  if (binding.index >= 0 && slot.size_bytes > 0) {
    slot.buffer = static_cast<char*>(const_cast<void*>(buffers[binding.index])) + binding.offset;
    if (!on_device || !on_device[binding.index]) {
      slot.route = slot.is_mirrored ? Route::kMirror : Route::kHost;
    } else if (binding.runs <= 1 && IsUsable(gpu, slot.buffer, arrays[binding.index])) {
      return AddressOf(slot.buffer);
    } else {
      slot.route = Route::kDevice;
    }
  }
  if (slot.address == 0) slot.address = gpu.Allocate(slot.size_bytes);
  return slot.address;
}

// Calls `copy(offset, size_bytes)` for each run of adjacent slots that go through the mirror.
template <typename Copy>
void ForEachMirroredRun(const Slot* slots, const Slot* end, Copy copy) {
  int64_t run_begin = 0;
  int64_t run_end = 0;
  for (const Slot* slot = slots; slot != end; ++slot) {
    if (slot->route != Route::kMirror) continue;
    if (slot->offset != RoundUp(run_end, kRegionAlignment)) {
      if (run_end > run_begin) copy(run_begin, run_end - run_begin);
      run_begin = slot->offset;
    }
    run_end = slot->offset + slot->size_bytes;
  }
  if (run_end > run_begin) copy(run_begin, run_end - run_begin);
}

void Upload(Gpu& gpu, const Slot& slot, const xjitc_binding& binding) {
  Staging& staging = *gpu.staging;
  int64_t size_bytes = slot.size_bytes / binding.runs;
  for (int64_t run = 0; gpu.ok() && run < binding.runs; ++run) {
    uint64_t address = slot.address + run * size_bytes;
    const char* from = slot.buffer + run * binding.pitch;
    if (slot.route == Route::kMirror) {
      std::memcpy(staging.mirror + slot.offset + run * size_bytes, from, size_bytes);
    } else if (slot.route == Route::kHost) {
      gpu.Check(gpu.driver->Upload(address, from, size_bytes, gpu.stream), "uploading");
    } else if (slot.route == Route::kDevice) {
      gpu.Check(gpu.driver->Copy(address, AddressOf(from), size_bytes, gpu.stream), "copying");
    }
  }
}

void Download(Gpu& gpu, const Slot& slot) {
  if (slot.route == Route::kHost) {
    gpu.Check(gpu.driver->Download(slot.buffer, slot.address, slot.size_bytes, gpu.stream),
              "downloading");
  } else if (slot.route == Route::kDevice) {
    gpu.Check(gpu.driver->Copy(AddressOf(slot.buffer), slot.address, slot.size_bytes, gpu.stream),
              "copying");
  }
}

// Whether the caller has said that kernels can use slot `i` where it lies.
bool NeedsNoRoom(const Gpu& gpu, int64_t i) {
  const xjitc_module_instance& described = *gpu.owner->description;
  const xjitc_options& options = gpu.owner->group->options;
  int64_t result = i - described.module->argument_count;
  xjitc_binding binding = result < 0 ? described.arguments[i] : described.results[result];
  const uint8_t* on_device = result < 0 ? options.arguments_on_device : options.results_on_device;
  return on_device && binding.index >= 0 && binding.runs <= 1 && on_device[binding.index] &&
         gpu.module->buffer_bytes[i] > 0;
}

}  // namespace

int64_t PlanStaging(Gpu& gpu) {
  const xjitc_module& module = *gpu.owner->description->module;
  int64_t slot_count = module.argument_count + module.result_count;
  auto* staging = gpu.AllocateOnHost<Staging>(1);
  auto* slots = gpu.AllocateOnHost<Slot>(slot_count);
  gpu.memory.arguments = gpu.AllocateOnHost<uint64_t>(module.argument_count);
  gpu.memory.results = gpu.AllocateOnHost<uint64_t>(module.result_count);
  if (!gpu.ok()) return 0;
  int64_t end = 0;
  auto place = [&](Slot& slot) {
    slot.offset = end;
    end += RoundUp(slot.size_bytes, kRegionAlignment);
  };
  for (int64_t i = 0; i < slot_count; ++i) {
    slots[i] = {.offset = -1, .size_bytes = gpu.module->buffer_bytes[i]};
    if (NeedsNoRoom(gpu, i)) continue;
    bool has_gaps = i < module.argument_count && gpu.owner->description->arguments[i].runs > 1;
    slots[i].is_mirrored =
        has_gaps || (slots[i].size_bytes <= kMaxMirroredBytes && end < kMaxMirrorBytes);
    if (slots[i].is_mirrored) place(slots[i]);
  }
  *staging = {.slots = slots,
              .argument_count = module.argument_count,
              .slot_count = slot_count,
              .mirror_bytes = end};
  for (int64_t i = 0; i < slot_count; ++i) {
    if (!slots[i].is_mirrored && !NeedsNoRoom(gpu, i)) place(slots[i]);
  }
  gpu.staging = staging;
  return end;
}

void OpenStaging(Gpu& gpu, uint64_t address) {
  Staging& staging = *gpu.staging;
  staging.address = address;
  for (int64_t i = 0; i < staging.slot_count; ++i) {
    if (staging.slots[i].offset >= 0) staging.slots[i].address = address + staging.slots[i].offset;
  }
  void* mirror = nullptr;
  if (gpu.Check(gpu.driver->AllocatePinned(&mirror, staging.mirror_bytes + 8, 0),
                "allocating pinned memory")) {
    staging.mirror = static_cast<char*>(mirror);
  }
}

void CloseStaging(Gpu& gpu) {
  if (gpu.staging && gpu.staging->mirror) gpu.driver->FreePinned(gpu.staging->mirror);
}

void StageArguments(Gpu& gpu) {
  Staging& staging = *gpu.staging;
  const xjitc_group& group = *gpu.owner->group;
  const xjitc_module_instance& described = *gpu.owner->description;
  for (int64_t i = 0; i < staging.argument_count; ++i) {
    Slot& slot = staging.slots[i];
    gpu.memory.arguments[i] =
        ChooseRoute(gpu, slot, described.arguments[i], group.arguments,
                    group.run_options.arguments_on_device, group.description->arguments);
    if (slot.route == Route::kNone) continue;
    uint64_t stamp = gpu.owner->argument_stamps[i];
    if (stamp != 0 && stamp == slot.stamp) slot.route = Route::kNone;
    slot.stamp = stamp;
    if (slot.route != Route::kNone) Upload(gpu, slot, described.arguments[i]);
  }
  Slot* results = staging.slots + staging.argument_count;
  ForEachMirroredRun(staging.slots, results, [&](int64_t offset, int64_t size_bytes) {
    gpu.Check(gpu.driver->Upload(staging.address + offset, staging.mirror + offset, size_bytes,
                                 gpu.stream),
              "uploading");
  });
  for (int64_t i = 0; i < described.module->result_count; ++i) {
    gpu.memory.results[i] =
        ChooseRoute(gpu, results[i], described.results[i], group.results,
                    group.run_options.results_on_device, group.description->results);
  }
  staging.uses_host_memory = false;
  for (int64_t i = 0; i < staging.slot_count; ++i) {
    Slot& slot = staging.slots[i];
    staging.uses_host_memory |= slot.route == Route::kMirror || slot.route == Route::kHost;
    if (!gpu.ok()) slot.stamp = 0;
  }
}

void DeliverResults(Gpu& gpu) {
  const Staging& staging = *gpu.staging;
  const Slot* results = staging.slots + staging.argument_count;
  const Slot* end = staging.slots + staging.slot_count;
  Flush(gpu);
  if (gpu.ok()) {
    ForEachMirroredRun(results, end, [&](int64_t offset, int64_t size_bytes) {
      gpu.Check(gpu.driver->Download(staging.mirror + offset, staging.address + offset, size_bytes,
                                     gpu.stream),
                "downloading");
    });
  }
  for (const Slot* slot = results; gpu.ok() && slot != end; ++slot) Download(gpu, *slot);
  if (gpu.must_wait || staging.uses_host_memory || !gpu.ok()) Wait(gpu);
  for (const Slot* slot = results; gpu.ok() && slot != end; ++slot) {
    if (slot->route != Route::kMirror) continue;
    std::memcpy(slot->buffer, staging.mirror + slot->offset, slot->size_bytes);
  }
}

}  // namespace xjitc_v2::cuda

using xjitc_v2::cuda::Gpu;
using xjitc_v2::cuda::GpuOf;

const xjitc_gpu_memory* xjitc_v2_cuda_memory(xjitc_context* context) {
  return &GpuOf(context).memory;
}

int32_t xjitc_v2_cuda_read(xjitc_context* context, void* to, uint64_t from, int64_t size_bytes) {
  Gpu& gpu = GpuOf(context);
  char* spare = gpu.staging->mirror + gpu.staging->mirror_bytes;
  Flush(gpu);
  gpu.Check(gpu.driver->Download(spare, from, size_bytes, gpu.stream), "downloading");
  if (Wait(gpu) == XJITC_OK) std::memcpy(to, spare, size_bytes);
  return gpu.status;
}
