// Batches of small real matrices, with one matrix in each lane of a vector. No member's result
// depends on the others.

#pragma once

#include "runtime_stub/xjitc.h"

namespace xjitc_v2::linalg {

// Of the first three routines. A matrix of vectors this large takes 64 KB.
inline constexpr int64_t kMaxSizeInLanes = 32;

// Each does the whole of `call` and gives true, if it is such a batch.
bool PotrfInLanes(const xjitc_call& call);
bool TrsmInLanes(const xjitc_call& call);
bool GetrfInLanes(const xjitc_call& call);
bool GeqrfInLanes(const xjitc_call& call);
bool MultiplyByQInLanes(const xjitc_call& call);  // `orgqr` and `ormqr`.
// These two leave an `info` of 1 for the rare members that they give up on.
bool SyevdInLanes(const xjitc_call& call);
bool GesvdInLanes(const xjitc_call& call);

}  // namespace xjitc_v2::linalg
