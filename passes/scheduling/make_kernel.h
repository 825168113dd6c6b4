// Gives a body its schedule.

#pragma once

#include "ir/kernel/kernel.h"
#include "ir/target/target.h"

namespace xjitc {

enum class Embedding : uint8_t {
  kAlone,     // A function of its own, or launches of its own.
  kInTask,    // A function of its own, which a task of a CPU calls, or which stays on one core.
  kInline,    // A part of a CPU's entry function, or of what one thread block runs.
  kInThread,  // A nest that one thread of a GPU runs alone.
};

// Follows the choices that `fusion` holds, or else refuses them with the reason.
absl::StatusOr<Kernel> MakeKernel(const Body& body, const Instruction& fusion, const Target& target,
                                  Embedding embedding = Embedding::kAlone);

}  // namespace xjitc
