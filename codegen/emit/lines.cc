#include "codegen/emit/lines.h"

namespace xjitc {

Value Line::Offsets(Value position, int lanes) const {
  return (position + position.emitter().LaneNumbers(kIndexType, lanes)) * stride_;
}

Value Line::Load(Value position, int lanes, Value mask) const {
  if (stride_ == 1) return (first_ + position).Load(lanes, mask);
  return first_.Gather(Offsets(position, lanes), mask);
}

Value Line::Gather(Value positions, Value mask) const {
  return first_.Gather(Cast(positions, kIndexType) * stride_, mask);
}

void Line::Store(Value position, Value value, Value mask) const {
  if (stride_ == 1) return (first_ + position).Store(value, mask);
  first_.Scatter(Offsets(position, value.lanes()), value, mask);
}

Lines Lines::Along(const Dims& dims, int64_t dimension) {
  return {.count = Product(dims) / dims[dimension],
          .length = dims[dimension],
          .stride = RowMajorStrides(dims)[dimension]};
}

Value Lines::Offset(Value line, Value position) const {
  Value outer = line / stride;
  Value row = Cast(outer, kIndexType) * length + Cast(position, kIndexType);
  return row * stride + Cast(line - outer * stride, kIndexType);
}

Line Lines::Get(Pointer array, Value line) const {
  return {array + Offset(line, line.emitter().Index(0)), stride};
}

}  // namespace xjitc
