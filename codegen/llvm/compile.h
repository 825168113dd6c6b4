// Optimizes units and turns them into machine code. Equal units give equal bytes.

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "codegen/llvm/unit.h"

namespace xjitc {

enum class CodeFormat : uint8_t {
  kObject,    // Position-independent, with a section for each function. Not for a GPU.
  kAssembly,  // For a GPU, PTX for the oldest of its architectures.
  kLlvmIr,    // As text, once optimized.
};

// Changes `unit`, which can be compiled only once.
std::string CompileUnit(LlvmUnit& unit, CodeFormat format);
// The same for each of `units`, on all of this machine's cores.
std::vector<std::string> CompileUnits(std::span<LlvmUnit> units, CodeFormat format);

}  // namespace xjitc
