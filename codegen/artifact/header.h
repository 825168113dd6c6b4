// Writes `NAME.h`: the program's handle, its arrays by name and type, and a class for C++.

#pragma once

#include <string>

#include "codegen/artifact/external_symbols.h"
#include "codegen/artifact/program.h"

namespace xjitc {

std::string MakeHeader(const CompiledProgram& program, const ExternalSymbols& external);

}  // namespace xjitc
