// Reads the input files of a command, in any of HLO's formats, into one group.

#pragma once

#include <string>
#include <vector>

#include "frontend/parse_input.h"
#include "ir/module.h"

namespace xjitc {

// "-" is standard input. `format` is one of `InputFormats`, or empty to tell from the contents. The
// result is verified.
absl::StatusOr<ModuleGroup> ReadGroup(const std::vector<std::string>& paths,
                                      const std::string& format = "");

}  // namespace xjitc
