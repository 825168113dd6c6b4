// Parses MLIR text, in the generic form and in the pretty forms of StableHLO, CHLO and Shardy.

#pragma once

#include "frontend/mlir/document.h"

namespace xjitc::mlir {

absl::Status ParseText(Source source, Document& document);

}  // namespace xjitc::mlir
