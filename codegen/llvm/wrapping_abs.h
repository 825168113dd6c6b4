// The absolute value of the lowest integer is that integer. `ptxas` 13.0 computes it so, but then
// drops any test of whether the result of an `abs` is negative.

#pragma once

namespace llvm {
class Module;
}

namespace xjitc {

// Takes max(x, -x) instead. It must follow LLVM's optimizer, which makes `abs` of many forms.
void AvoidIntegerAbs(llvm::Module& module);

}  // namespace xjitc
