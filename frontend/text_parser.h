// Reads HLO text. `text/` holds the parts of the grammar.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc {

// One or more modules, with an optional `HloModuleGroup` line above them. The result is verified.
absl::StatusOr<ModuleGroup> ParseText(Source source);

}  // namespace xjitc
