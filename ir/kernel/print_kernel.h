// Writes a kernel for people to read: its arrays, its body and then its schedule.

#pragma once

#include <string>

#include "ir/kernel/kernel.h"

namespace xjitc {

std::string ToText(const Body& body);
std::string ToText(const Kernel& kernel);

}  // namespace xjitc
