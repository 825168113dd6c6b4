// Where the arguments of `run` and `bench` come from.

#pragma once

#include <string>
#include <vector>

#include "ir/error.h"
#include "ir/literal.h"
#include "passes/placement/plan.h"

namespace xjitc {

std::vector<Shape> ShapesOf(const std::vector<PlannedArray>& arrays);

// From one file of all of them, or from a file for each.
absl::StatusOr<std::vector<Literal>> ReadArguments(const std::vector<std::string>& paths,
                                                   const Plan& plan);

// Always the same ones: floats between -1 and 1, and integers from 0 to 7.
std::vector<Literal> RandomArguments(const Plan& plan);

}  // namespace xjitc
