#include "codegen/gpu/kernels/radix_sort.h"

#include "codegen/emit/lines.h"
#include "codegen/gpu/kernels/sort_problem.h"

namespace xjitc::gpu {
namespace {

constexpr int kDigits = RadixGrid::kDigits;
constexpr int kWarps = kBlockThreads / kWarpThreads;
static_assert(kDigits == kBlockThreads, "a thread stands for a digit");

Value CountOnes(Value bits) { return bits.emitter().Call("llvm.ctpop", {bits}); }

// The sum of `x` over the threads before this one, and over all.
std::pair<Value, Value> SumThreads(const ThreadBlock& block, Value x) {
  Value lane = block.thread % kWarpThreads;
  Value sum = x;
  for (int distance = 1; distance < kWarpThreads; distance *= 2) {
    Value below = WarpShuffle(sum, Partner::kBelow, distance);
    sum = sum + Select(lane >= distance, below, 0);
  }
  Pointer totals = block.shared.Allocate(kU32, kWarps);
  block.emitter.If(Eq(lane, kWarpThreads - 1),
                   [&] { (totals + block.thread / kWarpThreads).Store(sum); });
  Barrier(block.emitter);
  Value before = sum - x;
  Value all = block.emitter.Constant(kU32, 0);
  for (int warp = 0; warp < kWarps; ++warp) {
    Value total = (totals + warp).Load();
    before = before + Select(block.thread / kWarpThreads > warp, total, 0);
    all = all + total;
  }
  Barrier(block.emitter);
  return {before, all};
}

class RadixEmitter : RadixGrid {
 public:
  RadixEmitter(ThreadBlock& block, const Body& body, const RadixGrid& grid)
      : RadixGrid(grid),
        block_(block),
        b_(block.emitter),
        problem_(body, grid.items),
        line_(block.number / tiles_per_line()),
        first_(block.number % tiles_per_line() * tile()) {}

  void Count() const {
    Pointer histogram = block_.shared.Allocate(kU32, kDigits);
    (histogram + block_.thread).Store(b_.Constant(kU32, 0));
    std::vector<Entry> share = ReadShare();
    Barrier(b_);
    for (const Entry& entry : share) {
      b_.If(entry.exists,
            [&] { AtomicUpdate(kAdd, histogram + entry.digit, b_.Constant(kU32, 1)); });
    }
    Barrier(b_);
    OwnCount().Store((histogram + block_.thread).Load());
  }

  // A block takes one digit of one line.
  void Sum() const {
    Pointer row = block_.temporaries[counts] + Cast(block_.number, kIndexType) * tiles_per_line();
    Variable total(b_.Constant(kU32, 0));
    b_.For(0, b_.Constant(kU32, tiles_per_line()), kBlockThreads, [&](Value start) {
      Value number = start + block_.thread;
      Value exists = number < tiles_per_line();
      auto [before, all] = SumThreads(block_, (row + number).Load(1, exists));
      (row + number).Store(total.Get() + before, exists);
      total.Set(total.Get() + all);
    });
    b_.If(Eq(block_.thread, 0),
          [&] { (block_.temporaries[counts + 1] + block_.number).Store(total.Get()); });
  }

  // The tile is first sorted in shared memory, so that neighbouring threads write neighbouring
  // items.
  void Move() const {
    Pointer starts = block_.shared.Allocate(kU32, kWarps * kDigits);  // By warp and digit.
    Pointer distances = block_.shared.Allocate(kU32, kDigits);  // From a slot to its position.
    Pointers sorted;
    for (ElementType type : items.types) sorted.push_back(block_.shared.Allocate(type, tile()));
    block_.ForEach(kWarps * kDigits, [&](Value i) { (starts + i).Store(b_.Constant(kU32, 0)); });
    std::vector<Entry> share = ReadShare();
    Value total =
        (block_.temporaries[counts + 1] + Cast(line_, kIndexType) * kDigits + block_.thread).Load();
    Value in_earlier_tiles = OwnCount().Load();
    Barrier(b_);

    Pointer own_starts = starts + block_.thread / kWarpThreads * kDigits;
    for (Entry& entry : share) entry.rank = RankInWarp(own_starts, entry.digit, entry.exists);
    Barrier(b_);

    Values before_warps = {b_.Constant(kU32, 0)};
    for (int w = 0; w < kWarps; ++w)
      before_warps.push_back(before_warps.back() + (starts + w * kDigits + block_.thread).Load());
    Value first_slot = SumThreads(block_, before_warps.back()).first;
    Value first_position = SumThreads(block_, total).first;
    (distances + block_.thread).Store(first_position + in_earlier_tiles - first_slot);
    for (int w = 0; w < kWarps; ++w)
      (starts + w * kDigits + block_.thread).Store(first_slot + before_warps[w]);
    Barrier(b_);

    for (const Entry& entry : share) {
      b_.If(entry.exists,
            [&] { StoreItem(sorted, (own_starts + entry.digit).Load() + entry.rank, entry.item); });
    }
    Barrier(b_);
    block_.ForEach(tile(), [&](Value slot) {
      b_.If(Exists(slot), [&] {
        Item item = LoadItem(sorted, slot);
        Write(slot + (distances + DigitOf(item)).Load(), item);
      });
    });
  }

 private:
  struct Entry {
    Value exists;
    Item item;
    Value digit;
    Value rank;  // Among the warp's items with that digit.
  };

  // Each warp takes a run of the tile. A slot past the end repeats the last item, and counts for
  // nothing.
  std::vector<Entry> ReadShare() const {
    Value first = block_.thread / kWarpThreads * (items_per_thread * kWarpThreads) +
                  block_.thread % kWarpThreads;
    std::vector<Entry> share;
    for (int i = 0; i < items_per_thread; ++i) {
      Value slot = first + i * kWarpThreads;
      Item item = Read(Select(Exists(slot), slot, items.lines.length - 1 - first_));
      share.push_back({Exists(slot), item, DigitOf(item)});
    }
    return share;
  }

  Value Exists(Value slot) const {
    return items.lines.length % tile() == 0 ? b_.Constant(kPred, 1)
                                            : first_ + slot < items.lines.length;
  }

  Value DigitOf(const Item& item) const {
    return Cast(problem_.Rank(item, key) >> shift, kU32) % kDigits;
  }

  // Of this tile and this thread's digit.
  Pointer OwnCount() const {
    Value row = Cast(line_, kIndexType) * kDigits + Cast(block_.thread, kIndexType);
    return block_.temporaries[counts] + row * tiles_per_line() + block_.number % tiles_per_line();
  }

  Item Read(Value slot) const {
    if (!source) return problem_.Read(block_, line_, first_ + slot);
    return LoadItem(ArraysOf(*source, block_, items),
                    OffsetIn(source->lines, line_, first_ + slot));
  }

  void Write(Value position, const Item& item) const {
    if (destination)
      return StoreItem(ArraysOf(*destination, block_, items),
                       OffsetIn(destination->lines, line_, position), item);
    b_.If(position < items.wanted, [&] { problem_.Write(block_, line_, position, item); });
  }

  // How many items of this warp with the same digit come earlier. `seen` counts them by digit.
  Value RankInWarp(Pointer seen, Value digit, Value exists) const {
    Value peers = Ballot(exists);
    for (int bit = 1; bit < kDigits; bit *= 2) {
      Value is_set = Ne(digit & bit, 0);
      Value votes = Ballot(is_set);
      peers = peers & Select(is_set, votes, ~votes);
    }
    Value rank = CountOnes(peers & ((1 << block_.thread % kWarpThreads) - 1));
    Variable earlier(b_.Constant(kU32, 0));
    b_.If(exists & Eq(rank, 0),
          [&] { earlier.Set(AtomicUpdate(kAdd, seen + digit, CountOnes(peers))); });
    return WordOfLane(earlier.Get(), CountTrailingZeros(peers) % kWarpThreads) + rank;
  }

  ThreadBlock& block_;
  Emitter& b_;
  SortProblem problem_;
  Value line_;
  Value first_;  // The position at which this block's tile starts.
};

}  // namespace

void EmitRadixStage(ThreadBlock& block, const Body& body, const RadixGrid& radix) {
  RadixEmitter emitter(block, body, radix);
  switch (radix.stage) {
    case RadixGrid::Stage::kCount:
      return emitter.Count();
    case RadixGrid::Stage::kSum:
      return emitter.Sum();
    case RadixGrid::Stage::kMove:
      return emitter.Move();
  }
}

}  // namespace xjitc::gpu
