#include "passes/memory/pack_arena.h"

#include <algorithm>
#include <vector>

#include "ir/program/buffer_plan.h"

namespace xjitc {
namespace {

// Placing a block looks at all that were placed before it. To keep that from growing quadratically,
// each batch of this many starts above the last one.
constexpr size_t kBatchSize = 2048;

// Arrays whose sizes are multiples of this start in the same few sets of a cache, which holds only
// so many lines of each.
constexpr int64_t kAliasingBytes = 1024;
constexpr int64_t kCacheWays = 8;

bool AreLiveTogether(const ArenaBlock& a, const ArenaBlock& b) {
  return a.begin <= b.end && b.begin <= a.end;
}

// One kernel may read all of a crowd side by side, as it does the elements of a batch of matrices.
bool JoinsCrowd(const ArenaBlock& block, const std::vector<const ArenaBlock*>& placed) {
  int64_t room = RoundUp(block.size_bytes, kBufferAlignment);
  auto is_alike = [&](const ArenaBlock* other) {
    return RoundUp(other->size_bytes, kBufferAlignment) == room && AreLiveTogether(block, *other);
  };
  return room % kAliasingBytes == 0 && !block.is_swapped &&
         std::ranges::count_if(placed, is_alike) >= kCacheWays;
}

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
    if (JoinsCrowd(*block, placed)) block->size_bytes += kBufferAlignment;
    block->offset = floor;
    for (const ArenaBlock* other : placed) {
      if (!AreLiveTogether(*block, *other)) continue;
      if (end_of(block) <= other->offset) break;
      block->offset = std::max(block->offset, end_of(other));
    }
    placed.insert(std::ranges::upper_bound(placed, block->offset, {}, &ArenaBlock::offset), block);
    size = std::max(size, end_of(block));
  }
  return size;
}

}  // namespace xjitc
