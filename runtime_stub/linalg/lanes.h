// Batches of small real matrices, with one matrix in each lane of a vector.

#pragma once

#include "runtime_stub/xjitc.h"

namespace xjitc_v2::linalg {

// A matrix of vectors this large takes 64 KB.
inline constexpr int64_t kMaxSizeInLanes = 32;

enum class LaneRoutine : uint8_t { kPotrf, kTrsmLeft, kGetrf };

// Does the whole of `call` and gives true, if it is such a batch.
bool SolveInLanes(LaneRoutine routine, const xjitc_call& call);

}  // namespace xjitc_v2::linalg
