// Decides where every value of a module lies, so that a compiled program allocates nothing while it
// runs, and copies as little as it can.
//
// This is register allocation by coalescing. A draft gives each value its own buffer and copies
// between them (`list_steps.h`). Two buffers become one wherever their lives allow it, the copies
// in the deepest loops first. A large copy that remains at the end of a loop becomes an exchange of
// addresses. What is left is packed into one arena (`pack_arena.h`).
//
// Expects a fused and scheduled module. Equal inputs always get equal plans.

#pragma once

#include "ir/program/buffer_plan.h"
#include "passes/bodies/make_body.h"
#include "passes/memory/strands.h"

namespace xjitc {

struct BufferOptions {
  bool has_stack = true;
  bool may_swap = true;
  // No buffer serves two strands of a bundle, unless both only read it.
  Bundles bundles;
};

absl::StatusOr<BufferPlan> AssignBuffers(const Module& module, KernelBodies& bodies,
                                         const BufferOptions& options);

}  // namespace xjitc
