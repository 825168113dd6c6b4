// A program once all of its code is generated: what the files of an artifact are made from.

#pragma once

#include <set>
#include <string>
#include <vector>

#include <algorithm>
#include "codegen/artifact/external_symbols.h"
#include "codegen/host/emitted_module.h"
#include "ir/program/plan.h"
#include "ir/program/weights.h"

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
  ExternalSymbols external;  // `MakeArtifact` finds these.
};

struct CompiledProgram {
  std::string name;
  bool has_named_entries = false;
  std::vector<StoredWeight> weights;
  std::vector<CompiledEntry> entries;

  // Object i holds module i of each entry.
  size_t object_count() const {
    size_t count = 0;
    for (const CompiledEntry& entry : entries) count = std::max(count, entry.plan.modules.size());
    return count;
  }
};

}  // namespace xjitc
