// The driver's entry points for streams and events.

#include <chrono>

#include "tests/fake_cuda/machine.h"

using fake_cuda::Call;
using fake_cuda::Machine;
using fake_cuda::Milestone;
using fake_cuda::Require;

struct CUevent_st {
  CUcontext context;
  std::optional<Milestone> recorded;
  using Time = std::chrono::steady_clock::time_point;
  std::shared_ptr<Time> time = std::make_shared<Time>();  // Its stream may outlive it.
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
    CUstream own = machine.Resolve(stream);
    Require(machine.Check(event)->context == own->context, CUDA_ERROR_INVALID_HANDLE,
            "the event and the stream are of different contexts");
    Require(!own->capture, CUDA_ERROR_NOT_SUPPORTED, "an event in a capture");
    machine.Enqueue(stream, [time = event->time] { *time = std::chrono::steady_clock::now(); });
    event->recorded = Milestone::After(own);
  });
}

// The version that drivers before CUDA 12.8 have, and later ones keep.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return Call(__func__, [&](Machine& machine) {
    for (CUevent event : {start, end}) {
      const auto& recorded = machine.Check(event)->recorded;
      Require(recorded && recorded->stream->finished_count >= recorded->count, CUDA_ERROR_NOT_READY,
              "the event has not been reached");
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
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
