#include "passes/memory/pack_arena.h"

#include <algorithm>
#include <vector>

#include "ir/program/buffer_plan.h"

namespace xjitc {
namespace {

// Placing a block looks at all that were placed before it. To keep that from growing quadratically,
// each batch of this many starts above the last one.
constexpr size_t kBatchSize = 2048;

}  // namespace

int64_t PackArena(std::span<ArenaBlock> blocks) {
  std::vector<ArenaBlock*> order;
  for (ArenaBlock& block : blocks) order.push_back(&block);
  std::ranges::stable_sort(order, std::greater(), &ArenaBlock::size_bytes);
  auto end_of = [](const ArenaBlock* block) {
    return block->offset + RoundUp(block->size_bytes, kBufferAlignment);
  };
  int64_t floor = 0;
  int64_t size = 0;
  std::vector<const ArenaBlock*> placed;  // By offset.
  for (ArenaBlock* block : order) {
    if (placed.size() == kBatchSize) {
      placed.clear();
      floor = size;
    }
    block->offset = floor;
    for (const ArenaBlock* other : placed) {
      if (other->end < block->begin || block->end < other->begin) continue;
      if (end_of(block) <= other->offset) break;
      block->offset = std::max(block->offset, end_of(other));
    }
    placed.insert(std::ranges::upper_bound(placed, block->offset, {}, &ArenaBlock::offset), block);
    size = std::max(size, end_of(block));
  }
  return size;
}

}  // namespace xjitc
