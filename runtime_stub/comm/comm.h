// The channels and collectives that generated code calls. `ir/calls/runtime_call.h` says
// what each does. They describe their arrays as `calls.h` has it, and give a status of `xjitc.h`.

#pragma once

#include "runtime_stub/abi.h"

extern "C" {

int32_t xjitc_v2_comm_send(xjitc_context* context, const xjitc_call* call, int64_t channel_id);
int32_t xjitc_v2_comm_recv(xjitc_context* context, const xjitc_call* call, int64_t channel_id);

// `table[0]` is a fingerprint of the op, by which members tell that they have reached the same one.
// `table[1 + i]` is the position in `table` of the group of the module's instance i: its size, and
// then its members. For `permute`, that is the instance's source and its target, each -1 if none.
using xjitc_collective_function = int32_t(xjitc_context* context, const xjitc_call* call,
                                          const int64_t* table);
xjitc_collective_function xjitc_v2_comm_all_gather;
xjitc_collective_function xjitc_v2_comm_all_to_all;
xjitc_collective_function xjitc_v2_comm_all_sum;
xjitc_collective_function xjitc_v2_comm_broadcast;
xjitc_collective_function xjitc_v2_comm_permute;

}  // extern "C"
