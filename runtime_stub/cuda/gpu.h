// What the CUDA part keeps for one instance of a GPU module. All zeros is the state before
// `xjitc_create`, and `Close` copes with any state on the way from there.

#pragma once

#include <cstdint>

#include "runtime_stub/cuda/abi.h"
#include "runtime_stub/cuda/libraries.h"
#include "runtime_stub/instance.h"

namespace xjitc_v2 {

struct DeviceEvent {
  CUevent_st* handle;
  DeviceEvent* next;
};

}  // namespace xjitc_v2

namespace xjitc_v2::cuda {

// Of the regions of an allocation. It is what the driver gives, and what suits cuBLASLt best.
inline constexpr int64_t kRegionAlignment = 256;

struct Gpu;

// The time during which a thread's calls of the driver go to a context. Its waits and allocations
// then leave alone the graphs that the application is capturing, which by default they would spoil.
// All zeros is the state outside a visit.
class ContextVisit {
 public:
  // A failure is recorded in `gpu`.
  void Begin(Gpu& gpu, CUctx_st* context);
  void End(const Gpu& gpu);

 private:
  bool is_pushed_;
  bool is_relaxed_;
  int capture_mode_;  // The thread's own.
};

struct Gpu {
  // Whether `result` is a success. The first failure goes into the instance's message.
  bool Check(int result, const char* doing);
  bool ok() const { return status == XJITC_OK; }
  // These last until `Close`, and give null after a failure.
  uint64_t Allocate(int64_t size_bytes);
  DeviceEvent* CreateEvent();
  template <typename T>
  T* AllocateOnHost(int64_t count) {
    T* array = static_cast<Instance*>(owner->group)->Allocate<T>(count);
    if (!array) status = XJITC_OUT_OF_RESOURCES;
    return array;
  }

  // Retains the primary context of GPU `ordinal`, loads the kernels and lays out the memory.
  void Open();
  void Close();

  const Driver* driver;
  xjitc_context* owner;
  const xjitc_gpu_module* module;  // Null for an instance that needs no GPU of this process.
  int32_t status;                  // Of this run, or of `xjitc_create`.
  int ordinal;
  int device;
  CUctx_st* context;
  ContextVisit visit;  // Of the thread that runs the module.
  bool has_watchdog;   // That ends a kernel after a few seconds.
  CUstream_st* stream;
  int64_t variant;  // The one that is loaded.
  CUmod_st** images;
  CUfunc_st** kernels;
  xjitc_gpu_memory memory;
  uint64_t memory_end;  // Of the allocation that starts with the arena.
  struct Allocation* allocations;
  DeviceEvent* events;
  struct Queue* queue;
  struct Staging* staging;
  struct Products* products;
  // To keep in order with the caller's stream.
  DeviceEvent* handover;
  bool is_beside_caller;  // Whether it stands for a context that has that stream.
  bool must_wait;         // Whether the run ends only when its work has.
};

inline Gpu& GpuOf(const xjitc_context* context) {
  return *static_cast<Gpu*>(context->part_state[XJITC_PART_DEVICE]);
}

// Whether other processes run a part of the program.
inline bool IsSpread(const xjitc_group& group) {
  for (int64_t i = 0; i < group.description->instance_count; ++i) {
    if (group.contexts[i].is_remote) return true;
  }
  return false;
}

// A `ContextVisit` for as long as it lasts.
class ScopedContext {
 public:
  explicit ScopedContext(Gpu& gpu) : ScopedContext(gpu, gpu.context) {}
  ScopedContext(Gpu& gpu, CUctx_st* context) : gpu_(gpu) { visit_.Begin(gpu, context); }
  ~ScopedContext() { visit_.End(gpu_); }
  ScopedContext(const ScopedContext&) = delete;
  ScopedContext& operator=(const ScopedContext&) = delete;

 private:
  Gpu& gpu_;
  ContextVisit visit_ = {};
};

}  // namespace xjitc_v2::cuda
