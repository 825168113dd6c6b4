// How the runtime's other parts move the data of GPU modules, without linking the part that owns
// the GPUs. In a program that has that part, `TransportOf` gives these functions.
//
// Each GPU context has one stream, and `self` always names the GPU context whose thread is calling.
// Only `synchronize` waits. After a failure the others do nothing, and it reports the failure.

#pragma once

#include <cstdint>

#include "runtime_stub/abi.h"

namespace xjitc_v2 {

// An address in the memory of `owner`'s GPU, or in host memory if `owner` is null.
struct DeviceAddress {
  const xjitc_context* owner;
  const void* address;
};

struct DeviceTransport {
  // For a part's `create`. Both last as long as the instance, and give null after a failure.
  void* (*allocate)(xjitc_context* owner, int64_t size_bytes);
  struct DeviceEvent* (*create_event)(xjitc_context* owner);

  // Follows all that `self` has queued. One end, at least, is on a GPU, and an end in host memory
  // is in use until the next `synchronize`.
  void (*copy)(xjitc_context* self, DeviceAddress to, DeviceAddress from, int64_t size_bytes);
  // Makes one of its own events stand for all that `self` has queued.
  void (*record)(xjitc_context* self, DeviceEvent* event);
  // What `self` queues from now on follows the latest `record` of `event`, if there was one. That
  // call must have returned; the event may be recorded anew as soon as this one has.
  void (*await)(xjitc_context* self, DeviceEvent* event);
  // Waits for all that `self` has queued, and gives a status of `xjitc.h`.
  int32_t (*synchronize)(xjitc_context* self);

  // For others' code that queues work itself. It must come after `flush`, which gives a status.
  int32_t (*flush)(xjitc_context* self);
  void* (*stream)(xjitc_context* self);
  int32_t (*ordinal)(xjitc_context* self);
  // Memory for a while, or null. Giving it back waits for the stream.
  void* (*borrow)(xjitc_context* self, int64_t size_bytes);
  void (*give_back)(xjitc_context* self, void* memory);
};

inline bool IsOnGpu(const xjitc_context& context) { return context.description->module->gpu; }

inline const DeviceTransport* TransportOf(const xjitc_group& group) {
  return static_cast<const DeviceTransport*>(group.part_state[XJITC_PART_DEVICE]);
}

}  // namespace xjitc_v2
