// Turns one module of a program into LLVM IR: its kernels, and the entry function that runs them.

#pragma once

#include "codegen/host/emitted_module.h"

namespace xjitc {

// The numbers are its positions in the entry, which set its symbols apart from the others'.
// `functions` are those of the other entries' modules at those positions.
absl::StatusOr<EmittedModule> EmitModule(const Program& program, const Entry& entry,
                                         size_t version_number, size_t module_number,
                                         EmittedFunctions& functions);

}  // namespace xjitc
