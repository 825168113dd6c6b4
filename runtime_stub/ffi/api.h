// The functions that a handler for XLA's FFI can call. Each that xjitc does not provide gives an
// error that names it.

#pragma once

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "runtime_stub/device_transport.h"
#include "runtime_stub/ffi/layouts.h"

namespace xjitc_v2::ffi {

struct Error {
  int32_t code;
  char message[500];
};

struct Future {
  std::atomic<bool> is_done;
  Error* error;
};

// Of one call.
struct Context {
  xjitc_context* gpu;  // Null on the host.
  int64_t run_id;
  int32_t replica;
  int32_t partition;
  int32_t replica_count;
  int32_t partition_count;
};

// The arguments of most functions: the context, and then their own.
template <typename Own>
struct WithContext {
  Header header;
  const Context* context;
  Own own;
};

inline constexpr int32_t kResourceExhausted = 8;
inline constexpr int32_t kUnimplemented = 12;

// No error may be lost for want of memory, since null means success.
inline Error no_memory = {kResourceExhausted, "out of memory"};

inline Error* MakeError(int32_t code, const char* first, const char* second = "") {
  auto* error = static_cast<Error*>(std::calloc(1, sizeof(Error)));
  if (!error) return &no_memory;
  error->code = code;
  std::strncat(error->message, first, sizeof(error->message) - 1);
  std::strncat(error->message, second, sizeof(error->message) - 1 - std::strlen(error->message));
  return error;
}

inline void Destroy(Error* error) {
  if (error != &no_memory) std::free(error);
}

struct ErrorText {
  Header header;
  const char* message;
  int32_t code;
};
inline Error* CreateError(ErrorText& text) { return MakeError(text.code, text.message); }

struct ErrorDetails {
  Header header;
  Error* error;
  const char* message;
  int32_t code;  // Older versions end before this.
};
inline Error* DescribeError(ErrorDetails& details) {
  details.message = details.error->message;
  if (details.header.size > offsetof(ErrorDetails, code)) details.code = details.error->code;
  return nullptr;
}
inline Error* DestroyError(ErrorDetails& details) {
  Destroy(details.error);
  return nullptr;
}

struct FutureUse {
  Header header;
  Future* future;
  Error* error;  // Only of a failure.
};
inline Error* CreateFuture(FutureUse& use) {
  use.future = static_cast<Future*>(std::calloc(1, sizeof(Future)));
  return use.future ? nullptr : &no_memory;
}
inline Error* FulfilFuture(FutureUse& use) {
  use.future->is_done.store(true, std::memory_order_release);
  return nullptr;
}
inline Error* FailFuture(FutureUse& use) {
  use.future->error = use.error;
  return FulfilFuture(use);
}

inline Error* GetStream(WithContext<void*>& use) {
  xjitc_context* gpu = use.context->gpu;
  if (!gpu)
    return MakeError(
        kUnimplemented,
        "it runs on the host, which has no stream; compile with --device gpu and --device-call");
  use.own = TransportOf(*gpu->group)->stream(gpu);
  return nullptr;
}

inline Error* GetDeviceOrdinal(WithContext<int32_t>& use) {
  xjitc_context* gpu = use.context->gpu;
  use.own = gpu ? TransportOf(*gpu->group)->ordinal(gpu) : 0;
  return nullptr;
}

struct Allocation {
  size_t size_bytes;
  size_t alignment;
  void* data;
};
inline Error* Allocate(WithContext<Allocation>& use) {
  xjitc_context* gpu = use.context->gpu;
  auto& [size_bytes, alignment, data] = use.own;
  data = nullptr;
  if (gpu) {
    data = TransportOf(*gpu->group)->borrow(gpu, static_cast<int64_t>(size_bytes));
  } else if (posix_memalign(&data, alignment < sizeof(void*) ? sizeof(void*) : alignment,
                            size_bytes) != 0) {
    data = nullptr;
  }
  return data || size_bytes == 0 ? nullptr : &no_memory;
}

struct Release {
  size_t size_bytes;
  void* data;
};
inline Error* Free(WithContext<Release>& use) {
  xjitc_context* gpu = use.context->gpu;
  gpu ? TransportOf(*gpu->group)->give_back(gpu, use.own.data) : std::free(use.own.data);
  return nullptr;
}

// The pool is the calling thread alone.
struct Task {
  void (*run)(void* data);
  void* data;
};
inline Error* Schedule(WithContext<Task>& use) {
  use.own.run(use.own.data);
  return nullptr;
}
inline Error* CountThreads(WithContext<int64_t*>& use) {
  *use.own = 1;
  return nullptr;
}

inline Error* GetRunId(WithContext<int64_t>& use) {
  use.own = use.context->run_id;
  return nullptr;
}

struct LogicalDevice {
  int32_t replica;
  int32_t partition;
  int32_t replica_count;
  int32_t partition_count;
};
inline Error* GetLogicalDevice(WithContext<LogicalDevice>& use) {
  const Context& context = *use.context;
  use.own = {context.replica, context.partition, context.replica_count, context.partition_count};
  return nullptr;
}

template <auto kFunction>
Error* Provided(void* arguments) {
  return [&]<typename Arguments>(Error* (*function)(Arguments&)) {
    return function(*static_cast<Arguments*>(arguments));
  }(kFunction);
}

inline Error* Missing(const char* name) {
  return MakeError(kUnimplemented, "xjitc does not provide ", name);
}
#define XJITC_MISSING(name) [](void*) { return Missing(name); }

constexpr Api MakeApi() {
  constexpr size_t kKnownFunctions = 21;
  Api api = {{sizeof(Api), nullptr},
             {{sizeof(Api::version), nullptr}, kMajorVersion, kMinorVersion},
             nullptr,
             {Provided<CreateError>,
              Provided<DescribeError>,
              Provided<DestroyError>,
              XJITC_MISSING("XLA_FFI_Handler_Register"),
              Provided<GetStream>,
              XJITC_MISSING("XLA_FFI_Type_Register"),
              XJITC_MISSING("user data, by XLA_FFI_InvokeContext_Get"),
              XJITC_MISSING("XLA_FFI_State_Set"),
              XJITC_MISSING("XLA_FFI_State_Get"),
              Provided<Allocate>,
              Provided<Free>,
              Provided<Schedule>,
              Provided<CountThreads>,
              Provided<CreateFuture>,
              Provided<FulfilFuture>,
              Provided<FailFuture>,
              Provided<GetRunId>,
              Provided<GetDeviceOrdinal>,
              XJITC_MISSING("XLA_FFI_InvokeContext_FindExtension"),
              XJITC_MISSING("XLA_FFI_CustomOptions_Get"),
              Provided<GetLogicalDevice>}};
  for (size_t i = kKnownFunctions; i < std::size(api.functions); ++i) {
    api.functions[i] = XJITC_MISSING("the functions that XLA's FFI has after version 0.6");
  }
  return api;
}
#undef XJITC_MISSING

inline constexpr Api kApi = MakeApi();

}  // namespace xjitc_v2::ffi
