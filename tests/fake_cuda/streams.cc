// The driver's entry points for streams and events.

#include "tests/fake_cuda/machine.h"

using fake_cuda::Call;
using fake_cuda::Machine;
using fake_cuda::Milestone;
using fake_cuda::Require;

struct CUevent_st {
  CUcontext context;
  std::optional<Milestone> recorded;
};

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return Call(__func__, [&](Machine& machine) {
    bool is_blocking = (flags & CU_STREAM_NON_BLOCKING) == 0;
    *stream = machine.Open(machine.NewStream(machine.CurrentContext(), is_blocking));
  });
}

CUresult cuStreamDestroy(CUstream stream) {
  return Call(__func__, [&](Machine& machine) { machine.Close(stream); });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    machine.RequireSafeBesideCaptures();
    machine.Synchronize(machine.Resolve(stream));
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return Call(__func__, [&](Machine& machine) {
    bool is_default = stream == nullptr || stream == CU_STREAM_LEGACY;
    *context = is_default ? machine.CurrentContext() : machine.Check(stream)->context;
  });
}

CUresult cuEventCreate(CUevent* event, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    *event = machine.Open(new CUevent_st{machine.CurrentContext()});
  });
}

CUresult cuEventDestroy(CUevent event) {
  return Call(__func__, [&](Machine& machine) { delete machine.Close(event); });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return Call(__func__, [&](Machine& machine) {
    stream = machine.Resolve(stream);
    Require(machine.Check(event)->context == stream->context, CUDA_ERROR_INVALID_HANDLE,
            "the event and the stream are of different contexts");
    Require(!stream->capture, CUDA_ERROR_NOT_SUPPORTED, "an event in a capture");
    event->recorded = Milestone::After(stream);
  });
}

// Waits for the event's latest record as of this call, which may be none.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return Call(__func__, [&](Machine& machine) {
    Require(!machine.Resolve(stream)->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
            "a capture waits for work outside it");
    if (std::optional<Milestone> recorded = machine.Check(event)->recorded) {
      machine.Enqueue(stream, [=] { recorded->Reach(); });
    }
  });
}
