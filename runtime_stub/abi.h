// The contract between generated code and the runtime: how a program describes itself, what its
// modules are handed, and the core functions that they call.
//
// Every symbol carries the ABI's version and is hidden, so runtimes of several releases can share a
// process. A released version never changes. Targets are 64-bit, so the compiler takes offsets from
// these very structs.
//
// The runtime is C++ without libstdc++, exceptions or RTTI. `xjitc run` links it in memory, so it
// has no thread-local variables or static constructors either.

#pragma once

#include <cstdint>

#include "runtime_stub/xjitc.h"

#define XJITC_ABI_VERSION 2
#define XJITC_SYMBOL_PREFIX "xjitc_v2_"

extern "C" {

// ---- While a program runs ----

// The optional parts of the runtime that keep state. See `xjitc_part`.
enum xjitc_part_slot { XJITC_PART_DEVICE, XJITC_PART_COMM, XJITC_PART_COUNT };

// What a module that was compiled to profile has done so far. Times are in nanoseconds.
struct xjitc_profile {
  int64_t* calls;   // Of each kernel. Null in any other module.
  int64_t running;  // 1 more than the number of the kernel that started last; 0 between runs.
  int64_t whole;    // In the module's function, waiting included.
  int64_t forks;    // From each fork to its join.
  int64_t tasks;
  int64_t longest_tasks;  // One of each fork.
};

// One instance of one module: a replica of a partition.
struct xjitc_context {
  char* arena;           // Aligned to 64, as is the next.
  char* thread_scratch;  // Of the thread that runs the module's function.
  int32_t replica;
  int32_t partition;
  // For each of the module's arguments: 0, or while the caller promises that it is unchanged, a
  // number that no earlier promise had.
  const uint64_t* argument_stamps;
  struct xjitc_profile profile;
  void* thread_pool;                   // Null if it has one thread.
  void* part_state[XJITC_PART_COUNT];  // Each part's state for this context.
  struct xjitc_group* group;
  const struct xjitc_module_instance* description;
  bool is_remote;  // Set by a part's `spread` if another process runs this instance.
};

// What all the contexts of one `xjitc_instance` share. The two have the same address.
struct xjitc_group {
  const xjitc_functions* functions;
  const struct xjitc_description* description;
  xjitc_options options;  // Complete. What it points to lasts only through `xjitc_create`.
  const xjitc_callback* callbacks;  // In the order of the description's; some may be null.
  xjitc_context* contexts;          // In the order of the description's `instances`.
  void* part_state[XJITC_PART_COUNT];
  // Whether runnable threads outnumber the CPUs, so that one that waits should not spin.
  bool is_crowded;
  bool is_tied_to_process;  // Set by a part whose hooks the child of a `fork` must not call.
  // Atomic: how many instances neither have ended nor wait for a peer. They share the threads.
  int32_t busy_instances;
  uint64_t run_count;  // Of those that have ended, not counting calls that were refused.
  // Of the run in progress.
  const void* const* arguments;
  void* const* results;
  xjitc_run_options run_options;
};

// Runs a module on its own flat arguments and results, and gives a status of `xjitc.h`. A result
// and the argument that it is declared to alias may have one pointer or two.
using xjitc_module_function = int32_t(xjitc_context* context, const void* const* arguments,
                                      void* const* results);

using xjitc_task_function = void(void* closure, int64_t task, char* thread_scratch);

// Runs tasks 0 to `task_count` - 1, which is below 2^31, and returns when all are done. Thread i
// starts on the i-th contiguous share and then helps the others, so kernels that split an array
// alike find it in their own cache. Only a module's function may call it, never a task.
void xjitc_v2_parallel_for(xjitc_context* context, xjitc_task_function* task, void* closure,
                           int64_t task_count);

// Around a pass through the module's timed block `number`. The forks in it may then stay on the
// calling thread. `outer` is the timed block around it, or -1.
void xjitc_v2_begin_pass(xjitc_context* context, int64_t number);
void xjitc_v2_end_pass(xjitc_context* context, int64_t outer);

// Records the message, if it is the first of this run or `xjitc_create`, and returns `status`.
__attribute__((format(printf, 3, 4))) int32_t xjitc_v2_fail(xjitc_group* group, int32_t status,
                                                            const char* format, ...);

// A monotonic clock, in nanoseconds.
int64_t xjitc_v2_now();

// The hooks of an optional part NAME ("cuda", "comm"), which defines them as `xjitc_v2_NAME_part`.
// A program has that part if its code refers to any symbol that starts `xjitc_v2_NAME_`. Parts
// start in the order of their slots, and end in reverse. Only `create` and `destroy` are required.
struct xjitc_part {
  int32_t (*create)(xjitc_group* group);
  void (*destroy)(xjitc_group* group);  // Also after its own `create` failed.
  // Around a run, on the caller's thread. The hooks that take a status are always called, and give
  // the status to go on with. `end_run` also hears of a run that is refused before it begins.
  int32_t (*begin_run)(xjitc_group* group);
  int32_t (*end_run)(xjitc_group* group, int32_t status);
  // Around a module's function, on its thread.
  int32_t (*enter)(xjitc_context* context);
  int32_t (*leave)(xjitc_context* context, int32_t status);
  // Before any part's `create`: sets `is_remote`, and keeps no state.
  int32_t (*spread)(xjitc_group* group);
  // Last in `xjitc_create`, even if that failed before the part's own `create`.
  int32_t (*end_create)(xjitc_group* group, int32_t status);
};

// ---- What the compiler writes ----

struct xjitc_module {
  const char* name;
  xjitc_module_function* function;
  int64_t argument_count;
  int64_t result_count;
  int64_t replica_count;
  int64_t partition_count;
  int64_t arena_bytes;  // Of each instance, as is the next.
  int64_t device_arena_bytes;
  int64_t profiled_kernel_count;
  int64_t first_instance;              // Its instances follow each other, replica-major.
  const struct xjitc_gpu_module* gpu;  // Null unless it runs on a GPU. See `cuda/abi.h`.
  int64_t forks;                       // Whether it calls `xjitc_v2_parallel_for`.
  int64_t timed_block_count;
  int64_t rng_stream;  // See `rng_state.h`.
};

// Where an argument or result of a module's instance lies: `offset` bytes into the program's
// argument or result `index`. Weights and then sizes follow the caller's arguments. A result that
// nobody wants has index -1, and lies in the context's arena.
struct xjitc_binding {
  int64_t index;
  int64_t offset;
  // Above 1 if an argument of a GPU module lies in several equal runs, which start `pitch` apart.
  int64_t runs;
  int64_t pitch;
};

struct xjitc_module_instance {
  const xjitc_module* module;
  int64_t replica;
  int64_t partition;
  int64_t device;  // Virtual, or -1 for the host.
  const xjitc_binding* arguments;
  const xjitc_binding* results;
};

struct xjitc_channel {
  int64_t id;
  int64_t from_module;
  int64_t to_module;
  int64_t size_bytes;
};

struct xjitc_callback_use {
  const char* name;
  const char* origin;   // The Python code that made it; empty if that is not known.
  int64_t is_required;  // Whether every run reaches it.
};

// How a weight file starts, in little-endian order. Every release reads every earlier version.
struct xjitc_weights_header {
  static constexpr char kMagic[8] = {'x', 'j', 'i', 't', 'c', 'w', 't', 's'};
  static constexpr uint64_t kVersion = 1;

  char magic[8];
  uint64_t version;
  uint64_t digest;  // Of the names, types, places and layouts of its arrays.
  uint64_t size_bytes;
};

struct xjitc_weight_file {
  const char* name;
  uint64_t digest;
  int64_t size_bytes;
  const int64_t* offsets;  // Of the weights that this entry takes.
  int64_t count;
  const struct xjitc_weight_functions* functions;
};

struct xjitc_size_condition {
  int64_t formula;
  const char* message;
};

// That dimension of that argument grows with the size, and otherwise depends on earlier clues
// alone.
struct xjitc_size_clue {
  int64_t size;
  int64_t argument;
  int64_t dimension;
};

// Modules take each size as an s32, and their arrays padded to the bounds.
struct xjitc_ranged_sizes {
  const xjitc_size* ranges;
  int64_t range_count;
  const struct xjitc_formula* formulas;
  int64_t formula_count;
  const xjitc_size_condition* conditions;
  int64_t condition_count;
  const xjitc_size_clue* clues;
  int64_t clue_count;
  // For each argument and then each result: the formulas of its dimensions, or null if it is
  // static.
  const int64_t* const* dims;
  const struct xjitc_size_functions* functions;
};

// What `xjitc_program::data` points to: the program as compiled for one kind of CPU.
struct xjitc_description {
  const char* name;
  const char* cpu;
  const char* cpu_features;           // Those that the code needs, as in ",avx2,fma,".
  const xjitc_description* fallback;  // The one to try on a CPU that lacks some, or null.
  const xjitc_array* arguments;
  int64_t argument_count;
  const xjitc_array* results;
  int64_t result_count;
  // Arguments that a run copies aside when they share the buffer of their alias, since instances
  // read parts that others write.
  const int64_t* staged_arguments;
  int64_t staged_argument_count;
  const xjitc_module* modules;
  int64_t module_count;
  const xjitc_module_instance* instances;
  int64_t instance_count;
  const xjitc_channel* channels;
  int64_t channel_count;
  const xjitc_callback_use* callbacks;
  int64_t callback_count;
  xjitc_function* const* custom_calls;  // Those that the caller defines.
  int64_t custom_call_count;
  const char* visible_devices;  // As given to the compiler; empty for all.
  int64_t threads;              // The most that a run may use, or 0 to leave that to the caller.
  int64_t thread_scratch_bytes;
  int64_t supplied_count;  // Weights and sizes.
  // The rest are null in a program that does not need them, which then does not link them.
  const xjitc_weight_file* weights;
  const xjitc_ranged_sizes* sizes;
  const struct xjitc_threading* threading;
  int32_t (*check_custom_calls)(xjitc_group* group);
  const xjitc_part* parts[XJITC_PART_COUNT];
};

}  // extern "C"
