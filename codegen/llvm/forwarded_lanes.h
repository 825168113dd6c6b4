// Where a load reads part of a vector that was just stored, LLVM hands the value on through one
// integer as wide as the vector. Its back end then takes that apart in general registers, and for
// odd lengths of 16-bit lanes may never finish.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// Takes each such part as lanes of the vector instead.
void ForwardLanes(llvm::Module& module);

}  // namespace xjitc
