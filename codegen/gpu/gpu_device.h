// The GPU back end: a module's function that queues launches, and the kernels that they run.

#pragma once

#include <memory>

#include "codegen/host/device.h"

namespace xjitc {

std::unique_ptr<Device> MakeGpuDevice(const DeviceSetup& setup);

}  // namespace xjitc
