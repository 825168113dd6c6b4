// An entry once all of its code is generated: what the files of an artifact are made from.

#pragma once

#include <set>
#include <string>
#include <vector>

#include "codegen/host/emitted_module.h"
#include "ir/program/plan.h"

namespace xjitc {

struct CompiledModule {
  EmittedModule emitted;  // Its units are spent.
  std::vector<std::string> unit_objects;
};

// The entry for one kind of CPU.
struct CompiledVersion {
  CpuTarget cpu;
  std::vector<CompiledModule> modules;  // In the order of the plan's.
};

struct CompiledEntry {
  std::string name;  // A C identifier.
  Plan plan;
  std::vector<CompiledVersion> versions;  // The most capable first.
  std::set<std::string> custom_calls;     // Those that the caller declared.
  bool is_profiled = false;
};

}  // namespace xjitc
