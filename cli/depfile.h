// Lists the files that a command read, in the form that Make, Ninja and CMake all take.

#pragma once

#include <string>
#include <vector>

#include "ir/support/error.h"

namespace xjitc {

// "TARGET: INPUT...", without the input "-".
absl::StatusOr<std::string> DepfileRule(const std::string& target, std::vector<std::string> inputs);

}  // namespace xjitc
