// The hooks through which the runtime's core starts, runs and ends the GPU modules of a program.
//
// Each instance works on a stream of its own, in its GPU's primary context. A run with a stream of
// the caller's and no host buffers need not wait for the GPU.

#include <span>

#include "runtime_stub/cuda/callers_stream.h"
#include "runtime_stub/cuda/gpu.h"
#include "runtime_stub/cuda/queue.h"
#include "runtime_stub/cuda/staging.h"
#include "runtime_stub/cuda/transport.h"
#include "runtime_stub/cuda/visible_list.h"

namespace xjitc_v2::cuda {
namespace {

struct Part : DeviceTransport {
  Driver driver;
  Gpu* gpus;  // One for each context.
};

std::span<Gpu> GpusOf(const xjitc_group* group) {
  auto* part = static_cast<Part*>(group->part_state[XJITC_PART_DEVICE]);
  if (!part) return {};
  return {part->gpus, static_cast<size_t>(group->description->instance_count)};
}

// It only makes copies quicker, so a refusal is of no concern.
void EnablePeerAccess(std::span<Gpu> gpus) {
  for (Gpu& gpu : gpus) {
    if (!gpu.module) continue;
    ScopedContext current(gpu);
    for (const Gpu& peer : gpus) {
      int is_possible = 0;
      if (!peer.module || peer.context == gpu.context) continue;
      gpu.driver->CanAccessPeer(&is_possible, gpu.device, peer.device);
      if (is_possible) gpu.driver->EnablePeerAccess(peer.context, 0);
    }
  }
}

int32_t Create(xjitc_group* group) {
  auto& instance = *static_cast<Instance*>(group);
  const xjitc_description& description = *group->description;
  auto* part = instance.Allocate<Part>(1);
  auto* gpus = instance.Allocate<Gpu>(description.instance_count);
  if (!part || !gpus) return XJITC_OUT_OF_RESOURCES;
  *part = {kTransport, {}, gpus};
  group->part_state[XJITC_PART_DEVICE] = part;
  group->is_tied_to_process = true;
  for (int64_t i = 0; i < description.instance_count; ++i) {
    xjitc_context& context = group->contexts[i];
    gpus[i].driver = &part->driver;
    gpus[i].owner = &context;
    gpus[i].module = context.is_remote ? nullptr : description.instances[i].module->gpu;
    context.part_state[XJITC_PART_DEVICE] = &gpus[i];
  }
  if (int32_t status = part->driver.Load(group)) return status;
  int device_count = 0;
  part->driver.DeviceCount(&device_count);
  if (int32_t status = AssignOrdinals(group, device_count, gpus)) return status;
  for (Gpu& gpu : GpusOf(group)) {
    if (gpu.module) gpu.Open();
    if (!gpu.ok()) return gpu.status;
  }
  EnablePeerAccess(GpusOf(group));
  return XJITC_OK;
}

// One stream may be copying from the memory of another, so all come to rest before any is closed.
void Drain(xjitc_group* group) {
  for (Gpu& gpu : GpusOf(group)) {
    if (!gpu.stream) continue;
    ScopedContext current(gpu);
    gpu.driver->Synchronize(gpu.stream);
  }
}

void Destroy(xjitc_group* group) {
  Drain(group);
  for (Gpu& gpu : GpusOf(group)) gpu.Close();
}

int32_t BeginRun(xjitc_group* group) {
  for (Gpu& gpu : GpusOf(group)) gpu.status = XJITC_OK;
  return StartAfterCaller(*group, GpusOf(group));
}

int32_t EndRun(xjitc_group* group, int32_t status) {
  if (status == XJITC_OK) status = MakeCallerFollow(*group, GpusOf(group));
  if (status != XJITC_OK) Drain(group);
  return status;
}

// Whether the caller says that a buffer of this host or CPU module lies in GPU memory.
bool HasDeviceBuffer(const xjitc_binding* bindings, int64_t count, const uint8_t* on_device) {
  for (int64_t i = 0; on_device && i < count; ++i) {
    if (bindings[i].index >= 0 && on_device[bindings[i].index]) return true;
  }
  return false;
}

int32_t Enter(xjitc_context* context) {
  Gpu& gpu = GpuOf(context);
  if (gpu.module) {
    gpu.visit.Begin(gpu, gpu.context);
    if (gpu.ok()) StageArguments(gpu);
    return gpu.status;
  }
  const xjitc_module_instance& described = *context->description;
  const xjitc_module& module = *described.module;
  const xjitc_run_options& options = context->group->run_options;
  if (HasDeviceBuffer(described.arguments, module.argument_count, options.arguments_on_device) ||
      HasDeviceBuffer(described.results, module.result_count, options.results_on_device)) {
    return xjitc_v2_fail(context->group, XJITC_INVALID_ARGUMENT,
                         "%s runs on the host, so its buffers cannot be in GPU memory",
                         module.name);
  }
  return XJITC_OK;
}

int32_t Leave(xjitc_context* context, int32_t status) {
  Gpu& gpu = GpuOf(context);
  if (!gpu.module) return status;
  if (status != XJITC_OK) gpu.status = status;
  DeliverResults(gpu);
  gpu.visit.End(gpu);
  return gpu.status;
}

}  // namespace

extern "C" const xjitc_part xjitc_v2_cuda_part = {
    .create = Create,
    .destroy = Destroy,
    .begin_run = BeginRun,
    .end_run = EndRun,
    .enter = Enter,
    .leave = Leave,
};

}  // namespace xjitc_v2::cuda
