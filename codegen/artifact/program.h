// A group once all of its code is generated: what the files of an artifact are made from.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/host/emit_module.h"
#include "passes/placement/plan.h"

namespace xjitc {

struct CompiledModule {
  EmittedModule emitted;  // Its units are spent.
  std::vector<std::string> unit_objects;
};

// The program for one kind of CPU.
struct ProgramVersion {
  CpuTarget cpu;
  std::vector<CompiledModule> modules;  // In the order of the plan's.
};

struct CompiledProgram {
  std::string name;  // A C identifier.
  Plan plan;
  std::vector<ProgramVersion> versions;  // The most capable first.
  std::set<std::string> custom_calls;    // Those that the caller declared.
  bool is_profiled = false;
};

}  // namespace xjitc
