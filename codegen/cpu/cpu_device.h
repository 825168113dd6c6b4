// Runs a module on the CPU.
//
// A kernel that is not inlined is a function. The functions are spread over several units, which
// compile side by side.

#pragma once

#include <memory>

#include "codegen/host/device.h"

namespace xjitc {

std::unique_ptr<Device> MakeCpuDevice(const DeviceSetup& setup);

}  // namespace xjitc
