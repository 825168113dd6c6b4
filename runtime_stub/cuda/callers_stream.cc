#include "runtime_stub/cuda/callers_stream.h"

namespace xjitc_v2::cuda {
namespace {

constexpr char kFollowing[] = "following the caller's stream";
constexpr char kLeading[] = "leading the caller's stream";

CUstream_st* CallersStream(const xjitc_group& group) {
  return static_cast<CUstream_st*>(group.run_options.stream);
}

// Null, CU_STREAM_LEGACY or CU_STREAM_PER_THREAD.
bool IsDefault(const CUstream_st* stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

// The first that `accepts` does, of those that are open.
Gpu* FindGpu(std::span<Gpu> gpus, auto accepts) {
  for (Gpu& gpu : gpus) {
    if (gpu.module && accepts(gpu)) return &gpu;
  }
  return nullptr;
}

int32_t FirstFailure(std::span<Gpu> gpus) {
  const Gpu* failed = FindGpu(gpus, [](const Gpu& gpu) { return !gpu.ok(); });
  return failed ? failed->status : XJITC_OK;
}

// Marks the caller's work so far, if its stream is in the context of `gpu`.
void RecordCallersWork(const xjitc_group& group, Gpu& gpu) {
  const Driver& driver = *gpu.driver;
  ScopedContext current(gpu);
  CUctx_st* context = nullptr;
  driver.StreamContext(CallersStream(group), &context);
  if (context != gpu.context) return;
  gpu.is_beside_caller = true;
  int is_capturing = 0;
  if (!gpu.Check(driver.IsCapturing(CallersStream(group), &is_capturing), kFollowing)) return;
  if (is_capturing) {
    gpu.status = xjitc_v2_fail(gpu.owner->group, XJITC_INVALID_ARGUMENT,
                               "the stream is in a graph capture, which a run cannot be a part of");
    return;
  }
  gpu.Check(driver.Record(gpu.handover->handle, CallersStream(group)), kFollowing);
}

// Waits for the default stream beside a buffer, if that is in no context of the program's. Gives
// whether it is so. It opens no context: where none is active, nothing is pending.
bool WaitBesideForeignBuffer(const xjitc_group& group, std::span<Gpu> gpus, Gpu& any,
                             const void* buffer) {
  const Driver& driver = *any.driver;
  auto address = reinterpret_cast<uint64_t>(buffer);
  auto wait_in = [&](CUctx_st* context) {
    ScopedContext current(any, context);
    if (any.ok()) any.Check(driver.Synchronize(CallersStream(group)), kFollowing);
  };
  // Staging reports a pointer that the driver does not know.
  CUctx_st* context = nullptr;
  if (driver.PointerAttribute(static_cast<void*>(&context), Driver::kContext, address) != 0) {
    return false;
  }
  if (context) {
    if (FindGpu(gpus, [&](const Gpu& gpu) { return gpu.context == context; })) return false;
    wait_in(context);
    return true;
  }
  // Memory from a pool belongs to a device, and to no context.
  int ordinal = 0;
  if (!any.Check(driver.PointerAttribute(&ordinal, Driver::kDeviceOrdinal, address), kFollowing) ||
      FindGpu(gpus, [&](const Gpu& gpu) { return gpu.ordinal == ordinal; })) {
    return false;
  }
  int device = 0;
  unsigned flags = 0;
  int is_active = 0;
  if (any.Check(driver.Device(&device, ordinal), kFollowing) &&
      any.Check(driver.ContextState(device, &flags, &is_active), kFollowing) && is_active &&
      any.Check(driver.RetainContext(&context, device), kFollowing)) {
    wait_in(context);
    driver.ReleaseContext(device);
  }
  return true;
}

// Gives whether there are any.
bool WaitBesideForeignBuffers(const xjitc_group& group, std::span<Gpu> gpus, Gpu& any) {
  ScopedContext current(any);
  bool has_any = false;
  auto visit = [&](const void* const* buffers, const uint8_t* on_device, const xjitc_array* arrays,
                   int64_t count) {
    for (int64_t i = 0; on_device && i < count; ++i) {
      if (!on_device[i] || arrays[i].size_bytes == 0) continue;
      has_any |= WaitBesideForeignBuffer(group, gpus, any, buffers[i]);
    }
  };
  const xjitc_description& description = *group.description;
  visit(group.arguments, group.run_options.arguments_on_device, description.arguments,
        description.argument_count);
  visit(group.results, group.run_options.results_on_device, description.results,
        description.result_count);
  return has_any;
}

}  // namespace

int32_t StartAfterCaller(xjitc_group& group, std::span<Gpu> gpus) {
  // Other processes must hear of a failure, so a run that they share leaves nothing queued.
  bool must_wait = !CallersStream(group) || IsSpread(group);
  for (Gpu& gpu : gpus) {
    gpu.is_beside_caller = false;
    gpu.must_wait = must_wait;
  }
  const xjitc_run_options& options = group.run_options;
  Gpu* any = FindGpu(gpus, [](const Gpu&) { return true; });
  if (!any || !(options.stream || options.arguments_on_device || options.results_on_device)) {
    return XJITC_OK;
  }
  for (Gpu& gpu : gpus) {
    auto shares_context = [&](const Gpu& other) { return other.context == gpu.context; };
    if (FindGpu(gpus, shares_context) == &gpu) RecordCallersWork(group, gpu);
  }
  if (int32_t status = FirstFailure(gpus)) return status;
  if (!FindGpu(gpus, [](const Gpu& gpu) { return gpu.is_beside_caller; })) {
    return xjitc_v2_fail(&group, XJITC_INVALID_ARGUMENT,
                         "the stream is not in the primary context of a GPU that %s uses",
                         group.description->name);
  }
  // No event of the program's could make a stream of another context follow the run.
  must_wait |= IsDefault(CallersStream(group)) && WaitBesideForeignBuffers(group, gpus, *any);
  for (Gpu& gpu : gpus) {
    if (!gpu.module) continue;
    gpu.must_wait = must_wait;
    ScopedContext current(gpu);
    for (const Gpu& callers : gpus) {
      if (!callers.is_beside_caller) continue;
      gpu.Check(gpu.driver->Await(gpu.stream, callers.handover->handle, 0), kFollowing);
    }
  }
  return FirstFailure(gpus);
}

int32_t MakeCallerFollow(xjitc_group& group, std::span<Gpu> gpus) {
  for (Gpu& gpu : gpus) {
    if (!gpu.module || gpu.must_wait) continue;
    ScopedContext current(gpu);
    gpu.Check(gpu.driver->Record(gpu.handover->handle, gpu.stream), kLeading);
    for (Gpu& callers : gpus) {
      if (!callers.is_beside_caller) continue;
      ScopedContext beside_caller(callers);
      gpu.Check(gpu.driver->Await(CallersStream(group), gpu.handover->handle, 0), kLeading);
    }
  }
  return FirstFailure(gpus);
}

}  // namespace xjitc_v2::cuda
