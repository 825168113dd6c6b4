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
#include <vector>

#include "tests/fake_cuda/memory.h"

// The driver's opaque handles point to these.

struct CUctx_st {
  int device = 0;
  int references = 0;
  CUresult sticky_error = CUDA_SUCCESS;
  fake_cuda::DeviceSet reachable;
  CUstream default_stream = nullptr;
};

struct CUgraph_st {
  std::vector<std::function<void()>> work;
};

struct CUstream_st {
  CUcontext context;
  bool is_blocking;  // Whether it keeps in order with the default stream.
  std::deque<std::function<void()>> pending;
  uint64_t finished_count = 0;
  std::unique_ptr<CUgraph_st> capture;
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

  std::recursive_mutex mutex;
  bool is_initialized = false;
  DeviceMemory memory;
  std::map<const char*, size_t> pinned;  // Sizes by address.
  CUctx_st contexts[kMaxDevices];
  std::deque<CUstream_st> streams;
  std::map<std::string, int64_t> counts;  // What `FAKE_CUDA_REPORT` prints.

  static std::vector<CUcontext>& ContextStack();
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
  void Enqueue(CUstream stream, std::function<void()> work);
  void Synchronize(CUstream stream);
  void SynchronizeAll(CUcontext context);

  void WriteReport() const;

 private:
  Machine();

  std::set<uintptr_t> open_;
};

// Runs the body of an entry point, one thread at a time, and turns a fault into its result.
CUresult Call(const char* name, const std::function<void(Machine&)>& body);

}  // namespace fake_cuda
