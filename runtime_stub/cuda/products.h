// Matrix products through cuBLASLt. The library is optional: wherever it is missing, or has no
// algorithm or no memory for a product, the module runs its own kernel instead.

#pragma once

#include "runtime_stub/cuda/gpu.h"

namespace xjitc_v2::cuda {

// Chooses an algorithm for each of the module's products.
void OpenProducts(Gpu& gpu);
void CloseProducts(Gpu& gpu);

bool CanMultiply(const Gpu& gpu, int64_t product);
// On the GPU's stream.
void Multiply(Gpu& gpu, int64_t product, const uint64_t* arrays);

}  // namespace xjitc_v2::cuda
