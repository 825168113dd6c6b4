// Compiles an emitted expression for this machine, and applies it to arrays.

#pragma once

#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "codegen/emit/emitter.h"
#include "codegen/llvm/unit.h"

namespace xjitc {

// A CPU to compile for. An empty name is this machine's.
struct Flavor {
  std::string cpu;
  int lanes = 1;
};
std::ostream& operator<<(std::ostream& stream, const Flavor& flavor);

// Each level of vector instructions that this machine can run, with whole registers of f32.
std::vector<Flavor> VectorFlavors();
Target TargetOf(const Flavor& flavor);

using Expression = absl::FunctionRef<Value(const Values& operands)>;

// A unit with the function `apply(arrays, count)`, whose result is the last of the arrays.
LlvmUnit EmitLanewise(const Target& target, int lanes, const std::vector<ElementType>& types,
                      Expression expression);

// Runs in the floating-point state of compiled programs. All operands are equally long vectors.
Literal ApplyLanewise(const Flavor& flavor, const std::vector<Literal>& operands,
                      ElementType result_type, Expression expression);

}  // namespace xjitc
