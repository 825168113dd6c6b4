#include "tests/fake_cuda/memory.h"

namespace fake_cuda {

uint64_t DeviceMemory::Allocate(int device, uint64_t size_bytes) {
  Require(size_bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  allocations_.push_back(
      {device, std::vector<uint8_t>(size_bytes, kPoison), RaceDetector(size_bytes)});
  return kBase + (allocations_.size() - 1) * kSpacing;
}

void DeviceMemory::Free(uint64_t address) {
  Allocation& allocation = AllocationAt(address);
  Require(address % kSpacing == 0 && !allocation.bytes.empty(), CUDA_ERROR_INVALID_VALUE,
          "freeing what is not the start of a live allocation");
  allocation = {allocation.device};
}

uint64_t DeviceMemory::BytesInUse(int device) const {
  uint64_t total = 0;
  for (const Allocation& allocation : allocations_) {
    if (allocation.device == device) total += allocation.bytes.size();
  }
  return total;
}

void DeviceMemory::Refuse(const Allocation& allocation, uint64_t offset, uint64_t size_bytes) {
  Require(!allocation.bytes.empty(), CUDA_ERROR_ILLEGAL_ADDRESS, "an access to freed memory");
  Require(offset + size_bytes <= allocation.bytes.size(), CUDA_ERROR_ILLEGAL_ADDRESS,
          "an access of ", size_bytes, " bytes at offset ", offset, " of an allocation of ",
          allocation.bytes.size());
  Fail(CUDA_ERROR_ILLEGAL_ADDRESS, "an access to device ", allocation.device,
       ", which is out of reach");
}

}  // namespace fake_cuda
