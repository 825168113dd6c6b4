// From an MLIR module of StableHLO to an HLO module, with its function `main` for the entry.

#pragma once

#include "frontend/mlir/document.h"
#include "frontend/stablehlo/exported.h"
#include "frontend/stablehlo/import_options.h"
#include "ir/hlo/module.h"

namespace xjitc::stablehlo {

// `exported` is null for a bare module. The result is not yet verified.
absl::StatusOr<Module> ImportModule(mlir::Document& document, const Exported* exported,
                                    const ImportOptions& options);

}  // namespace xjitc::stablehlo
