#include "codegen/emit/loops.h"

namespace xjitc {

void ForEachVector(Value begin, Value end, int lanes,
                   absl::FunctionRef<void(Value first, Value mask)> body) {
  Emitter& emitter = begin.emitter();
  Value rest = (end - begin) % lanes;
  Value whole_end = end - rest;
  emitter.For(begin, whole_end, lanes, [&](Value first) { body(first, {}); });
  emitter.If(rest > 0, [&] { body(whole_end, emitter.FirstLanes(rest, lanes)); });
}

void ForEachTrueLane(Value mask, absl::FunctionRef<void(Value lane)> body) {
  Variable left(LaneBits(mask));
  mask.emitter().While([&] { return Ne(left.Get(), 0); },
                       [&] {
                         Value bits = left.Get();
                         left.Set(bits & (bits - 1));
                         body(Cast(CountTrailingZeros(bits), kIndexType));
                       });
}

Value CountTrueLanes(Value mask) {
  return Cast(mask.emitter().Call("llvm.ctpop", {LaneBits(mask)}), kIndexType);
}

}  // namespace xjitc
