// Writes `NAME.weights`: the arrays of a checkpoint, in the layouts that a program's manifest
// lists. It holds no more than one of them in memory, and of a safetensors file only a few MiB.

#pragma once

#include <string>
#include <vector>

#include "frontend/list_arrays.h"
#include "frontend/output_files.h"
#include "ir/program/weights.h"

namespace xjitc {

// `arrays` must have one for each of `weights`: of its key, or else of its name.
absl::Status WriteWeights(const std::vector<StoredWeight>& weights,
                          const std::vector<ListedArray>& arrays, llvm::raw_ostream& out);
absl::Status AddWeightFile(const std::vector<StoredWeight>& weights,
                           const std::vector<ListedArray>& arrays, const std::string& path,
                           OutputFiles& files);

}  // namespace xjitc
