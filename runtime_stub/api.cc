// The public functions. They know nothing of any ABI version: each checks its pointers, calls
// through the program's own table, and keeps the message of a failure for this thread.

#include <cstring>

#include "runtime_stub/dispatch.h"

namespace {

thread_local xjitc_message last_error;

int Fail(int status, const char* message) {
  std::strcpy(last_error.text, message);
  return status;
}

// The first use of a thread-local variable may allocate, so only a failure touches it.
int Finish(int status, const xjitc_message& error) {
  return status == XJITC_OK ? XJITC_OK : Fail(status, error.text);
}

bool IsUsable(const xjitc_program* program) {
  return program && program->functions && program->functions->abi_version == program->abi_version;
}

bool KnowsSizes(const xjitc_program* program) {
  return IsUsable(program) && program->functions->size > offsetof(xjitc_functions, infer_sizes);
}

int Run(xjitc_instance* instance, const void* const* arguments, void* const* results,
        const xjitc_run_options* options) {
  if (!instance) return Fail(XJITC_INVALID_ARGUMENT, "the instance is null");
  xjitc_message error;
  return Finish(instance->functions->run(instance, arguments, results, options, &error), error);
}

}  // namespace

int xjitc_create(const xjitc_program* program, const xjitc_options* options_or_null,
                 xjitc_instance** instance) {
  if (instance) *instance = nullptr;
  if (!program || !instance) {
    return Fail(XJITC_INVALID_ARGUMENT,
                "xjitc_create needs a program and a place for the instance");
  }
  if (!IsUsable(program)) {
    return Fail(XJITC_UNSUPPORTED,
                "the program was compiled for another runtime ABI; link the runtime that came "
                "with it");
  }
  xjitc_message error;
  return Finish(program->functions->create(program, options_or_null, instance, &error), error);
}

int xjitc_run(xjitc_instance* instance, const void* const* arguments, void* const* results) {
  return Run(instance, arguments, results, nullptr);
}

int xjitc_run_with(xjitc_instance* instance, const void* const* arguments, void* const* results,
                   const xjitc_run_options* options_or_null) {
  return Run(instance, arguments, results, options_or_null);
}

void xjitc_destroy(xjitc_instance* instance) {
  if (instance) instance->functions->destroy(instance);
}

const char* xjitc_last_error() { return last_error.text; }

int xjitc_promise_unchanged(xjitc_instance* instance, size_t argument, int unchanged) {
  if (!instance) return Fail(XJITC_INVALID_ARGUMENT, "the instance is null");
  xjitc_message error;
  return Finish(instance->functions->promise_unchanged(instance, argument, unchanged, &error),
                error);
}

const xjitc_array* xjitc_argument(const xjitc_program* program, size_t index) {
  return IsUsable(program) ? program->functions->argument(program, index) : nullptr;
}

const xjitc_array* xjitc_result(const xjitc_program* program, size_t index) {
  return IsUsable(program) ? program->functions->result(program, index) : nullptr;
}

const char* xjitc_callback_name(const xjitc_program* program, size_t index) {
  return IsUsable(program) ? program->functions->callback_name(program, index) : nullptr;
}

const xjitc_size* xjitc_ranged_size(const xjitc_program* program, size_t index) {
  return KnowsSizes(program) ? program->functions->ranged_size(program, index) : nullptr;
}

int xjitc_infer_sizes(const xjitc_program* program, const int64_t* const* argument_dims,
                      int64_t* sizes, int64_t* const* result_dims) {
  if (!xjitc_ranged_size(program, 0) || !argument_dims || !sizes) {
    return Fail(XJITC_INVALID_ARGUMENT,
                "xjitc_infer_sizes needs a program with ranged sizes, its arguments' dimensions "
                "and room for the sizes");
  }
  xjitc_message error;
  return Finish(program->functions->infer_sizes(program, argument_dims, sizes, result_dims, &error),
                error);
}

size_t xjitc_arena_bytes(const xjitc_program* program, const xjitc_options* options_or_null) {
  return IsUsable(program) ? program->functions->arena_bytes(program, options_or_null) : 0;
}
