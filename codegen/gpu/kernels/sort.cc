#include "codegen/gpu/kernels/sort.h"

#include <algorithm>
#include <bit>

#include "codegen/emit/lines.h"
#include "codegen/gpu/kernels/sort_problem.h"

namespace xjitc::gpu {
namespace {

int Log2(int64_t power) { return std::countr_zero<uint64_t>(power); }

// Puts a zero into `number` at the place of the single bit of `bit`.
Value InsertZero(Value number, Value bit) { return number + (number & -bit); }

struct TileSorter : SortGrid {
  struct Place {
    Value line;
    Value position;
    Value exists;
  };

  Place PlaceOf(const ThreadBlock& block, Value slot) const {
    ElementType type = CounterType(span_count() * span());
    Value first_span = Cast(block.number, type) * (tile / span());
    Value number = first_span + Cast(slot / span(), type);
    Value first_position = number % spans_per_line() * span();
    Value position = first_position + Cast(slot % span(), type);
    Value is_line = number < span_count();
    return {number / spans_per_line(), position, is_line & (position < length())};
  }

  void Emit(ThreadBlock& block) const {
    Emitter& b = block.emitter;
    Pointers shared;
    for (ElementType type : items.types) shared.push_back(block.shared.Allocate(type, tile));
    block.ForEach(tile, [&](Value slot) {
      auto [line, position, exists] = PlaceOf(block, slot);
      b.If(exists, [&] {
        StoreItem(shared, slot,
                  source ? LoadItem(ArraysOf(*source, block, items),
                                    OffsetIn(source->lines, line, position))
                         : problem.Read(block, line, position));
      });
    });
    Barrier(b);
    Value log_span = b.Constant(kU32, Log2(span()));
    if (is_bitonic) {
      Clean(block, shared, log_span, log_span, log_span);
    } else {
      b.For(log_span, [&](Value log_run) { Merge(block, shared, log_run); });
    }
    block.ForEach(tile, [&](Value slot) {
      auto [line, position, exists] = PlaceOf(block, slot);
      Value rank = position % span();
      b.If(exists & (destination ? rank < kept : position < items.wanted), [&] {
        Item item = LoadItem(shared, slot);
        if (!destination) return problem.Write(block, line, position, item);
        Value packed = position / span() * kept + rank;
        StoreItem(ArraysOf(*destination, block, items), OffsetIn(destination->lines, line, packed),
                  item);
      });
    });
  }

  // Does 2^`log_pairs` exchanges in each group of 2^`log_group` slots. `pair` gives their places in
  // the group, the lower first.
  void ExchangeAll(ThreadBlock& block, const Pointers& shared, Value log_group, Value log_pairs,
                   absl::FunctionRef<std::pair<Value, Value>(Value i)> pair) const {
    block.ForEach(tile >> log_group << log_pairs, [&](Value number) {
      Value group = number >> log_pairs;
      Value first = group << log_group;
      auto [low, high] = pair(number - (group << log_pairs));
      block.emitter.If(PlaceOf(block, first + high).exists, [&] {
        Value low_slot = first + low;
        problem.Exchange(shared, low_slot, first + high);
      });
    });
    Barrier(block.emitter);
  }

  // Merges neighbouring sorted runs, of which only the first `kept` items matter.
  void Merge(ThreadBlock& block, const Pointers& shared, Value log_run) const {
    Value log_length = Min(log_run, Log2(kept));
    Value run = 1 << log_run;
    Value last = run + (1 << log_length) - 1;
    ExchangeAll(block, shared, log_run + 1, log_length,
                [&](Value i) { return std::pair(i, last - i); });
    Value log_group = log_run + 1;
    Clean(block, shared, log_group, Min(log_group, Log2(kept)), log_length);
  }

  // Sorts the bitonic runs of 2^`log_length` among the first 2^`log_width` slots of each group.
  void Clean(ThreadBlock& block, const Pointers& shared, Value log_group, Value log_width,
             Value log_length) const {
    block.emitter.For(log_length, [&](Value stage) {
      Value distance = 1 << (log_length - 1 - stage);
      ExchangeAll(block, shared, log_group, log_width - 1, [&](Value i) {
        Value low = InsertZero(i, distance);
        return std::pair(low, low + distance);
      });
    });
  }

  SortProblem problem;
};

}  // namespace

void EmitSort(ThreadBlock& block, const Body& body, const SortGrid& sort) {
  TileSorter{sort, SortProblem(body, sort.items)}.Emit(block);
}

void EmitExchanges(ThreadBlock& block, const Body& body, const ExchangeGrid& exchange) {
  const Lines& lines = exchange.buffer.lines;
  int64_t pairs = exchange.pairs_per_line();
  block.ForOwnNumber(lines.count * pairs, [&](Value number) {
    Value flipped = Cast(block.argument, number.type());
    Value low = InsertZero(number % pairs, flipped & ~(flipped >> 1));
    Value high = low ^ flipped;
    block.emitter.If(high < lines.length, [&] {
      Value line = number / pairs;
      Value low_offset = OffsetIn(lines, line, low);
      SortProblem(body, exchange.items)
          .Exchange(ArraysOf(exchange.buffer, block, exchange.items), low_offset,
                    OffsetIn(lines, line, high));
    });
  });
}

}  // namespace xjitc::gpu
