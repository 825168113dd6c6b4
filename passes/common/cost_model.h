// The cost model: what work costs in simple vector instructions, and what those take on a
// `Machine`.

#pragma once

#include "ir/kernel/body.h"
#include "ir/target/machine.h"

namespace xjitc {

// From this many rows on, a CPU may put several short ones in a vector.
inline constexpr int64_t kMinShortRows = 64;

// Of one element-wise op whose operands have `type`.
int OpCost(Opcode opcode, ElementType type);
int NodeCost(const Nest& nest, const Node& node);
// Of reading an element of an array of that size, which the kernel before has written.
double LoadCost(const Machine& machine, int64_t size_bytes);
// Of all the work, one element at a time.
double TotalCost(const Nest& nest);
double TotalCost(const Body& body);

// The time on one core, which computes while memory delivers.
double Cycles(const Machine& machine, double instructions, double bytes = 0);
// How many tasks work of so many cycles should be cut into: 1 where a fork would not pay.
int64_t TaskCount(const Machine& machine, double cycles);
// The instructions that one thread block gets through in the time of a launch.
double LaunchCost(const Machine& machine);

}  // namespace xjitc
