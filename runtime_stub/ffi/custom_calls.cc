// Calls the functions that the caller links, each in the way that it turns out to expect.

#include <utility>

#include "runtime_stub/calls.h"
#include "runtime_stub/ffi/call.h"
#include "runtime_stub/ffi/detect.h"
#include "runtime_stub/instance.h"

namespace xjitc_v2 {

// A custom call that is linked together with XLA's FFI.
struct Suspect {
  enum class Is : uint8_t { kUnknown, kFunction, kHandler };

  xjitc_function* function;
  std::atomic<Is> is;
};

namespace {

// Makes the call and gives its status, or nothing if `function` is a handler.
std::optional<int> CallPlainFunction(Instance& instance, const xjitc_call& call,
                                     xjitc_function* function) {
  for (int64_t i = 0; i < instance.suspect_count; ++i) {
    Suspect& suspect = instance.suspects[i];
    Suspect::Is is = suspect.is;
    if (suspect.function != function || is == Suspect::Is::kFunction) continue;
    if (is == Suspect::Is::kHandler) return std::nullopt;
    std::optional<int> status = CallUnlessXlaHandler(function, call);
    suspect.is = status ? Suspect::Is::kFunction : Suspect::Is::kHandler;
    return status;
  }
  return function(&call);
}

int CallHandler(xjitc_context& context, const xjitc_call& call, const int64_t* table,
                xjitc_function* handler) {
  const xjitc_module& module = *context.description->module;
  return ffi::Call(handler, call, table,
                   {.gpu = IsOnGpu(context) ? &context : nullptr,
                    .run_id = static_cast<int64_t>(context.group->run_count),
                    .replica = context.replica,
                    .partition = context.partition,
                    .replica_count = static_cast<int32_t>(module.replica_count),
                    .partition_count = static_cast<int32_t>(module.partition_count)});
}

}  // namespace
}  // namespace xjitc_v2

int32_t xjitc_v2_check_custom_calls(xjitc_group* group) {
  auto& instance = static_cast<xjitc_v2::Instance&>(*group);
  xjitc_function* const* functions = group->description->custom_calls;
  int64_t count = group->description->custom_call_count;
  instance.suspects = instance.Allocate<xjitc_v2::Suspect>(count);
  if (!instance.suspects) return XJITC_OUT_OF_RESOURCES;
  xjitc_v2::FindPossibleXlaHandlers(functions, count, [&](int64_t i) {
    instance.suspects[instance.suspect_count++].function = functions[i];
  });
  return XJITC_OK;
}

int32_t xjitc_v2_custom_call(xjitc_context* context, xjitc_call* call, xjitc_function* function) {
  using namespace xjitc_v2;
  const auto* table = static_cast<const int64_t*>(std::exchange(call->user_data, nullptr));
  if (IsOnGpu(*context)) {
    if (int32_t status = TransportOf(*context->group)->flush(context); status != XJITC_OK)
      return status;
  }
  return CallAndReport(*context, *call, [&] {
    std::optional<int> status;
    if (!IsOnGpu(*context))
      status = CallPlainFunction(static_cast<Instance&>(*context->group), *call, function);
    return status ? *status : CallHandler(*context, *call, table, function);
  });
}
