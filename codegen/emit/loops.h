// Loops over vectors and over lanes.

#pragma once

#include "codegen/emit/emitter.h"

namespace xjitc {

// Covers [begin, end) with vectors. Only a last, partial one gets a valid mask.
void ForEachVector(Value begin, Value end, int lanes,
                   absl::FunctionRef<void(Value first, Value mask)> body);

// In ascending order. `mask` has at most 64 lanes.
void ForEachTrueLane(Value mask, absl::FunctionRef<void(Value lane)> body);
Value CountTrueLanes(Value mask);

}  // namespace xjitc
