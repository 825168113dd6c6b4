// Recognizes the matrix products that are worth a call of cuBLASLt: large ones, whose factors lie
// in memory as strided matrices.

#pragma once

#include "ir/kernel/contraction.h"
#include "ir/kernel/gpu/schedule.h"

namespace xjitc::gpu {

// If the nest does more than store the product, the call writes temporary 0 as
// [batch][row][column], and has a blank epilogue for the caller to fill in.
std::optional<LibraryCall> MatchLibraryCall(const Nest& nest, const Contraction& contraction);

}  // namespace xjitc::gpu
