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

Value OffsetIn(const Lines& lines, Value line, Value position) {
  Value outer = line / lines.stride;
  Value row = Cast(outer, kIndexType) * lines.length + Cast(position, kIndexType);
  return row * lines.stride + Cast(line - outer * lines.stride, kIndexType);
}

Line LineOf(const Lines& lines, Pointer array, Value line) {
  return {array + OffsetIn(lines, line, line.emitter().Index(0)), lines.stride};
}

}  // namespace xjitc
