// Chooses how many registers one trip of a vector loop takes.
//
// Several at once hide the latency of a sum or of a long body, and the overhead of a short one.
// That is worth more than the spills which it causes.

#pragma once

#include <algorithm>

#include "ir/kernel/cpu/loops.h"
#include "ir/target/target.h"

namespace xjitc {

// The sides of a tile that is transposed.
inline constexpr int kMinTile = 4;
inline constexpr int kMaxTile = 16;

// The largest power of two that `count` fills.
inline int LanesWithin(int64_t count) { return FloorPowerOfTwo(std::min<int64_t>(count, 1 << 20)); }

// The bytes of the widest value that is stored, or varies along `axes`.
int WidestLane(const Nest& nest, AxisSet axes);

// The bytes that `node` takes of a register for each lane.
int LaneBytes(const Node& node);

// Whether it is a function such as `exp`, each of whose steps waits for the last.
bool IsMath(const Nest& nest, const Node& node);

// A CPU does not overlap the trips of a body that costs this much.
inline constexpr double kLongBody = 100;

// How much the waiting slows such a function or body, with so many registers side by side.
inline double WaitingFactor(int64_t registers) {
  return std::max(1.0, 0.5 + 2 / static_cast<double>(registers));
}

// What the innermost loop does with one register. Costs are in instructions.
struct LoopBody {
  double trips = 1;
  int widest = 1;  // Of a lane, in bytes.
  double cost = 0;
  double wide_cost = 0;  // What the widest values take of that.
  double gather_cost = 0;
  bool has_math = false;
  int accumulators = 0;
};

// Widens a `schedule` that has one register along its vector axis. Unless `most_lanes` is 0, it
// takes as many of those as fit.
void Interleave(const Nest& nest, const LoopBody& body, const CpuTarget& target, int most_lanes,
                LoopSchedule& schedule);

}  // namespace xjitc
