// One module as LLVM IR, with what the runtime must provide for it.

#pragma once

#include <string>
#include <vector>

#include <map>
#include "codegen/llvm/unit.h"
#include "ir/program/program.h"

namespace xjitc {

// Read-only bytes that the units refer to by a hidden symbol, and that must be aligned to 64.
struct DataSymbol {
  std::string name;
  Literal value;
};

// A CPU's kernel, and at least what it needs of the module that calls it.
struct EmittedFunction {
  std::string name;
  int64_t temporary_bytes = 0;
  int64_t thread_scratch_bytes = 0;
  bool forks = false;
};
// By the kernels' ids, those that one object has so far.
using EmittedFunctions = std::map<int64_t, EmittedFunction>;

struct EmittedModule {
  // An `xjitc_module_function` (see `runtime_stub/abi.h`) that takes the flat arguments and
  // results.
  std::string entry_symbol;
  std::vector<LlvmUnit> units;
  std::vector<DataSymbol> data;
  int64_t arena_bytes = 0;           // Host scratch of one instance.
  int64_t thread_scratch_bytes = 0;  // And that of each of its threads.
  int64_t device_arena_bytes = 0;
  bool forks = false;  // Whether more than one thread can help.
  int64_t timed_block_count = 0;
  std::vector<StepSummary> kernels;  // The steps that a profile times.
  // Of a GPU module, to be shown. Their code is in `data` already.
  std::string ptx;
  std::vector<LlvmUnit> gpu_units;
};

}  // namespace xjitc
