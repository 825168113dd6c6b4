// Joins the machine code of an entry into objects, and writes its header and its manifest.

#pragma once

#include "codegen/artifact/artifact.h"
#include "codegen/artifact/compiled_entry.h"

namespace xjitc {

absl::StatusOr<Artifact> MakeArtifact(const CompiledEntry& program);

}  // namespace xjitc
