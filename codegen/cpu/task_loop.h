// Emits a loop whose trips are tasks. Its body becomes a module's function of its own, whose
// arguments are the buffers that the trips share and whose arena is a thread's scratch.

#pragma once

#include "codegen/host/device.h"

namespace xjitc {

// `step` is a `kThreads`, and `shared` has the addresses of its launch's `callers_buffers`. Gives
// the status.
Value EmitTaskLoop(const DeviceSetup& setup, const Step& step, Pointer context,
                   const Pointers& shared);

}  // namespace xjitc
