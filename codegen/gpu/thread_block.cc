#include "codegen/gpu/thread_block.h"

#include <numeric>
#include <span>

namespace xjitc::gpu {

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

void ThreadBlock::ForOwnNumber(int64_t count, absl::FunctionRef<void(Value number)> body) const {
  Value own = GridThread(count);
  if (count % kBlockThreads == 0) return body(own);
  emitter.If(own < count, [&] { body(own); });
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

void ThreadBlock::Copy(Pointer to, Pointer from, int64_t size_bytes) const {
  int width = static_cast<int>(std::gcd(size_bytes, kVectorBytes));
  ElementType type = UnsignedType(8 * std::min(width, 4));
  int lanes = width / ByteWidth(type);
  ForEach(size_bytes / width, [&](Value i) {
    Value vector = (from + i * width).As(type).Aligned(width).Load(lanes);
    (to + i * width).As(type).Aligned(width).Store(vector);
  });
  Barrier(emitter);
}

Value ThreadBlock::IsLastToArrive(ValueOrNumber counter, int64_t count) const {
  Value is_last;
  Barrier(emitter);
  shared.Scope([&] {
    Pointer verdict = shared.Allocate(kPred, 1);
    emitter.If(Eq(thread, 0), [&] {
      Fence(emitter);
      Value arrived = AtomicUpdate(kAdd, counters + counter, emitter.Constant(kU32, 1)) + 1;
      verdict.Store(Eq(arrived, count));
      emitter.If(Eq(arrived, count), [&] {
        Fence(emitter);
        AtomicExchange(counters + counter, emitter.Constant(kU32, 0));
      });
    });
    Barrier(emitter);
    is_last = verdict.Load();
    Barrier(emitter);
  });
  return is_last;
}

Pointer VectorAt(Pointer array, Value offset, int lanes) {
  return (array + offset).Aligned(std::gcd(lanes * ByteWidth(array.type()), array.alignment()));
}

void BindSweep(const Sweep& sweep, NestEvaluator& evaluator, Value number, int lanes) {
  for (size_t i = sweep.axes.size(); i-- > 0; lanes = 1) {
    Value coordinate = number;
    if (i > 0) {
      number = number / (sweep.extents[i] / lanes);
      coordinate = coordinate - number * (sweep.extents[i] / lanes);
    }
    coordinate = Cast(coordinate, kIndexType);
    if (lanes == 1) {
      evaluator.Bind(sweep.axes[i], coordinate);
    } else {
      evaluator.BindAlignedLanes(sweep.axes[i], coordinate * lanes, lanes);
    }
  }
}

Values ValuesOf(const std::vector<Variable>& variables) {
  Values values;
  for (const Variable& variable : variables) values.push_back(variable.Get());
  return values;
}

void SetAll(const std::vector<Variable>& variables, const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) variables[i].Set(values[i]);
}

}  // namespace xjitc::gpu
