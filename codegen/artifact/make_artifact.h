// Joins the machine code of a program into objects, and writes its header and its manifest.

#pragma once

#include "codegen/artifact/artifact.h"
#include "codegen/artifact/compiled_program.h"

namespace xjitc {

absl::StatusOr<Artifact> MakeArtifact(CompiledProgram program);

}  // namespace xjitc
