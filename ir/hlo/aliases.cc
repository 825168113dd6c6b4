#include "ir/hlo/aliases.h"

namespace xjitc {

std::vector<Overwrite> AliasedArrays(const Instruction& call, const Shape& operands) {
  std::vector<Overwrite> pairs;
  for (const OperandAlias& alias : call.as<CustomCallAttrs>().output_to_operand_aliasing) {
    Dims outputs = call.shape.FlatPositions(alias.output_index);
    Dims inputs = operands.FlatPositions(Join({alias.operand}, alias.operand_index));
    for (size_t i = 0; i < outputs.size(); ++i) pairs.push_back({outputs[i], inputs[i]});
  }
  return pairs;
}

}  // namespace xjitc
