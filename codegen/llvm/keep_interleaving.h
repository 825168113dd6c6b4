// Keeps LLVM's scheduler away from polynomials that the emitter has interleaved on x86.
//
// A CPU holds only about 64 instructions that wait for their inputs, so the steps of several
// registers must alternate. The scheduler counts each coefficient as a register that is taken,
// though the allocator would load it again for nothing. It then saves registers by finishing one
// chain before it starts the next, which takes up to 1.4 times as long.

#pragma once

namespace xjitc {

// For all code that this process generates. Must be called once, before any is.
void KeepInterleaving();

}  // namespace xjitc
