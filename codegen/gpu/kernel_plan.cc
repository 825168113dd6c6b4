#include "codegen/gpu/kernel_plan.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace xjitc::gpu {
namespace {

// `starts` has the first block of each grid.
void EmitOneOf(ThreadBlock& block, std::span<const Grid> grids, std::span<const int64_t> starts) {
  if (grids.size() == 1) {
    ThreadBlock part = block;
    part.number =
        grids[0].block_count == 1 ? block.emitter.Constant(kU32, 0) : block.number - starts[0];
    block.shared.Scope([&] { grids[0].emit(part); });
    return;
  }
  size_t half = grids.size() / 2;
  block.emitter.If(
      block.number < starts[half], [&] { EmitOneOf(block, grids.first(half), starts.first(half)); },
      [&] { EmitOneOf(block, grids.subspan(half), starts.subspan(half)); });
}

}  // namespace

NestEvaluator ThreadBlock::Evaluator(const Nest& nest) const {
  NestEvaluator evaluator(emitter, nest, operands, results);
  for (int axis : nest.List(nest.AxesOfKind(Axis::Kind::kGiven))) evaluator.Bind(axis, given);
  return evaluator;
}

Value ThreadBlock::GridThread(int64_t count) const {
  ElementType type = CounterType(count);
  Value first = Cast(number, type) * kBlockThreads;
  return first + Cast(thread, type);
}

void ThreadBlock::ForEach(ValueOrNumber count, absl::FunctionRef<void(Value i)> body) const {
  Value end = count.ToValue(emitter, kU32);
  std::optional<int64_t> known = end.AsConstant();
  if (known && *known % kBlockThreads == 0) {
    emitter.For(0, end, kBlockThreads, [&](Value first) { body(first + thread); });
  } else if (known && *known < kBlockThreads) {
    emitter.If(thread < end, [&] { body(thread); });
  } else {
    emitter.For(thread, end, kBlockThreads, body);
  }
}

ElementType CounterType(int64_t count) { return count < (int64_t{1} << 31) ? kU32 : kU64; }

Pointer VectorAt(Pointer array, Value offset, int lanes) {
  return (array + offset).Aligned(std::gcd(lanes * ByteWidth(array.type()), array.alignment()));
}

Grid ThreadPerNumber(std::string name, int64_t count,
                     std::function<void(ThreadBlock&, Value number)> emit) {
  return {std::move(name), CeilDiv(count, kBlockThreads),
          [count, emit = std::move(emit)](ThreadBlock& block) {
            Value number = block.GridThread(count);
            if (count % kBlockThreads == 0) return emit(block, number);
            block.emitter.If(number < count, [&] { emit(block, number); });
          }};
}

Grid SideBySide(std::vector<Grid> grids) {
  Dims starts;
  int64_t block_count = 0;
  for (const Grid& grid : grids) {
    starts.push_back(block_count);
    block_count += grid.block_count;
  }
  std::string name = std::ranges::max_element(grids, {}, &Grid::block_count)->name;
  return {name, block_count, [grids = std::move(grids), starts](ThreadBlock& block) {
            EmitOneOf(block, grids, starts);
          }};
}

int KernelPlan::AddTemporary(ElementType type, int64_t element_count) {
  temporaries.push_back(Shape::Array(type, {element_count}));
  return static_cast<int>(temporaries.size()) - 1;
}

int KernelPlan::Add(Grid grid, int64_t argument) {
  int number = static_cast<int>(grids.size());
  grids.push_back(std::move(grid));
  launches.push_back({number, argument});
  return number;
}

}  // namespace xjitc::gpu
