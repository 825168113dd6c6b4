// Reads the input files of a command, in any format of HLO or StableHLO, into one group.

#pragma once

#include <string>
#include <vector>

#include "frontend/parse_input.h"
#include "ir/hlo/module.h"

namespace xjitc {

// "-" is standard input.
absl::StatusOr<Source> ReadSource(const std::string& path);

// `format` is one of `InputFormats`, or empty to tell from the contents. The result is verified.
absl::StatusOr<ModuleGroup> ParseGroup(std::vector<Source> sources, const std::string& format = "",
                                       ImportOptions options = {});

}  // namespace xjitc
