#include "ir/analysis/cumulative.h"

namespace xjitc {

std::optional<Cumulative> MatchCumulative(const Computation& computation,
                                          const Instruction& instruction) {
  if (instruction.opcode != kReduceWindow) return std::nullopt;
  const Window& window = instruction.as<ReduceWindowAttrs>().window;
  const Dims& sizes = computation[instruction.operands[0]].shape.dims;
  std::optional<Cumulative> match;
  for (int64_t dimension = 0; dimension < std::ssize(sizes); ++dimension) {
    const WindowDimension& actual = window[dimension];
    if (actual == WindowDimension{}) continue;
    if (match || actual.size < sizes[dimension]) return std::nullopt;
    bool forward = actual == WindowDimension{.size = actual.size, .padding_low = actual.size - 1};
    bool reverse = actual == WindowDimension{.size = actual.size, .padding_high = actual.size - 1};
    if (!forward && !reverse) return std::nullopt;
    match = Cumulative{dimension, reverse};
  }
  return match;
}

}  // namespace xjitc
