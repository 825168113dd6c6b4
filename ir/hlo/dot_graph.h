// Draws modules in Graphviz's dot language: a box for each instruction, inside a frame for each
// computation. Solid arrows carry values, dashed ones order, and dotted ones lead from a callee.

#pragma once

#include <string>

#include "ir/hlo/module.h"

namespace xjitc {

std::string ToDot(const ModuleGroup& group);

// `text` in quotes, such that a label shows it as it is.
std::string DotString(absl::string_view text);

}  // namespace xjitc
