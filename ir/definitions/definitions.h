// The ops that are defined by simpler ones: `shuffle`, products whose factors are encoded or that
// name an `algorithm`, and JAX's calls of special functions and of a sparse product. The
// interpreter and the compiler both use these definitions.

#pragma once

#include "ir/rewrite/builder.h"

namespace xjitc {

bool HasDefinition(const Instruction& instruction);

// Builds the value of `op` from simpler ops, which may have definitions in turn.
absl::StatusOr<Tensor> ExpandDefinition(Tensor op);

}  // namespace xjitc
