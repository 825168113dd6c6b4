#include "passes/simplify/work.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/index_map.h"

namespace xjitc {

bool IsCheap(Opcode opcode) {
  constexpr Opcode kCheap[] = {kAbs,
                               kAdd,
                               kSubtract,
                               kMultiply,
                               kFma,
                               kMaximum,
                               kMinimum,
                               kNegate,
                               kSign,
                               kCeil,
                               kFloor,
                               kRoundNearestEven,
                               kAnd,
                               kOr,
                               kXor,
                               kNot,
                               kShiftLeft,
                               kShiftRightArithmetic,
                               kShiftRightLogical,
                               kCompare,
                               kIsFinite,
                               kSelect,
                               kConvert,
                               kBitcastConvert,
                               kIota,
                               kPad,
                               kConcatenate,
                               kDynamicSlice,
                               kDynamicUpdateSlice};
  return IsView(opcode) || std::ranges::count(kCheap, opcode) > 0;
}

double CountSteps(const Module& module, const Computation& computation,
                  const Instruction& instruction) {
  auto steps = static_cast<double>(FirstResult(instruction).element_count());
  for (int64_t size : ReducedDims(computation, instruction)) steps *= static_cast<double>(size);
  if (instruction.opcode == kSort || instruction.opcode == kTopK) {
    steps = static_cast<double>(computation[instruction.operands[0]].shape.element_count());
    steps *= std::log2(steps + 1);
  } else if (instruction.opcode == kScatter) {
    steps += static_cast<double>(computation[instruction.operands.back()].shape.element_count());
  }
  for (ComputationId callee : instruction.Callees()) steps *= module[callee].size();
  return steps;
}

}  // namespace xjitc
