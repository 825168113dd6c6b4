// The memory of all devices, in an address space of its own: the host faults if it follows a
// device address. The upper bits of an address name its allocation, so every access is checked.

#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "tests/fake_cuda/fault.h"
#include "tests/fake_cuda/races.h"

namespace fake_cuda {

inline constexpr int kMaxDevices = 8;
// What fresh memory holds: a NaN in every float type.
inline constexpr uint8_t kPoison = 0xFF;

using DeviceSet = std::bitset<kMaxDevices>;

class DeviceMemory {
 public:
  uint64_t Allocate(int device, uint64_t size_bytes);
  void Free(uint64_t address);

  // The host's view of a range, which must lie in one allocation of a `reachable` device.
  uint8_t* Find(uint64_t address, uint64_t size_bytes, DeviceSet reachable) {
    Allocation& allocation = AllocationAt(address);
    uint64_t offset = address % kSpacing;
    if (offset + size_bytes > allocation.bytes.size() || !reachable[allocation.device]) {
      Refuse(allocation, offset, size_bytes);
    }
    return allocation.bytes.data() + offset;
  }
  // Tells the race detector of a thread's access, which `Find` has allowed.
  void Record(uint64_t address, uint64_t size_bytes, int thread, Access access,
              const Clock& clock) {
    AllocationAt(address).races.Record(address % kSpacing, size_bytes, thread, access, clock);
  }
  bool Holds(uint64_t address) const { return (address - kBase) / kSpacing < allocations_.size(); }
  static uint64_t StartOf(uint64_t address) { return address - address % kSpacing; }
  int DeviceOf(uint64_t address) { return AllocationAt(address).device; }
  uint64_t BytesInUse(int device) const;

 private:
  static constexpr uint64_t kBase = uint64_t{0xD0} << 56;
  static constexpr uint64_t kSpacing = uint64_t{1} << 36;

  struct Allocation {
    int device;
    std::vector<uint8_t> bytes;  // Empty once freed. Addresses are never reused.
    RaceDetector races;
  };

  Allocation& AllocationAt(uint64_t address) {
    if (!Holds(address)) {
      Fail(CUDA_ERROR_ILLEGAL_ADDRESS, "0x", std::hex, address, " is not in device memory");
    }
    return allocations_[(address - kBase) / kSpacing];
  }
  [[noreturn]] static void Refuse(const Allocation& allocation, uint64_t offset,
                                  uint64_t size_bytes);

  std::vector<Allocation> allocations_;
};

}  // namespace fake_cuda
