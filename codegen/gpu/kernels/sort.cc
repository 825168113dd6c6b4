#include "codegen/gpu/kernels/sort.h"

#include <algorithm>
#include <bit>

#include "codegen/emit/convert.h"
#include "codegen/emit/elementwise.h"
#include "codegen/emit/lines.h"
#include "passes/kernel.h"

namespace xjitc::gpu {
namespace {

constexpr int64_t kMaxTile = 2048;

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
  Problem(const Module& module, const Computation& kernel)
      : kernel_(&kernel), root_(&kernel[kernel.root]) {
    const Dims& dims = kernel[root_->operands[0]].shape.dims;
    if (root_->opcode == kTopK) {
      lines_ = Lines::Along(dims, std::ssize(dims) - 1);
      wanted_ = root_->as<TopKAttrs>().k;
      keys_ = {0};
    } else {
      const auto& attrs = root_->as<SortAttrs>();
      lines_ = Lines::Along(dims, attrs.dimensions[0]);
      wanted_ = lines_.length;
      comparator_ = &module[attrs.to_apply];
      std::vector<std::vector<InstId>> users = comparator_->Users();
      std::vector<InstId> parameters = comparator_->Parameters();
      auto is_used = [&](InstId id) { return !users[id.index].empty() || id == comparator_->root; };
      for (size_t i = 0; i < root_->operands.size(); ++i) {
        if (is_used(parameters[2 * i]) || is_used(parameters[2 * i + 1])) keys_.push_back(i);
      }
    }
    for (size_t key : keys_) types_.push_back(kernel[root_->operands[key]].shape.type);
    types_.push_back(CounterType(lines_.length));
  }

  const Lines& lines() const { return lines_; }
  int64_t wanted() const { return wanted_; }  // How many of each line's first items.
  const std::vector<ElementType>& types() const { return types_; }

  Item Read(const ThreadBlock& block, Value line, Value position) const {
    Pointers arrays;
    for (size_t key : keys_) arrays.push_back(block.operands[OperandNumber(*kernel_, key)]);
    Item item = LoadItem(arrays, lines_.Offset(line, position));
    item.push_back(Cast(position, types_.back()));
    return item;
  }

  void Write(const ThreadBlock& block, Value line, Value rank, const Item& item) const {
    Value from = lines_.Offset(line, item.back());
    Value to = Lines{lines_.count, wanted_, lines_.stride}.Offset(line, rank);
    for (size_t i = 0; i < root_->operands.size(); ++i) {
      auto key = std::ranges::find(keys_, i);
      (block.results[i] + to)
          .Store(key != keys_.end() ? item[key - keys_.begin()]
                                    : (block.operands[OperandNumber(*kernel_, i)] + from).Load());
    }
    if (!comparator_) (block.results[1] + to).Store(Cast(item.back(), block.results[1].type()));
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
    if (!comparator_) {
      Value x = TotalOrderKey(a[0]);
      Value y = TotalOrderKey(b[0]);
      return root_->as<TopKAttrs>().largest ? x > y : x < y;
    }
    Values arguments(2 * root_->operands.size());
    for (size_t i = 0; i < keys_.size(); ++i) {
      arguments[2 * keys_[i]] = a[i];
      arguments[2 * keys_[i] + 1] = b[i];
    }
    return EmitScalarInstruction(a[0].emitter(), *comparator_, comparator_->root, arguments);
  }

  const Computation* kernel_;
  const Instruction* root_;
  const Computation* comparator_ = nullptr;  // Null in a top-k.
  Lines lines_;
  int64_t wanted_ = 0;
  std::vector<size_t> keys_;  // Positions among the root's operands.
  std::vector<ElementType> types_;
};

// Lines of items in temporaries, one for each field.
struct Buffer {
  int first_temporary = 0;
  Lines lines;

  Pointers Arrays(const ThreadBlock& block, const Problem& problem) const {
    auto first = block.temporaries.begin() + first_temporary;
    return {first, first + std::ssize(problem.types())};
  }
};

// A launch whose blocks each work on one tile, which is a part of a line or several short lines.
struct TileLaunch {
  int64_t length() const { return source ? source->lines.length : problem.lines().length; }
  int64_t span() const { return std::min(tile, CeilPowerOfTwo(length())); }  // Of a line in a tile.
  int64_t spans_per_line() const { return CeilDiv(length(), span()); }
  int64_t span_count() const { return problem.lines().count * spans_per_line(); }

  Grid AsGrid() const {
    return {"sort", CeilDiv(span_count() * span(), tile),
            [*this](ThreadBlock& block) { Emit(block); }};
  }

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
    Pointers items;
    for (ElementType type : problem.types()) items.push_back(block.shared.Allocate(type, tile));
    block.ForEach(tile, [&](Value slot) {
      auto [line, position, exists] = PlaceOf(block, slot);
      b.If(exists, [&] {
        StoreItem(
            items, slot,
            source ? LoadItem(source->Arrays(block, problem), source->lines.Offset(line, position))
                   : problem.Read(block, line, position));
      });
    });
    Barrier(b);
    Value log_span = b.Constant(kU32, Log2(span()));
    if (is_bitonic) {
      Clean(block, items, log_span, log_span, log_span);
    } else {
      b.For(log_span, [&](Value log_run) { Merge(block, items, log_run); });
    }
    block.ForEach(tile, [&](Value slot) {
      auto [line, position, exists] = PlaceOf(block, slot);
      Value rank = position % span();
      b.If(exists & (destination ? rank < kept : position < problem.wanted()), [&] {
        Item item = LoadItem(items, slot);
        if (!destination) return problem.Write(block, line, position, item);
        Value packed = position / span() * kept + rank;
        StoreItem(destination->Arrays(block, problem), destination->lines.Offset(line, packed),
                  item);
      });
    });
  }

  // Does 2^`log_pairs` exchanges in each group of 2^`log_group` slots. `pair` gives their places in
  // the group, the lower first.
  void ExchangeAll(ThreadBlock& block, const Pointers& items, Value log_group, Value log_pairs,
                   absl::FunctionRef<std::pair<Value, Value>(Value i)> pair) const {
    block.ForEach(tile >> log_group << log_pairs, [&](Value number) {
      Value group = number >> log_pairs;
      Value first = group << log_group;
      auto [low, high] = pair(number - (group << log_pairs));
      block.emitter.If(PlaceOf(block, first + high).exists, [&] {
        Value low_slot = first + low;
        problem.Exchange(items, low_slot, first + high);
      });
    });
    Barrier(block.emitter);
  }

  // Merges neighbouring sorted runs, of which only the first `kept` items matter.
  void Merge(ThreadBlock& block, const Pointers& items, Value log_run) const {
    Value log_length = Min(log_run, Log2(kept));
    Value run = 1 << log_run;
    Value last = run + (1 << log_length) - 1;
    ExchangeAll(block, items, log_run + 1, log_length,
                [&](Value i) { return std::pair(i, last - i); });
    Value log_group = log_run + 1;
    Clean(block, items, log_group, Min(log_group, Log2(kept)), log_length);
  }

  // Sorts the bitonic runs of 2^`log_length` among the first 2^`log_width` slots of each group.
  void Clean(ThreadBlock& block, const Pointers& items, Value log_group, Value log_width,
             Value log_length) const {
    block.emitter.For(log_length, [&](Value stage) {
      Value distance = 1 << (log_length - 1 - stage);
      ExchangeAll(block, items, log_group, log_width - 1, [&](Value i) {
        Value low = InsertZero(i, distance);
        return std::pair(low, low + distance);
      });
    });
  }

  Problem problem;
  int64_t tile = 0;
  int64_t kept = 0;                   // Of each span. A power of two.
  std::optional<Buffer> source;       // Else the operands.
  std::optional<Buffer> destination;  // Else the results.
  bool is_bitonic = false;            // Whether only the last steps of a merge remain.
};

// Exchanges each item with the one whose position differs in the bits of the launch's argument.
Grid FarExchanges(const Problem& problem, const Buffer& buffer) {
  int64_t pairs = CeilPowerOfTwo(buffer.lines.length) / 2;
  Grid grid =
      ThreadPerNumber("sort", buffer.lines.count * pairs, [=](ThreadBlock& block, Value number) {
        Value flipped = Cast(block.argument, number.type());
        Value low = InsertZero(number % pairs, flipped & ~(flipped >> 1));
        Value high = low ^ flipped;
        block.emitter.If(high < buffer.lines.length, [&] {
          Value line = number / pairs;
          Value low_offset = buffer.lines.Offset(line, low);
          problem.Exchange(buffer.Arrays(block, problem), low_offset,
                           buffer.lines.Offset(line, high));
        });
      });
  grid.takes_argument = true;
  return grid;
}

Buffer AddBuffer(const Problem& problem, int64_t length, KernelPlan& plan) {
  Buffer buffer{static_cast<int>(plan.temporaries.size()), {problem.lines().count, length}};
  for (ElementType type : problem.types()) plan.AddTemporary(type, buffer.lines.count * length);
  return buffer;
}

void AddLongSort(TileLaunch launch, KernelPlan& plan) {
  Buffer buffer = AddBuffer(launch.problem, launch.length(), plan);
  launch.kept = launch.tile;
  launch.destination = buffer;
  plan.Add(launch.AsGrid());
  launch.source = buffer;
  launch.is_bitonic = true;
  std::optional<int> far;
  std::optional<int> near;
  auto repeat = [&](std::optional<int>& number, const Grid& grid, int64_t argument) {
    if (number) return plan.launches.push_back({*number, argument});
    number = plan.Add(grid, argument);
  };
  Grid exchanges = FarExchanges(launch.problem, buffer);
  for (int64_t run = launch.tile; run < launch.length(); run *= 2) {
    repeat(far, exchanges, 2 * run - 1);
    for (int64_t distance = run / 2; distance >= launch.tile; distance /= 2) {
      repeat(far, exchanges, distance);
    }
    if (2 * run < launch.length()) repeat(near, launch.AsGrid(), 0);
  }
  launch.destination.reset();
  plan.Add(launch.AsGrid());
}

}  // namespace

KernelPlan PlanSort(const Module& module, const Computation& kernel) {
  Problem problem(module, kernel);
  int64_t item_bytes = 0;
  for (ElementType type : problem.types()) item_bytes += ByteWidth(type);
  int64_t largest_tile = kMaxTile;
  while (largest_tile > 2 && largest_tile * item_bytes > kMaxGridSharedBytes) largest_tile /= 2;
  TileLaunch launch{problem, largest_tile, CeilPowerOfTwo(problem.wanted())};
  KernelPlan plan;
  while (launch.length() > launch.tile && 4 * launch.kept <= launch.tile) {
    int64_t survivors = launch.length() / launch.tile * launch.kept +
                        std::min(launch.length() % launch.tile, launch.kept);
    launch.destination = AddBuffer(problem, survivors, plan);
    plan.Add(launch.AsGrid());
    launch.source = std::exchange(launch.destination, std::nullopt);
  }
  if (launch.length() > launch.tile) {
    AddLongSort(launch, plan);
    return plan;
  }
  // Enough for each thread to have a pair.
  launch.tile = std::min(largest_tile, std::max<int64_t>(launch.span(), 2 * kBlockThreads));
  plan.Add(launch.AsGrid());
  return plan;
}

}  // namespace xjitc::gpu
