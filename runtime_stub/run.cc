// One run of a program: hands each module its buffers, calls it, and reports the first failure.
// Nothing here allocates, waits or makes a system call, except in the first run after a `fork`.

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "runtime_stub/float_mode.h"
#include "runtime_stub/instance.h"

namespace xjitc_v2 {
namespace {

// What the guard of an arena holds during a run. Between runs the caller may keep any data there.
constexpr uint64_t kArenaInUse = 0xA5E7'93C1'5B0D'F26BU;

// Makes a call of the C API that has the instance to itself, and leaves it ready for the next.
template <typename Body>
int CallAlone(xjitc_instance* handle, xjitc_message* error, Body body) {
  using enum Instance::Use;
  Instance& instance = *reinterpret_cast<Instance*>(handle);
  Instance::Use expected = kIdle;
  if (!instance.use.compare_exchange_strong(expected, kInCall, std::memory_order_acquire)) {
    std::strcpy(error->text,
                "the instance is in the middle of a run, or was when the process forked; it serves "
                "one call at a time, so give each thread and callback its own");
    return XJITC_BUSY;
  }
  body(instance);
  int status = instance.status.load(std::memory_order_relaxed);
  if (status != XJITC_OK) {
    *error = instance.error;
    instance.status.store(XJITC_OK, std::memory_order_relaxed);
  }
  if (instance.use.exchange(kIdle, std::memory_order_acq_rel) == kDestroyed) Free(instance);
  return status;
}

bool ClaimArena(Instance& instance) {
  return !instance.arena_guard ||
         std::atomic_ref(*instance.arena_guard).exchange(kArenaInUse) != kArenaInUse ||
         !xjitc_v2_fail(&instance, XJITC_BUSY,
                        "another instance is running in the same xjitc_options.arena");
}

void ReleaseArena(Instance& instance) {
  if (!instance.arena_guard) return;
  std::atomic_ref(*instance.arena_guard).store(0, std::memory_order_release);
}

bool ReadRunOptions(Instance& instance, const xjitc_run_options* options) {
  instance.run_options = {};
  return !options || ReadSizedStruct(options, &instance.run_options, sizeof(*options)) ||
         !xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT,
                        "the options need their size, and no unknown fields");
}

// Most failures have recorded a better message by now.
void Check(Instance& instance, int32_t status) {
  if (status == XJITC_OK) return;
  xjitc_v2_fail(&instance, status, "%s failed with status %d", instance.description->name, status);
}

void Bind(Instance& instance, xjitc_context& context, BoundBuffers& bound) {
  const xjitc_module_instance& described = *context.description;
  for (int64_t i = 0; i < described.module->argument_count; ++i) {
    auto [index, offset, runs, pitch] = described.arguments[i];
    bound.arguments[i] = static_cast<const char*>(instance.arguments[index]) + offset;
  }
  for (int64_t i = 0; i < described.module->result_count; ++i) {
    auto [index, offset, runs, pitch] = described.results[i];
    char* base = index < 0 ? context.arena : static_cast<char*>(instance.results[index]);
    bound.results[i] = base + offset;
  }
}

// Calls `body` between two hooks of each of the program's parts.
template <typename Subject, typename Body>
int32_t CallBetweenHooks(const xjitc_description& description, Subject* subject,
                         int32_t (*xjitc_part::*before)(Subject*),
                         int32_t (*xjitc_part::*after)(Subject*, int32_t), Body body) {
  int32_t status = XJITC_OK;
  for (const xjitc_part* part : description.parts) {
    if (status == XJITC_OK && part && part->*before) status = (part->*before)(subject);
  }
  if (status == XJITC_OK) status = body();
  for (int slot = XJITC_PART_COUNT; slot-- > 0;) {
    const xjitc_part* part = description.parts[slot];
    if (part && part->*after) status = (part->*after)(subject, status);
  }
  return status;
}

// Other processes may be waiting for this one to take part.
[[gnu::cold]] void CallOff(Instance& instance) {
  for (const xjitc_part* part : instance.description->parts) {
    if (part && part->end_run) part->end_run(&instance, instance.status);
  }
}

const void* const* StageArguments(Instance& instance, const void* const* arguments,
                                  void* const* results) {
  const xjitc_description& description = *instance.description;
  if (description.staged_argument_count == 0) return arguments;
  std::memcpy(instance.staged_table, arguments,
              (description.argument_count + description.supplied_count) * sizeof(void*));
  char* room = instance.staging;
  for (int64_t i = 0; i < description.staged_argument_count; ++i) {
    int64_t index = description.staged_arguments[i];
    const xjitc_array& array = description.arguments[index];
    const uint8_t* on_device = instance.run_options.arguments_on_device;
    if (arguments[index] != results[array.alias]) continue;
    if (on_device && on_device[index]) {
      xjitc_v2_fail(&instance, XJITC_UNSUPPORTED, "%s cannot be updated in place in GPU memory",
                    array.name);
      break;
    }
    instance.staged_table[index] = std::memcpy(room, arguments[index], array.size_bytes);
    room += RoundUp(array.size_bytes, kAlignment);
  }
  return instance.staged_table;
}

void RunGroup(Instance& instance, const void* const* arguments, void* const* results) {
  const xjitc_description& description = *instance.description;
  instance.arguments = StageArguments(instance, arguments, results);
  instance.results = results;
  if (instance.status != XJITC_OK) return CallOff(instance);
  auto run_contexts = [&] {
    if (description.instance_count > 1) {
      description.threading->run_contexts(instance);
    } else {
      RunContext(instance, instance.contexts[0]);
    }
    return instance.status.load(std::memory_order_relaxed);
  };
  Check(instance, CallBetweenHooks<xjitc_group>(description, &instance, &xjitc_part::begin_run,
                                                &xjitc_part::end_run, run_contexts));
}

[[gnu::always_inline]] inline void RunOnBuffers(Instance& instance, const void* const* arguments,
                                                void* const* results) {
  const xjitc_description& description = *instance.description;
  void* const* written = instance.buffers.Check(instance, arguments, results);
  if (instance.status != XJITC_OK || !ClaimArena(instance)) return CallOff(instance);
  if (instance.is_direct) [[likely]] {
    ScopedFloatMode float_mode;
    Check(instance, description.modules->function(instance.contexts, arguments, written));
  } else {
    RunGroup(instance, arguments, written);
  }
  ReleaseArena(instance);
  ++instance.run_count;
  if (written != results && instance.status == XJITC_OK) {
    instance.buffers.Deliver(description, results);
  }
}

[[gnu::noinline]] void RunWithSupplies(Instance& instance, const void* const* arguments,
                                       void* const* results) {
  const xjitc_description& description = *instance.description;
  const uint8_t*& on_device = instance.run_options.arguments_on_device;
  for (int64_t i = 0; i < description.argument_count; ++i) {
    instance.all_arguments[i] = arguments ? arguments[i] : nullptr;
    instance.all_on_device[i] = on_device ? on_device[i] : 0;
  }
  on_device = instance.all_on_device;
  const xjitc_size_functions* sizes = description.sizes ? description.sizes->functions : nullptr;
  void* const* written = sizes ? sizes->pad(instance, results) : results;
  if (instance.status != XJITC_OK) return CallOff(instance);
  RunOnBuffers(instance, instance.all_arguments, written);
  if (sizes && instance.status == XJITC_OK) sizes->crop(instance, results);
}

}  // namespace

void RunContext(Instance& instance, xjitc_context& context) {
  BoundBuffers& bound = instance.bound[&context - instance.contexts];
  Bind(instance, context, bound);
  auto run_module = [&] {
    ScopedFloatMode float_mode;
    int64_t start = context.profile.calls ? xjitc_v2_now() : 0;
    int32_t status =
        context.description->module->function(&context, bound.arguments, bound.results);
    if (context.profile.calls) {
      std::atomic_ref(context.profile.running).store(0, std::memory_order_relaxed);
      context.profile.whole += xjitc_v2_now() - start;
    }
    Check(instance, status);  // Before a peer can report that this one has ended.
    return status;
  };
  Check(instance, CallBetweenHooks(*instance.description, &context, &xjitc_part::enter,
                                   &xjitc_part::leave, run_module));
}

int Run(xjitc_instance* handle, const void* const* arguments, void* const* results,
        const xjitc_run_options* options, xjitc_message* error) {
  return CallAlone(handle, error, [&](Instance& instance) {
    const xjitc_description& description = *instance.description;
    if (instance.process.IsInherited() && !AdoptAfterFork(instance)) return;
    if (!ReadRunOptions(instance, options)) return CallOff(instance);
    if (description.supplied_count > 0) return RunWithSupplies(instance, arguments, results);
    RunOnBuffers(instance, arguments, results);
  });
}

int PromiseUnchanged(xjitc_instance* handle, size_t argument, int unchanged, xjitc_message* error) {
  return CallAlone(handle, error, [&](Instance& instance) {
    const xjitc_description& description = *instance.description;
    if (argument >= description.argument_count) {
      xjitc_v2_fail(&instance, XJITC_INVALID_ARGUMENT, "%s has no argument %zu", description.name,
                    argument);
      return;
    }
    uint64_t stamp = unchanged ? ++instance.last_stamp : 0;
    for (int64_t i = 0; i < description.instance_count; ++i) {
      const xjitc_module_instance& described = description.instances[i];
      for (int64_t j = 0; j < described.module->argument_count; ++j) {
        if (described.arguments[j].index == argument) instance.bound[i].argument_stamps[j] = stamp;
      }
    }
  });
}

}  // namespace xjitc_v2

int32_t xjitc_v2_fail(xjitc_group* group, int32_t status, const char* format, ...) {
  auto* instance = static_cast<xjitc_v2::Instance*>(group);
  int32_t none = XJITC_OK;
  if (instance->status.compare_exchange_strong(none, status)) {
    va_list values;
    va_start(values, format);
    std::vsnprintf(instance->error.text, sizeof(instance->error.text), format, values);
    va_end(values);
  }
  return status;
}
