// Without mask registers, LLVM keeps the conditions of a vector of several registers as bytes. It
// packs the result of each comparison for an `and` or an `or`, and unpacks that for the select,
// which takes longer than the work itself.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// Makes each such select, and the logic before it, work on one register at a time.
void SplitWideMasks(llvm::Module& module, int register_bytes);

}  // namespace xjitc
