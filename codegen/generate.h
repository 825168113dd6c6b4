// All of code generation: from a program to its artifact.

#pragma once

#include "absl/functional/function_ref.h"
#include "codegen/artifact/artifact.h"
#include "ir/program/program.h"

namespace xjitc {

// `finished` is told the name of each stage as it ends.
absl::StatusOr<Artifact> GenerateCode(const Program& program,
                                      absl::FunctionRef<void(absl::string_view stage)> finished);

}  // namespace xjitc
