// Handlers for XLA's FFI, and an `xjitc_function` beside them.

#include <dlfcn.h>

#include <cstring>
#include <numeric>
#include <thread>

#include "xjitc.h"
#include "xla/ffi/api/ffi.h"

namespace ffi = xla::ffi;
using Array = ffi::Buffer<ffi::F32>;
using Result = ffi::Result<Array>;

namespace {

ffi::Error Weigh(Array x, Result y, float by, std::string_view mode, ffi::Span<const int64_t> taps,
                 ffi::Dictionary more, ffi::ScratchAllocator scratch) {
  if (mode != "ramp") return ffi::Error::InvalidArgument("no such mode");
  if (!scratch.Allocate(1000, 64)) return ffi::Error::Internal("no scratch");
  float offset = *more.get<bool>("on")
                     ? *more.get<uint8_t>("offset") + std::accumulate(taps.begin(), taps.end(), 0)
                     : 0;
  for (size_t i = 0; i < x.element_count(); ++i)
    y->typed_data()[i] = by * x.typed_data()[i] + offset * i;
  return ffi::Error::Success();
}

// It relies on the alias, and ends on another thread.
ffi::Future Bump(Array x, Result /*y*/) {
  ffi::Promise promise;
  ffi::Future future(promise);
  std::thread([data = x.typed_data(), promise = std::move(promise)]() mutable {
    ++*data;
    promise.SetAvailable();
  }).detach();
  return future;
}

struct State {
  static inline ffi::TypeId id = {1};
};

ffi::Error CopyOnGpu(void* stream, ffi::ScratchAllocator scratch, Array x, Result y) {
  using Copy = int(void*, void*, size_t, void*);
  auto* copy =
      reinterpret_cast<Copy*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemcpyDtoDAsync_v2"));
  void* room = *scratch.Allocate(x.size_bytes());
  bool failed = copy(room, x.untyped_data(), x.size_bytes(), stream) ||
                copy(y->untyped_data(), room, x.size_bytes(), stream);
  return failed ? ffi::Error::Internal("cannot copy") : ffi::Error::Success();
}

}  // namespace

XLA_FFI_DEFINE_HANDLER_SYMBOL(weigh, Weigh,
                              ffi::Ffi::Bind()
                                  .Arg<Array>()
                                  .Ret<Array>()
                                  .Attr<float>("by")
                                  .Attr<std::string_view>("mode")
                                  .Attr<ffi::Span<const int64_t>>("taps")
                                  .Attr<ffi::Dictionary>("more")
                                  .Ctx<ffi::ScratchAllocator>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(bump, Bump, ffi::Ffi::Bind().Arg<Array>().Ret<Array>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    stateful, [](Array, Result, State*) { return ffi::Error::Success(); },
    ffi::Ffi::Bind().Arg<Array>().Ret<Array>().Ctx<ffi::State<State>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(copy_on_gpu, CopyOnGpu,
                              ffi::Ffi::Bind()
                                  .Ctx<ffi::PlatformStream<void*>>()
                                  .Ctx<ffi::ScratchAllocator>()
                                  .Arg<Array>()
                                  .Ret<Array>());

extern "C" int plain_function(const xjitc_call* call) {
  static int calls = 0;
  std::memcpy(call->outputs[0].data, call->inputs[0].data, call->inputs[0].size_bytes);
  return ++calls > 1 && std::strcmp(call->name, "plain_function") != 0;
}
