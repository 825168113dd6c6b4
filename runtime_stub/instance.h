// What the runtime's core keeps for an `xjitc_instance`, beyond what `abi.h` shows.

#pragma once

#include <atomic>
#include <cstdint>

#include "runtime_stub/abi.h"
#include "runtime_stub/buffers.h"
#include "runtime_stub/dispatch.h"
#include "runtime_stub/process_mark.h"

namespace xjitc_v2 {

struct Instance : xjitc_group {
  enum class Use : uint8_t { kIdle, kInCall, kDestroyed };

  // Zeroed memory, aligned to 64, that lasts as long as the instance. Null, and a recorded failure,
  // if there is none.
  void* Allocate(int64_t size_bytes);
  template <typename T>
  T* Allocate(int64_t count) {
    return static_cast<T*>(Allocate(count * sizeof(T)));
  }

  std::atomic<Use> use;
  ProcessMark process;   // None if all that it has is memory.
  struct Block* blocks;  // All that `Allocate` gave out.
  void* mapping;         // The arena, unless it is the caller's.
  int64_t mapping_bytes;
  uint64_t* arena_guard;  // A word of the caller's arena that says whether a run is using it.
  int started_part_count;
  // Whether one module takes the caller's own tables of pointers, and no part needs telling.
  bool is_direct;
  Buffers buffers;
  struct BoundBuffers* bound;  // For each context.
  const void** staged_table;   // The run's arguments, if the description stages any.
  char* staging;               // Room for each of those, aligned.
  // If the description supplies arguments: the run's with those, and which are on a GPU.
  const void** all_arguments;
  uint8_t* all_on_device;
  struct MappedFile* weights;
  struct Padding* padding;
  uint64_t last_stamp;
  struct ModuleThreads* module_threads;
  struct Suspect* suspects;  // Custom calls that may be handlers for XLA's FFI.
  int64_t suspect_count;
  // Of the first failure in this call.
  std::atomic<int32_t> status;
  xjitc_message error;
};

// The tables that a context's module is called with.
struct BoundBuffers {
  const void** arguments;
  void** results;
  uint64_t* argument_stamps;
};

inline constexpr int64_t kAlignment = 64;

constexpr int64_t RoundUp(int64_t size, int64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

// Reads a struct that starts with its size, and that may come from an older or newer header. False
// if it has no size, or sets fields that this runtime does not know.
bool ReadSizedStruct(const void* given_or_null, void* complete, size_t complete_size);

// How many threads each instance of `module` may use, of `threads` in all.
inline int32_t ThreadsOf(const xjitc_module& module, int32_t threads) {
  int64_t share = threads / (module.replica_count * module.partition_count);
  return module.forks && share > 1 ? static_cast<int32_t>(share) : 1;
}

// Runs one context's module on this thread. A failure is left in `instance.status`.
void RunContext(Instance& instance, xjitc_context& context);

// Makes an inherited instance this process's own, or records why it cannot be.
[[gnu::cold]] bool AdoptAfterFork(Instance& instance);
// No call may be using it.
[[gnu::cold]] void Free(Instance& instance);

// The entries of `xjitc_functions`. Those marked cold are compiled for size.
[[gnu::cold]] int Create(const xjitc_program* program, const xjitc_options* options,
                         xjitc_instance** result, xjitc_message* error);
[[gnu::cold]] void Destroy(xjitc_instance* handle);
[[gnu::cold]] size_t ArenaBytes(const xjitc_program* program, const xjitc_options* options);
int Run(xjitc_instance* handle, const void* const* arguments, void* const* results,
        const xjitc_run_options* options, xjitc_message* error);
int PromiseUnchanged(xjitc_instance* handle, size_t argument, int unchanged, xjitc_message* error);

}  // namespace xjitc_v2

// The core reaches these two, as it does the next, only through a program's description.
struct xjitc_weight_functions {
  bool (*open)(xjitc_v2::Instance& instance);  // Points `all_arguments` at the weights.
  void (*close)(xjitc_v2::Instance& instance);
};

struct xjitc_size_functions {
  bool (*create)(xjitc_v2::Instance& instance);
  void (*destroy)(xjitc_v2::Instance& instance);
  // Checks the run's sizes, and puts padded arrays in `all_arguments`. Gives the results to write.
  void* const* (*pad)(xjitc_v2::Instance& instance, void* const* results);
  void (*crop)(xjitc_v2::Instance& instance, void* const* results);
  int (*infer)(const xjitc_description& description, const int64_t* const* argument_dims,
               int64_t* sizes, int64_t* const* result_dims, xjitc_message* error);
};

// All that needs threads. The core reaches it only through a program's description, so a program
// with one module and one thread does not link it.
struct xjitc_threading {
  int32_t (*available_cpus)();
  bool (*start)(xjitc_v2::Instance& instance);  // Forgets any threads that a `fork` has lost.
  void (*stop)(xjitc_v2::Instance& instance);   // Also after `start` failed.
  void (*run_contexts)(xjitc_v2::Instance& instance);
};
