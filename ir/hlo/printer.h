// Writes HLO text that both XLA and xjitc read back.
//
// The text is short: it has no signatures, operand shapes, row-major layouts or attributes at their
// defaults, and no computations that the entry does not reach. Names are made valid and unique.

#pragma once

#include <string>

#include "ir/hlo/module.h"

namespace xjitc {

std::string ToText(const Module& module);
// A group of one module prints as that module.
std::string ToText(const ModuleGroup& group);

}  // namespace xjitc
