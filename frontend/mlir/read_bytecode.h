// Reads MLIR bytecode of every version, and so StableHLO's portable artifacts.

#pragma once

#include "frontend/mlir/document.h"

namespace xjitc::mlir {

inline constexpr absl::string_view kBytecodeMagic = "ML\xEFR";

// `bytes` must be part of a string that the caller owns and no longer needs: its arrays may be left
// as zeros.
absl::Status ReadBytecode(absl::string_view bytes, const std::string& file_name,
                          Document& document);

}  // namespace xjitc::mlir
