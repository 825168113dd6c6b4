// Compiles a program and runs it in this process, in a way that makes stray accesses crash.

#pragma once

#include <string>
#include <vector>

#include "frontend/config.h"
#include "ir/hlo/literal.h"

namespace xjitc::random_programs {

// Runs the program in `text` several times, and fails unless each run gives the same bits:
//
// - with one thread, and with several;
// - with each buffer and the arena ending at a guard page, and beginning at one;
// - with arguments that cannot be written, and with declared aliases updated in place.
//
// The arguments that `weights` names by their numbers come from a weight file.
absl::StatusOr<std::vector<Literal>> RunCompiled(const std::string& text, const Config& config,
                                                 const std::vector<Literal>& arguments,
                                                 const std::map<int64_t, std::string>& weights);

}  // namespace xjitc::random_programs
