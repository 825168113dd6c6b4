#include "tests/fake_cuda/machine.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace fake_cuda {
namespace {

int64_t Setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::atoll(text);
}

}  // namespace

void Milestone::Reach() const {
  while (stream->finished_count < count) {
    Work work = std::move(stream->pending.front());
    stream->pending.pop_front();
    ++stream->finished_count;
    CUresult& error = stream->context->sticky_error;
    try {
      if (error == CUDA_SUCCESS) work();
    } catch (const Fault& fault) {
      std::fprintf(stderr, "fake_cuda: %s\n", fault.message.c_str());
      error = fault.code;
    }
  }
}

Machine::Machine()
    : device_count(std::min<int>(Setting("FAKE_CUDA_DEVICES", kMaxDevices), kMaxDevices)),
      driver_version(Setting("FAKE_CUDA_VERSION", CUDA_VERSION)),
      architecture(Setting("FAKE_CUDA_ARCH", 90)),
      memory_bytes(Setting("FAKE_CUDA_MEMORY", int64_t{8} << 30)),
      has_peer_access(Setting("FAKE_CUDA_PEERS", 1) != 0),
      watchdog_barriers(Setting("FAKE_CUDA_WATCHDOG", 0)),
      meters_kernels(Setting("FAKE_CUDA_METER", 0) != 0),
      only_counts(Setting("FAKE_CUDA_ONLY_COUNT", 0) != 0) {
  for (int device = 0; device < kMaxDevices; ++device) {
    contexts[device].device = device;
    contexts[device].default_stream = NewStream(&contexts[device], false);
  }
  std::atexit([] { Get().WriteReport(); });
}

Machine& Machine::Get() {
  static Machine& machine = *new Machine;
  return machine;
}

std::vector<CUcontext>& Machine::ContextStack() {
  thread_local std::vector<CUcontext> stack;
  return stack;
}

CUstreamCaptureMode& Machine::CaptureMode() {
  thread_local CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return mode;
}

CUcontext Machine::CurrentContext() {
  Require(!ContextStack().empty(), CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
  CUcontext context = ContextStack().back();
  Require(context->references > 0, CUDA_ERROR_CONTEXT_IS_DESTROYED, "the context was released");
  return context;
}

CUcontext Machine::ContextOf(CUdevice device) {
  Require(device >= 0 && device < device_count, CUDA_ERROR_INVALID_DEVICE, "no device ", device);
  return &contexts[device];
}

bool Machine::IsPinned(const void* address, size_t size_bytes) const {
  const auto* begin = static_cast<const char*>(address);
  auto after = pinned.upper_bound(begin);
  if (after == pinned.begin()) return false;
  auto [start, size] = *std::prev(after);
  if (begin >= start + size) return false;
  Require(begin + size_bytes <= start + size, CUDA_ERROR_INVALID_VALUE,
          "a copy runs past the end of pinned memory");
  return true;
}

CUstream Machine::NewStream(CUcontext context, bool is_blocking) {
  return &streams.emplace_back(CUstream_st{context, is_blocking});
}

CUstream Machine::Resolve(CUstream stream) {
  CUcontext context = CurrentContext();
  if (stream == nullptr || stream == CU_STREAM_LEGACY) return context->default_stream;
  Require(Check(stream)->context == context, CUDA_ERROR_INVALID_HANDLE,
          "a stream of another context");
  return stream;
}

void Machine::Enqueue(CUstream stream, Work work) {
  stream = Resolve(stream);
  if (stream->capture) {
    CUgraph graph = stream->capture->graph.get();
    Require(graph != nullptr, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "the capture was spoiled");
    std::vector<CUgraphNode> earlier;
    if (!graph->nodes.empty()) earlier.push_back(&graph->nodes.back());
    return graph->nodes.push_back({graph, std::move(work), std::move(earlier)});
  }
  CUstream default_stream = stream->context->default_stream;
  auto wait_for = [&](CUstream other) {
    stream->pending.emplace_back([milestone = Milestone::After(other)] { milestone.Reach(); });
  };
  if (stream->is_blocking) wait_for(default_stream);
  if (stream == default_stream) {
    for (CUstream_st& other : streams) {
      if (other.context == stream->context && other.is_blocking) wait_for(&other);
    }
  }
  stream->pending.push_back(std::move(work));
}

void Machine::Synchronize(CUstream stream) {
  RequireNoCapture([&](const CUstream_st& captured) { return &captured == stream; });
  Milestone::After(stream).Reach();
  CUresult error = stream->context->sticky_error;
  Require(error == CUDA_SUCCESS, error, "earlier work failed");
}

void Machine::SynchronizeAll(CUcontext context) {
  for (CUstream_st& stream : streams) {
    if (stream.context == context) Milestone::After(&stream).Reach();
  }
}

void Machine::RequireNoCapture(const std::function<bool(const CUstream_st&)>& forbids) {
  bool is_allowed = true;
  for (CUstream_st& stream : streams) {
    if (!stream.capture || !forbids(stream)) continue;
    stream.capture->graph = nullptr;
    is_allowed = false;
  }
  Require(is_allowed, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "a stream is being captured");
}

void Machine::RequireSafeBesideCaptures() {
  if (CaptureMode() == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  RequireNoCapture([](const CUstream_st& stream) {
    CUstreamCaptureMode mode = stream.capture->mode;
    if (stream.capture->thread == std::this_thread::get_id()) {
      return mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    }
    return mode == CU_STREAM_CAPTURE_MODE_GLOBAL && CaptureMode() == CU_STREAM_CAPTURE_MODE_GLOBAL;
  });
}

void Machine::WriteReport() const {
  const char* path = std::getenv("FAKE_CUDA_REPORT");
  if (path == nullptr) return;
  std::ofstream report(path);
  size_t leaks = open_.size();
  for (const CUctx_st& context : contexts) leaks += context.references;
  report << "leaks: " << leaks << "\n";
  for (const auto& [name, count] : counts) report << name << ": " << count << "\n";
}

CUresult Call(const char* name, const std::function<void(Machine&)>& body) {
  Machine& machine = Machine::Get();
  std::scoped_lock lock(machine.mutex);
  ++machine.counts[name];
  try {
    Require(machine.is_initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
    Require(machine.failing_call != name, CUDA_ERROR_OUT_OF_MEMORY);
    body(machine);
    if (auto interruption = std::exchange(machine.interruption, nullptr)) {
      interruption();
      machine.interruption = std::move(interruption);
    }
  } catch (const Fault& fault) {
    if (!fault.message.empty()) {
      std::fprintf(stderr, "fake_cuda: %s: %s\n", name, fault.message.c_str());
    }
    return fault.code;
  }
  return CUDA_SUCCESS;
}

}  // namespace fake_cuda
