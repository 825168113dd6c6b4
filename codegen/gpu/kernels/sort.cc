#include "codegen/gpu/kernels/sort.h"

#include <algorithm>
#include <bit>

#include "codegen/emit/convert.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/lines.h"

namespace xjitc::gpu {
namespace {

int Log2(int64_t power) { return std::countr_zero<uint64_t>(power); }

// Puts a zero into `number` at the place of the single bit of `bit`.
Value InsertZero(Value number, Value bit) { return number + (number & -bit); }

// Its keys, then its position.
using Item = Values;

Item LoadItem(const Pointers& arrays, Value offset) {
  Item item;
  for (const Pointer& array : arrays) item.push_back((array + offset).Load());
  return item;
}

void StoreItem(const Pointers& arrays, Value offset, const Item& item) {
  for (size_t i = 0; i < arrays.size(); ++i) (arrays[i] + offset).Store(item[i]);
}

// What is being sorted: where items come from, how they compare, and what becomes of them.
class Problem {
 public:
  Problem(const Body& body, const SortItems& items)
      : sort_(std::get_if<SortBody>(&body.work)),
        top_k_(std::get_if<TopKBody>(&body.work)),
        arrays_(sort_ ? sort_->arrays : std::vector{top_k_->array}),
        items_(items) {}

  Item Read(const ThreadBlock& block, Value line, Value position) const {
    Pointers arrays;
    for (size_t key : items_.keys) arrays.push_back(block.operands[arrays_[key].operand]);
    Item item = LoadItem(arrays, OffsetIn(items_.lines, line, position));
    item.push_back(Cast(position, items_.types.back()));
    return item;
  }

  void Write(const ThreadBlock& block, Value line, Value rank, const Item& item) const {
    Value from = OffsetIn(items_.lines, line, item.back());
    Value to = OffsetIn({items_.lines.count, items_.wanted, items_.lines.stride}, line, rank);
    for (size_t i = 0; i < arrays_.size(); ++i) {
      auto key = std::ranges::find(items_.keys, i);
      (block.results[i] + to)
          .Store(key != items_.keys.end() ? item[key - items_.keys.begin()]
                                          : (block.operands[arrays_[i].operand] + from).Load());
    }
    if (top_k_) (block.results[1] + to).Store(Cast(item.back(), block.results[1].type()));
  }

  // Swaps the items at two offsets of `arrays` if the one at `high` comes first.
  void Exchange(const Pointers& arrays, Value low, Value high) const {
    Item a = LoadItem(arrays, low);
    Item b = LoadItem(arrays, high);
    Value a_first = Precedes(a, b);
    Value b_first = Precedes(b, a);
    Value b_was_first = b.back() < a.back();
    low.emitter().If(Select(Ne(a_first, b_first), b_first, b_was_first), [&] {
      StoreItem(arrays, low, b);
      StoreItem(arrays, high, a);
    });
  }

 private:
  Value Precedes(const Item& a, const Item& b) const {
    if (top_k_) {
      Value x = TotalOrderKey(a[0]);
      Value y = TotalOrderKey(b[0]);
      return top_k_->largest ? x > y : x < y;
    }
    Values arguments(2 * arrays_.size());
    for (size_t i = 0; i < items_.keys.size(); ++i) {
      arguments[2 * items_.keys[i]] = a[i];
      arguments[2 * items_.keys[i] + 1] = b[i];
    }
    return EmitScalarInstruction(a[0].emitter(), *sort_->comparator, sort_->comparator->root,
                                 arguments);
  }

  const SortBody* sort_;  // One of these two is null.
  const TopKBody* top_k_;
  std::vector<Input> arrays_;
  const SortItems& items_;
};

Pointers ArraysOf(const ItemBuffer& buffer, const ThreadBlock& block, const SortItems& items) {
  auto first = block.temporaries.begin() + buffer.first_temporary;
  return {first, first + std::ssize(items.types)};
}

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

  Problem problem;
};

}  // namespace

void EmitSort(ThreadBlock& block, const Body& body, const SortGrid& sort) {
  TileSorter{sort, Problem(body, sort.items)}.Emit(block);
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
      Problem(body, exchange.items)
          .Exchange(ArraysOf(exchange.buffer, block, exchange.items), low_offset,
                    OffsetIn(lines, line, high));
    });
  });
}

}  // namespace xjitc::gpu
