// Tells from its contents which format an input is in, and hands it to that format's reader.

#pragma once

#include <string>
#include <vector>

#include "frontend/stablehlo/import_options.h"
#include "ir/hlo/module.h"

namespace xjitc {

// The values of `--input-format`: HLO text, and the four messages that hold modules.
std::vector<std::string> InputFormats();

// `format` is one of `InputFormats`, or empty. The result is verified.
absl::StatusOr<ModuleGroup> ParseInput(Source source, absl::string_view format = "",
                                       const ImportOptions& options = {});

}  // namespace xjitc
