// The driver's entry points that allocate and copy memory.

#include <cstring>

#include "tests/fake_cuda/machine.h"

using fake_cuda::Call;
using fake_cuda::DeviceSet;
using fake_cuda::Machine;
using fake_cuda::PrepareCopy;
using fake_cuda::Require;

namespace {

// The copy engines reach every device. The range is checked now, and again when it is used.
std::function<uint8_t*()> DeviceRange(CUdeviceptr address, size_t size_bytes) {
  auto find = [=] { return Machine::Get().memory.Find(address, size_bytes, ~DeviceSet()); };
  find();
  return find;
}

void RequireStillPinned(const void* address, size_t size_bytes) {
  Require(Machine::Get().IsPinned(address, size_bytes), CUDA_ERROR_ILLEGAL_ADDRESS,
          "pinned memory was freed before a copy ran");
}

}  // namespace

fake_cuda::Work fake_cuda::PrepareCopy(CUdeviceptr to, CUdeviceptr from, size_t size_bytes) {
  Require(to + size_bytes <= from || from + size_bytes <= to, CUDA_ERROR_INVALID_VALUE,
          "a copy between ranges that overlap");
  return [=, to = DeviceRange(to, size_bytes), from = DeviceRange(from, size_bytes)] {
    std::memcpy(to(), from(), size_bytes);
  };
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size_bytes) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeBesideCaptures();
    int device = machine.CurrentContext()->device;
    Require(machine.memory.BytesInUse(device) + size_bytes <= machine.memory_bytes,
            CUDA_ERROR_OUT_OF_MEMORY);
    *address = machine.memory.Allocate(device, size_bytes);
    machine.Open(reinterpret_cast<void*>(*address));
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, size_t size_bytes, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    *address = machine.memory.Allocate(machine.Resolve(stream)->context->device, size_bytes);
    machine.Open(reinterpret_cast<void*>(*address));
    machine.pooled.insert(*address);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeBesideCaptures();
    machine.CurrentContext();
    machine.Close(reinterpret_cast<void*>(address));
    machine.memory.Free(address);
  });
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return Call(__func__, [&](Machine& machine) {
    Require(machine.memory.Holds(address), CUDA_ERROR_INVALID_VALUE);
    int device = machine.memory.DeviceOf(address);
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
      *static_cast<int*>(value) = device;
    } else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT) {
      bool is_pooled = machine.pooled.contains(fake_cuda::DeviceMemory::StartOf(address));
      *static_cast<CUcontext*>(value) = is_pooled ? nullptr : machine.ContextOf(device);
    } else {
      fake_cuda::Fail(CUDA_ERROR_NOT_SUPPORTED, "attribute ", attribute);
    }
  });
}

CUresult cuMemHostAlloc(void** address, size_t size_bytes, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    machine.CurrentContext();
    machine.RequireSafeBesideCaptures();
    char* bytes = machine.Open(new char[size_bytes]);
    std::memset(bytes, fake_cuda::kPoison, size_bytes);
    machine.pinned[bytes] = size_bytes;
    *address = bytes;
  });
}

CUresult cuMemFreeHost(void* address) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeBesideCaptures();
    char* bytes = machine.Close(static_cast<char*>(address));
    machine.pinned.erase(bytes);
    delete[] bytes;
  });
}

// Pageable memory is read before the call returns, and pinned memory when the copy runs.
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t size_bytes, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    auto target = DeviceRange(to, size_bytes);
    if (machine.IsPinned(from, size_bytes)) {
      return machine.Enqueue(stream, [=] {
        RequireStillPinned(from, size_bytes);
        std::memcpy(target(), from, size_bytes);
      });
    }
    Require(!machine.Resolve(stream)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "capturing a copy from pageable memory");
    machine.Enqueue(stream, [=, bytes = std::string(static_cast<const char*>(from), size_bytes)] {
      std::memcpy(target(), bytes.data(), size_bytes);
    });
  });
}

// Even pageable memory is written late: CUDA says only that such a copy might be synchronous.
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t size_bytes, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    bool is_pinned = machine.IsPinned(to, size_bytes);
    machine.Enqueue(stream, [=, source = DeviceRange(from, size_bytes)] {
      if (is_pinned) RequireStillPinned(to, size_bytes);
      std::memcpy(to, source(), size_bytes);
    });
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size_bytes, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.Enqueue(stream, PrepareCopy(to, from, size_bytes));
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t size_bytes, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    Require(machine.memory.DeviceOf(to) == to_context->device &&
                machine.memory.DeviceOf(from) == from_context->device,
            CUDA_ERROR_INVALID_VALUE, "an address is not in the context given with it");
    Require(!machine.Resolve(stream)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "capturing a peer copy");
    machine.Enqueue(stream, PrepareCopy(to, from, size_bytes));
  });
}
