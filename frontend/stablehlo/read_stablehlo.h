// Reads StableHLO in each of its forms. The results are verified.

#pragma once

#include "frontend/stablehlo/import_options.h"
#include "ir/hlo/module.h"

namespace xjitc {

absl::StatusOr<ModuleGroup> ParseStablehloText(Source source, const ImportOptions& options);

// Bytecode, a portable artifact or a file of `jax.export`, after which `source` is spent.
// `kNotFound`, and `source` as it was, if it is none of them.
absl::StatusOr<ModuleGroup> ReadStablehloBytes(Source& source, const ImportOptions& options);

}  // namespace xjitc
