// Calls C functions for a module, and turns their failures into the run's.

#include "runtime_stub/calls.h"

#include <cstdlib>
#include <cstring>

#include "runtime_stub/device_transport.h"
#include "runtime_stub/instance.h"
#include "runtime_stub/rng_state.h"

namespace xjitc_v2 {
namespace {

int32_t CallOnHost(xjitc_context& context, xjitc_call& call, xjitc_function* function) {
  return CallAndReport(context, call, [&] { return function(&call); });
}

// The function sees copies of the arrays in host memory.
int32_t CallFromGpu(xjitc_context& context, const xjitc_call& call, xjitc_function* function) {
  const DeviceTransport& device = *TransportOf(*context.group);
  size_t count = call.input_count + call.output_count;
  auto original = [&](size_t i) -> const xjitc_buffer& {
    return i < call.input_count ? call.inputs[i] : call.outputs[i - call.input_count];
  };
  int64_t table_bytes = RoundUp((count + 1) * sizeof(xjitc_buffer), kAlignment);
  int64_t total_bytes = table_bytes;
  for (size_t i = 0; i < count; ++i) total_bytes += RoundUp(original(i).size_bytes, kAlignment);
  auto* copies = static_cast<xjitc_buffer*>(std::aligned_alloc(kAlignment, total_bytes));
  if (!copies) return xjitc_v2_fail(context.group, XJITC_OUT_OF_RESOURCES, "out of memory");

  char* room = reinterpret_cast<char*>(copies) + table_bytes;
  for (size_t i = 0; i < count; ++i) {
    copies[i] = original(i);
    copies[i].data = room;
    room += RoundUp(copies[i].size_bytes, kAlignment);
    if (i >= call.input_count || copies[i].size_bytes == 0) continue;
    device.copy(&context, {nullptr, copies[i].data}, {&context, original(i).data},
                copies[i].size_bytes);
  }
  xjitc_call staged = call;
  staged.inputs = copies;
  staged.outputs = copies + call.input_count;
  int32_t status = device.synchronize(&context);
  if (status == XJITC_OK) status = CallOnHost(context, staged, function);
  if (status == XJITC_OK) {
    for (size_t i = call.input_count; i < count; ++i) {
      if (copies[i].size_bytes == 0) continue;
      device.copy(&context, {&context, original(i).data}, {nullptr, copies[i].data},
                  copies[i].size_bytes);
    }
    status = device.synchronize(&context);
  }
  std::free(copies);
  return status;
}

uint32_t InstanceId(const xjitc_context& context) {
  return context.replica * context.description->module->partition_count + context.partition;
}

int WriteInstanceId(const xjitc_call* call) {
  const auto& context = *static_cast<const xjitc_context*>(call->user_data);
  *static_cast<uint32_t*>(call->outputs[0].data) = InstanceId(context);
  return 0;
}

int WriteRngState(const xjitc_call* call) {
  const auto& context = *static_cast<const xjitc_context*>(call->user_data);
  const xjitc_group& group = *context.group;
  RngState state = RngStateOf(group.options.seed, context.description->module->rng_stream,
                              InstanceId(context), group.run_count);
  std::memcpy(call->outputs[0].data, &state, sizeof(state));
  return 0;
}

}  // namespace
}  // namespace xjitc_v2

int32_t xjitc_v2_call(xjitc_context* context, xjitc_call* call, xjitc_function* function) {
  return xjitc_v2::IsOnGpu(*context) ? xjitc_v2::CallFromGpu(*context, *call, function)
                                     : xjitc_v2::CallOnHost(*context, *call, function);
}

int32_t xjitc_v2_callback(xjitc_context* context, xjitc_call* call) {
  xjitc_group& group = *context->group;
  int64_t i = 0;
  while (std::strcmp(group.callbacks[i].name, call->name) != 0) ++i;
  const xjitc_callback& callback = group.callbacks[i];
  if (!callback.function) {
    const char* origin = group.description->callbacks[i].origin;
    return xjitc_v2_fail(&group, XJITC_INVALID_ARGUMENT, "nothing serves the callback `%s`%s%s",
                         call->name, *origin ? "; it comes from " : "", origin);
  }
  call->user_data = callback.user_data;
  return xjitc_v2_call(context, call, callback.function);
}

int32_t xjitc_v2_instance_id(xjitc_context* context, xjitc_call* call) {
  call->user_data = context;
  return xjitc_v2_call(context, call, xjitc_v2::WriteInstanceId);
}

int32_t xjitc_v2_rng_state(xjitc_context* context, xjitc_call* call) {
  call->user_data = context;
  return xjitc_v2_call(context, call, xjitc_v2::WriteRngState);
}
