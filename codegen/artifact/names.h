// Turns users' names, which may be any text, into the C identifiers and file names of an artifact.

#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "passes/placement/plan.h"

namespace xjitc {

// Whether C and C++ both let a program declare `name`.
bool IsDeclarable(absl::string_view name);

// `text` if a program can have that name, else the nearest one that it can have.
std::string ProgramName(absl::string_view text);
std::string ProgramSymbol(const std::string& name);
// "model.o" for the first module, and then "model.1.o" and so on.
std::string ObjectFileName(const std::string& name, size_t module);

// All declarable, and all different.
struct ArrayNames {
  std::vector<std::string> arguments;
  std::vector<std::string> results;
};
ArrayNames NameArrays(const Plan& plan);

}  // namespace xjitc
