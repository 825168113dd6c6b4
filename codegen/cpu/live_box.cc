#include "codegen/cpu/live_box.h"

namespace xjitc {

Value LiveExtent(const NestEvaluator& at, int axis) {
  const Nest& nest = at.nest();
  Value extent = at.emitter().Index(nest.axes[axis].extent);
  for (const IndexExpr& limit : nest.LimitsOf(axis)) {
    NestEvaluator corner = at;
    for (int other : nest.List(nest.AxesOf(limit))) {
      if (!corner.coordinate(other).valid()) corner.Bind(other, at.emitter().Index(0));
    }
    extent = Min(CeilDiv(Max(corner.Offset(limit) + 1, 0), -*nest.Stride(limit, axis)), extent);
  }
  return extent;
}

LiveBox::LiveBox(const NestEvaluator& at) : emitter_(at.emitter()), nest_(at.nest()) {
  for (int axis = 0; axis < nest_.axis_count(); ++axis) {
    extents_.push_back(at.coordinate(axis).valid() ? Value() : LiveExtent(at, axis));
  }
}

Value LiveBox::Count(AxisSet axes) const {
  Value count = emitter_.Index(1);
  for (int axis : nest_.List(axes)) count = count * extents_[axis];
  return count;
}

void LiveBox::BindPoint(NestEvaluator& at, AxisSet axes, Value number) const {
  std::vector<int> list = nest_.List(axes);
  for (; list.size() > 1; list.pop_back()) {
    auto [quotient, remainder] = Divide(number, extents_[list.back()]);
    at.Bind(list.back(), remainder);
    number = quotient;
  }
  if (!list.empty()) at.Bind(list[0], number);
}

Value CeilDiv(Value count, int64_t divisor) {
  return divisor == 1 ? count : Cast(Cast(count + (divisor - 1), kU64) / divisor, kIndexType);
}

std::pair<Value, Value> Divide(Value number, Value divisor) {
  Value quotient = Cast(Cast(number, kU64) / Cast(divisor, kU64), kIndexType);
  return {quotient, number - quotient * divisor};
}

}  // namespace xjitc
