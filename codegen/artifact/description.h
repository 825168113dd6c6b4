// Writes `NAME_program`, and behind it the tables of `runtime_stub/abi.h` that tell the runtime
// what to run.

#pragma once

#include <deque>

#include "codegen/artifact/compiled_program.h"
#include "codegen/artifact/object_builder.h"

namespace xjitc {

// `objects` hold the code of each module. The tables go into the first.
void DescribeEntry(const CompiledProgram& program, const CompiledEntry& entry,
                   std::deque<ObjectBuilder>& objects);

// The scratch memory of a run, in bytes.
struct ScratchSize {
  int64_t host = 0;  // With one thread for each instance.
  int64_t device = 0;
  int64_t each_further_thread = 0;
};
ScratchSize MeasureScratch(const Plan& plan, const CompiledVersion& version);

}  // namespace xjitc
