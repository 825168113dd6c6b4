// Writes `NAME.h`: for each entry its handle, its arrays by name and type, and a class for C++.

#pragma once

#include <string>

#include "codegen/artifact/compiled_program.h"

namespace xjitc {

std::string MakeHeader(const CompiledProgram& program);

}  // namespace xjitc
