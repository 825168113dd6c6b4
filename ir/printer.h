// Writes HLO text that both XLA and xjitc read back.

#pragma once

#include <string>

#include "ir/module.h"

namespace xjitc {

std::string ToText(const Module& module);
std::string ToText(const ModuleGroup& group);

}  // namespace xjitc
