#include "runtime_stub/cuda/transport.h"

#include "runtime_stub/cuda/gpu.h"
#include "runtime_stub/cuda/queue.h"

namespace xjitc_v2::cuda {
namespace {

void* Allocate(xjitc_context* owner, int64_t size_bytes) {
  Gpu& gpu = GpuOf(owner);
  ScopedContext current(gpu);
  return reinterpret_cast<void*>(gpu.Allocate(size_bytes));
}

DeviceEvent* CreateEvent(xjitc_context* owner) {
  Gpu& gpu = GpuOf(owner);
  ScopedContext current(gpu);
  return gpu.CreateEvent();
}

int StartCopy(Gpu& gpu, DeviceAddress to, DeviceAddress from, int64_t size_bytes) {
  const Driver& driver = *gpu.driver;
  auto target = reinterpret_cast<uint64_t>(to.address);
  auto source = reinterpret_cast<uint64_t>(from.address);
  if (!from.owner) return driver.Upload(target, from.address, size_bytes, gpu.stream);
  if (!to.owner) {
    return driver.Download(const_cast<void*>(to.address), source, size_bytes, gpu.stream);
  }
  CUctx_st* target_context = GpuOf(to.owner).context;
  CUctx_st* source_context = GpuOf(from.owner).context;
  if (target_context != source_context) {
    return driver.CopyPeer(target, target_context, source, source_context, size_bytes, gpu.stream);
  }
  return target == source ? 0 : driver.Copy(target, source, size_bytes, gpu.stream);
}

void Copy(xjitc_context* self, DeviceAddress to, DeviceAddress from, int64_t size_bytes) {
  Gpu& gpu = GpuOf(self);
  Flush(gpu);
  if (gpu.ok() && size_bytes > 0) gpu.Check(StartCopy(gpu, to, from, size_bytes), "copying");
}

void Record(xjitc_context* self, DeviceEvent* event) {
  Gpu& gpu = GpuOf(self);
  Flush(gpu);
  if (gpu.ok()) gpu.Check(gpu.driver->Record(event->handle, gpu.stream), "signalling a peer");
}

void Await(xjitc_context* self, DeviceEvent* event) {
  Gpu& gpu = GpuOf(self);
  Flush(gpu);
  if (gpu.ok()) gpu.Check(gpu.driver->Await(gpu.stream, event->handle, 0), "waiting for a peer");
}

int32_t FlushQueue(xjitc_context* self) {
  Flush(GpuOf(self));
  return GpuOf(self).status;
}

void* Borrow(xjitc_context* self, int64_t size_bytes) {
  uint64_t address = 0;
  bool is_granted = GpuOf(self).driver->Allocate(&address, size_bytes) == 0;
  return is_granted ? reinterpret_cast<void*>(address) : nullptr;
}

void GiveBack(xjitc_context* self, void* memory) {
  Wait(GpuOf(self));
  GpuOf(self).driver->Free(reinterpret_cast<uint64_t>(memory));
}

}  // namespace

const DeviceTransport kTransport = {
    .allocate = Allocate,
    .create_event = CreateEvent,
    .copy = Copy,
    .record = Record,
    .await = Await,
    .synchronize = xjitc_v2_cuda_wait,
    .flush = FlushQueue,
    .stream = [](xjitc_context* self) -> void* { return GpuOf(self).stream; },
    .ordinal = [](xjitc_context* self) { return GpuOf(self).ordinal; },
    .borrow = Borrow,
    .give_back = GiveBack,
};

}  // namespace xjitc_v2::cuda
