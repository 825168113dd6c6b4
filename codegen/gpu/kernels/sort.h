// Sort and top-k, as bitonic networks.
//
// Positions break ties, which makes the sort stable, and at the end they fetch the results.
// Whatever a comparator does, a network only swaps, so the result is always a permutation. Every
// exchange moves the earlier item down, so a line of any length acts as if padded with items that
// come last.

#pragma once

#include "codegen/gpu/thread_block.h"
#include "ir/kernel/body.h"
#include "ir/kernel/gpu/line_grids.h"

namespace xjitc::gpu {

// `body` is a sort or a top-k. Results must not share memory with operands.
void EmitSort(ThreadBlock& block, const Body& body, const SortGrid& sort);
void EmitExchanges(ThreadBlock& block, const Body& body, const ExchangeGrid& exchange);

}  // namespace xjitc::gpu
