// Weighs whether a CPU should run a batch in parts, and how many members each should have.
//
// Parts save a fork for each kernel and keep their arrays in one core's cache. They cost a copy of
// what goes in and out, and shorter loops.

#pragma once

#include "ir/target/target.h"
#include "passes/layout/members.h"

namespace xjitc {

// Of any one value of a part, or of a loop's state. Each thread needs room for them.
inline constexpr int64_t kMaxPartBytes = 4 << 20;
// A shorter program does as well with kernels that each share out their work.
inline constexpr int64_t kMinOpsWithoutLoop = 200;

// A divisor of `count`, if parts pay. `part` is of one member, and `wanted` numbers the results
// that count.
std::optional<int64_t> ChoosePartSize(const Part& part, int64_t count, const Dims& wanted,
                                      const CpuTarget& cpu);

}  // namespace xjitc
