// Writes the `xjitc_gpu_module` from which the runtime loads a module's kernels and constants.

#pragma once

#include <cstddef>
#include <vector>

#include "codegen/gpu/gpu_code.h"
#include "codegen/host/device.h"

namespace xjitc::gpu {

struct ModuleContents {
  const std::vector<Variant>& variants;
  const std::vector<GpuCode::Function>& functions;
  const std::vector<Image>& images;
  const std::vector<xjitc_gpu_product>& products;
  std::vector<std::byte> constants;
};

// Defines it in the entry's unit, as the entry's symbol followed by "_gpu". `data` puts bytes into
// the program.
void DescribeModule(const DeviceSetup& setup, ModuleContents contents,
                    absl::FunctionRef<Pointer(const Literal&)> data);

}  // namespace xjitc::gpu
