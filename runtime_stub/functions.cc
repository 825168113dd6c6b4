// This version's dispatch table, which every program refers to.

#include "runtime_stub/instance.h"

namespace xjitc_v2 {
namespace {

// The versions of a program for several CPUs all have one signature.
const xjitc_description& Describe(const xjitc_program* program) {
  return *static_cast<const xjitc_description*>(program->data);
}

const xjitc_array* Argument(const xjitc_program* program, size_t index) {
  const xjitc_description& description = Describe(program);
  return index < description.argument_count ? &description.arguments[index] : nullptr;
}

const xjitc_array* Result(const xjitc_program* program, size_t index) {
  const xjitc_description& description = Describe(program);
  return index < description.result_count ? &description.results[index] : nullptr;
}

const char* CallbackName(const xjitc_program* program, size_t index) {
  const xjitc_description& description = Describe(program);
  return index < description.callback_count ? description.callbacks[index].name : nullptr;
}

const xjitc_size* RangedSize(const xjitc_program* program, size_t index) {
  const xjitc_ranged_sizes* sizes = Describe(program).sizes;
  return sizes && index < sizes->range_count ? &sizes->ranges[index] : nullptr;
}

int InferSizes(const xjitc_program* program, const int64_t* const* argument_dims, int64_t* sizes,
               int64_t* const* result_dims, xjitc_message* error) {
  const xjitc_description& description = Describe(program);
  return description.sizes->functions->infer(description, argument_dims, sizes, result_dims, error);
}

}  // namespace

extern "C" const xjitc_functions xjitc_v2_functions = {
    .size = sizeof(xjitc_functions),
    .abi_version = XJITC_ABI_VERSION,
    .create = Create,
    .run = Run,
    .destroy = Destroy,
    .promise_unchanged = PromiseUnchanged,
    .argument = Argument,
    .result = Result,
    .callback_name = CallbackName,
    .arena_bytes = ArenaBytes,
    .ranged_size = RangedSize,
    .infer_sizes = InferSizes,
};

}  // namespace xjitc_v2
