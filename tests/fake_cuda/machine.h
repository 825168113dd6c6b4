// The imagined machine behind the driver's entry points: its devices, streams and pending work.
//
// Work runs as late as CUDA allows: only when the host waits for it, or for something that waits
// for it. A missing wait therefore shows as stale or poisoned data. `README.md` lists the variables
// that shape the machine.

#pragma once

#include <cuda.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/fake_cuda/memory.h"

namespace fake_cuda {

using Work = std::function<void()>;

struct Capture {
  CUstreamCaptureMode mode;
  std::thread::id thread;
  std::unique_ptr<CUgraph_st> graph;  // Null once a forbidden call has spoiled it.
};

}  // namespace fake_cuda

// The driver's opaque handles point to these.

struct CUctx_st {
  int device = 0;
  int references = 0;
  CUresult sticky_error = CUDA_SUCCESS;
  fake_cuda::DeviceSet reachable;
  CUstream default_stream = nullptr;
};

struct CUgraphNode_st {
  CUgraph graph;
  fake_cuda::Work work;
  std::vector<CUgraphNode> dependencies;
  CUfunction kernel = nullptr;  // Of a launch.
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUstream_st {
  CUcontext context;
  bool is_blocking;  // Whether it keeps in order with the default stream.
  std::deque<fake_cuda::Work> pending;
  uint64_t finished_count = 0;
  std::optional<fake_cuda::Capture> capture;
};

namespace fake_cuda {

// The moment when a stream has done all that it holds now.
struct Milestone {
  CUstream stream;
  uint64_t count;

  static Milestone After(CUstream stream) {
    return {stream, stream->finished_count + stream->pending.size()};
  }
  void Reach() const;
};

class Machine {
 public:
  static Machine& Get();

  // Settings.
  int device_count;
  int driver_version;
  int architecture;
  uint64_t memory_bytes;
  bool has_peer_access;
  int64_t watchdog_barriers;  // The most that a block may pass, or 0.
  bool meters_kernels;
  bool only_counts;          // Launches, and runs no kernel.
  std::string failing_call;  // An entry point that always runs out of memory.
  // Runs after each call that succeeds, as another thread of the application might.
  std::function<void()> interruption;

  std::recursive_mutex mutex;
  bool is_initialized = false;
  DeviceMemory memory;
  std::map<const char*, size_t> pinned;  // Sizes by address.
  std::set<uint64_t> pooled;             // Allocations that belong to no context.
  CUctx_st contexts[kMaxDevices];
  std::deque<CUstream_st> streams;
  std::map<std::string, int64_t> counts;  // What `FAKE_CUDA_REPORT` prints.

  static std::vector<CUcontext>& ContextStack();
  static CUstreamCaptureMode& CaptureMode();  // Of this thread.
  CUcontext CurrentContext();
  CUcontext ContextOf(CUdevice device);
  bool IsPinned(const void* address, size_t size_bytes) const;

  // Handles are checked on every use, and counted as leaks until they are closed.
  template <typename Handle>
  Handle Open(Handle handle) {
    open_.insert(reinterpret_cast<uintptr_t>(handle));
    return handle;
  }
  template <typename Handle>
  Handle Check(Handle handle) const {
    Require(open_.contains(reinterpret_cast<uintptr_t>(handle)), CUDA_ERROR_INVALID_HANDLE,
            "a handle that is not open");
    return handle;
  }
  template <typename Handle>
  Handle Close(Handle handle) {
    open_.erase(reinterpret_cast<uintptr_t>(Check(handle)));
    return handle;
  }

  CUstream NewStream(CUcontext context, bool is_blocking);
  // A stream of the current context; null stands for its default one.
  CUstream Resolve(CUstream stream);
  void Enqueue(CUstream stream, Work work);
  void Synchronize(CUstream stream);
  void SynchronizeAll(CUcontext context);
  // Spoils the captures that `forbids` picks, and fails if there are any.
  void RequireNoCapture(const std::function<bool(const CUstream_st&)>& forbids);
  // For the calls that `cuThreadExchangeStreamCaptureMode` calls potentially unsafe.
  void RequireSafeBesideCaptures();

  void WriteReport() const;

 private:
  Machine();

  std::set<uintptr_t> open_;
};

// These check their arguments, and give the work for a stream or a graph.
Work PrepareLaunch(Machine& machine, const CUDA_KERNEL_NODE_PARAMS_v1& given);
Work PrepareCopy(CUdeviceptr to, CUdeviceptr from, size_t size_bytes);

// Whether the kernel may start before the launch that it follows has ended.
bool WaitsByItself(CUfunction kernel);

// Runs the body of an entry point, one thread at a time, and turns a fault into its result.
CUresult Call(const char* name, const std::function<void(Machine&)>& body);

}  // namespace fake_cuda
