// Runs a module on the CPU.
//
// A small kernel in a loop goes right into the entry function, where its arrays can stay in
// registers. Any other is a function, emitted once for all the kernels that equal it. The functions
// are spread over several units, which compile side by side.

#pragma once

#include <memory>

#include "codegen/host/device.h"

namespace xjitc {

std::unique_ptr<Device> MakeCpuDevice(const DeviceSetup& setup);

}  // namespace xjitc
