// Measures the strength of the judge: it plants an error in a random program, interprets that, and
// asks the judge about the results as if a compiler had given them.

#pragma once

#include "tests/random_programs/generate.h"

namespace xjitc::random_programs {

// Prints what share of each kind of error is caught, and says whether that is enough. An error that
// changes no result is not counted.
bool JudgeIsStrong(uint64_t first_seed, uint64_t count, const GeneratorOptions& options);

}  // namespace xjitc::random_programs
