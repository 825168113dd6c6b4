#include "cli/lazy.h"

#include <cmath>

namespace xjitc {
namespace {

// The interpreter takes about as long for this many elements as the smallest compile takes.
constexpr double kMaxLazyElements = 200'000;

double ElementCount(const Shape& shape) {
  double count = 0;
  for (const Shape& leaf : shape.Leaves()) count += static_cast<double>(leaf.element_count());
  return count;
}

// A bound on the elements that an op computes, apart from those of its callees.
double OwnWork(const Computation& computation, const Instruction& instruction) {
  double results = ElementCount(instruction.shape);
  double operands = 0;
  for (InstId operand : instruction.operands) operands += ElementCount(computation[operand].shape);
  switch (instruction.opcode) {
    case kWhile:       // Its length is unknown.
    case kCustomCall:  // It may need compiled code.
      return INFINITY;
    case kDot:
      return operands * std::sqrt(results);
    case kConvolution:
    case kReduceWindow:
    case kSelectAndScatter:
    case kFft:
      return operands * results;
    default:
      return operands + results;
  }
}

double Work(const Module& module) {
  std::vector<double> totals(module.computations.size());
  for (ComputationId id : module.PostOrder()) {
    for (const Instruction& instruction : module[id].instructions) {
      double own = OwnWork(module[id], instruction);
      bool calls_once = instruction.opcode == kCall || instruction.opcode == kFusion ||
                        instruction.opcode == kConditional;
      totals[id.index] += own;
      for (ComputationId callee : instruction.Callees()) {
        totals[id.index] += totals[callee.index] * (calls_once ? 1 : own);
      }
    }
  }
  return totals[module.entry_id.index];
}

}  // namespace

bool IsQuickerToInterpret(const PlacedGroup& placed) {
  double work = 0;
  for (size_t i = 0; i < placed.group.modules.size(); ++i) {
    work += Work(placed.group.modules[i]) *
            static_cast<double>(placed.plan.modules[i].instance_count());
  }
  return work <= kMaxLazyElements;
}

}  // namespace xjitc
