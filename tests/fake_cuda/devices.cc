// The driver's entry points for devices and contexts.

#include "tests/fake_cuda/machine.h"

using fake_cuda::Call;
using fake_cuda::Fail;
using fake_cuda::Machine;
using fake_cuda::Require;

CUresult cuInit(unsigned /*flags*/) {
  Machine& machine = Machine::Get();
  std::scoped_lock lock(machine.mutex);
  machine.is_initialized = machine.device_count > 0;
  return machine.is_initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int* version) {
  *version = Machine::Get().driver_version;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  switch (error) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      *text = "out of memory";
      break;
    case CUDA_ERROR_NO_DEVICE:
      *text = "no CUDA-capable device is detected";
      break;
    default:
      *text = "the stand-in driver refused, and printed why";
      break;
  }
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  return Call(__func__, [&](Machine& machine) { *count = machine.device_count; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Call(__func__, [&](Machine& machine) { *device = machine.ContextOf(ordinal)->device; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return Call(__func__, [&](Machine& machine) {
    machine.ContextOf(device);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) {
      *value = machine.architecture / 10;
    } else if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR) {
      *value = machine.architecture % 10;
    } else if (attribute == CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT) {
      *value = machine.watchdog_barriers > 0;
    } else {
      Fail(CUDA_ERROR_NOT_SUPPORTED, "attribute ", attribute);
    }
  });
}

CUresult cuDeviceCanAccessPeer(int* can_access, CUdevice device, CUdevice peer) {
  return Call(__func__, [&](Machine& machine) {
    *can_access = machine.ContextOf(device) != machine.ContextOf(peer) && machine.has_peer_access;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return Call(__func__, [&](Machine& machine) {
    *context = machine.ContextOf(device);
    if ((*context)->references++ > 0) return;
    ++machine.counts["context on device " + std::to_string(device)];
    (*context)->sticky_error = CUDA_SUCCESS;
    (*context)->reachable.reset().set(device);
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return Call(__func__, [&](Machine& machine) {
    CUcontext context = machine.ContextOf(device);
    Require(context->references > 0, CUDA_ERROR_INVALID_CONTEXT, "the context was not retained");
    if (--context->references == 0) machine.SynchronizeAll(context);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return Call(__func__, [&](Machine& machine) {
    *flags = 0;
    *is_active = machine.ContextOf(device)->references > 0;
  });
}

// No capture mode allows this while any stream of the context is being captured.
CUresult cuCtxSynchronize() {
  return Call(__func__, [&](Machine& machine) {
    CUcontext context = machine.CurrentContext();
    machine.RequireNoCapture([&](const CUstream_st& stream) { return stream.context == context; });
    machine.SynchronizeAll(context);
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Call(__func__, [&](Machine& /*machine*/) {
    Require(context != nullptr && context->references > 0, CUDA_ERROR_INVALID_CONTEXT,
            "no such context");
    Machine::ContextStack().push_back(context);
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return Call(__func__, [&](Machine& machine) {
    CUcontext current = machine.CurrentContext();
    if (context != nullptr) *context = current;
    Machine::ContextStack().pop_back();
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    CUcontext context = machine.CurrentContext();
    Require(machine.has_peer_access && peer != context, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
            "these devices are not peers");
    Require(!context->reachable[peer->device], CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    context->reachable.set(peer->device);
  });
}
