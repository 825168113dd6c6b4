// Turns one optimized module into LLVM IR: its kernels, and the entry function that runs them.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/llvm/unit.h"
#include "ir/module.h"
#include "ir/target.h"

namespace xjitc {

struct EmitOptions {
  Target target;
  std::string symbol_prefix;  // Starts every symbol that is not local to a unit.
  bool profile = false;       // Time each kernel.
};

struct KernelSummary {
  std::string name;
  std::string kind;                     // "map", "reduce", "contraction", "sort", ...
  std::vector<std::string> source_ops;  // The names of the instructions fused into it.
  double flops = 0;
  double bytes = 0;
};

// Read-only bytes that the units refer to by a hidden symbol, and that must be aligned to 64.
struct DataSymbol {
  std::string name;
  Literal value;
};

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
  std::vector<KernelSummary> kernels;
  std::string buffers;  // The buffer plan, as text.
  // Of a GPU module, to be shown. Their code is in `data` already.
  std::string ptx;
  std::vector<LlvmUnit> gpu_units;
};

absl::StatusOr<EmittedModule> EmitModule(const Module& module, const EmitOptions& options);

}  // namespace xjitc
