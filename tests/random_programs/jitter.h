// Interprets a program with each float op as wrong, at random, as compiled code may get it.

#pragma once

#include <vector>

#include "ir/hlo/module.h"

namespace xjitc::random_programs {

std::vector<Literal> InterpretWithJitter(const Module& module,
                                         const std::vector<Literal>& arguments, uint64_t seed);

// A flat array of real numbers with the same bytes.
Literal AsParts(const Literal& array);

}  // namespace xjitc::random_programs
