// The table that the public functions dispatch through. The `xjitc_run` that a process ends up with
// may come from any release of xjitc, so this file only ever grows at the end of its structs.

#pragma once

#include "runtime_stub/xjitc.h"

extern "C" {

// Where a function that fails leaves its message.
struct xjitc_message {
  char text[512];
};

struct xjitc_functions {
  size_t size;
  uint64_t abi_version;
  int (*create)(const xjitc_program* program, const xjitc_options* options,
                xjitc_instance** instance, xjitc_message* error);
  int (*run)(xjitc_instance* instance, const void* const* arguments, void* const* results,
             const xjitc_run_options* options, xjitc_message* error);
  void (*destroy)(xjitc_instance* instance);
  int (*promise_unchanged)(xjitc_instance* instance, size_t argument, int unchanged,
                           xjitc_message* error);
  const xjitc_array* (*argument)(const xjitc_program* program, size_t index);
  const xjitc_array* (*result)(const xjitc_program* program, size_t index);
  const char* (*callback_name)(const xjitc_program* program, size_t index);
  size_t (*arena_bytes)(const xjitc_program* program, const xjitc_options* options);
  // A table may end here: see its `size`.
  const xjitc_size* (*ranged_size)(const xjitc_program* program, size_t index);
  int (*infer_sizes)(const xjitc_program* program, const int64_t* const* argument_dims,
                     int64_t* sizes, int64_t* const* result_dims, xjitc_message* error);
};

// How every instance starts.
struct xjitc_instance {
  const xjitc_functions* functions;
};

}  // extern "C"
