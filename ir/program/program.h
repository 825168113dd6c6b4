// A program: all that the compiler has decided, and all that `codegen/` receives.

#pragma once

#include <memory>
#include <set>
#include <string>

#include "ir/kernel/kernel.h"
#include "ir/program/buffer_plan.h"
#include "ir/program/plan.h"
#include "ir/program/weights.h"

namespace xjitc {

// A call out of generated code, which describes its arrays in an `xjitc_call`.
struct Call {
  enum class Kind : uint8_t {
    kFunction,  // The C function `name`, which the caller links.
    kRoutine,   // The runtime's linear algebra routine `function`.
    kCallback,  // The function that the caller has registered as `name`.
    kQuery,     // The runtime's `function`, as are the next two.
    kTransfer,
    kCollective,
  };

  Kind kind = Kind::kFunction;
  std::string name;
  std::string function;
  std::vector<Shape> arrays;  // The operands and then the results, as the function sees them.
  std::string config;         // Bytes that only the function reads.
  int64_t channel = 0;        // Of a transfer.
  Dims groups;                // Of a collective, in the form that `runtime_stub/comm/comm.h` gives.
  Dims ffi_table;             // Of a function, should it be a handler for XLA's FFI.
};

// Small steps, whole loops and branches among them, that a GPU runs in one thread block. Or a loop
// whose trips run side by side, in the threads of a GPU or as the tasks of a CPU.
struct OneLaunch {
  // Those that it is handed: the module's arguments and results, and on a CPU all that tasks share.
  std::vector<BufferId> callers_buffers;
  // The values that no other step sees stay in shared memory, as far as that goes. A task keeps
  // them in its thread's scratch.
  std::map<BufferId, int64_t> local_offsets;
  int64_t local_bytes = 0;
  // Unless this is 0, it can pause after so many steps, for the sake of a display's watchdog.
  int64_t steps_per_launch = 0;
  // Where threads run the trips of a loop: the buffers that each has for itself, and among them
  // the one that starts with its number.
  std::vector<BufferId> private_buffers;
  BufferId counter;
};

// One module, for the place that it runs on.
struct PlacedModule {
  // What it was made from. Steps have their names there, and kernels their scalar computations.
  std::unique_ptr<const Module> source;
  Target target;
  BufferPlan plan;
  std::vector<Kernel> kernels;  // Each distinct one once.
  Dims kernel_ids;              // Of each. Another entry's equal kernel has the same.
  std::vector<Call> calls;
  std::vector<OneLaunch> launches;
  int64_t timed_block_count = 0;
};

// Each kernel, under the names of the steps that run it.
std::string KernelsToText(const PlacedModule& module);

// An entry's modules for one kind of CPU, in the order of the plan's.
struct Version {
  CpuTarget cpu = CpuTarget();
  std::vector<PlacedModule> modules;
};

// What a caller can create an instance of.
struct Entry {
  std::string name;  // A C identifier.
  Plan plan;
  std::vector<Version> versions;  // The most capable first.
};

struct Program {
  // Whether it is a library of entries with names of their own, or else its one entry.
  bool has_named_entries() const { return entries[0].name != name; }

  std::string name;
  std::vector<Entry> entries;
  std::vector<StoredWeight> weights;
  std::vector<Literal> data;           // Read-only bytes, each distinct run once.
  std::set<std::string> custom_calls;  // Those that the caller declared.
  bool is_profiled = false;            // Whether it notes each step that it takes.
};

}  // namespace xjitc
