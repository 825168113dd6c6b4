// Turns a program's name, which may be any text, into the C identifiers and file names of an
// artifact.

#pragma once

#include <string>

#include "absl/strings/string_view.h"
#include "ir/program/plan.h"

namespace xjitc {

// `text` if a program can have that name, else the nearest one that it can have.
std::string ProgramName(absl::string_view text);
std::string ProgramSymbol(const std::string& name);
// A second name for the handle, which the header uses. It changes with the arrays' names and
// shapes, so that a header links only with code that takes the arrays which it describes.
std::string SignedProgramSymbol(const std::string& name, const Plan& plan);
// "model.o" for the first module, and then "model.1.o" and so on.
std::string ObjectFileName(const std::string& name, size_t module);
std::string WeightFileName(const std::string& name);

// Whether the C library or the compiler has a header NAME.h.
bool IsSystemHeader(const std::string& name);

}  // namespace xjitc
