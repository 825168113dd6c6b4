// Writes `NAME.h`: the program's handle, its arrays by name and type, and a class for C++.

#pragma once

#include <string>

#include "codegen/artifact/compiled_entry.h"
#include "codegen/artifact/external_symbols.h"

namespace xjitc {

std::string MakeHeader(const CompiledEntry& program, const ExternalSymbols& external);

}  // namespace xjitc
