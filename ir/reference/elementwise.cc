// Applies an opcode or a computation at each index of some arrays.

#include <array>

#include "ir/reference/arithmetic.h"
#include "ir/reference/ops.h"
#include "ir/reference/scalar_function.h"

namespace xjitc::interpreter {

Literal Elementwise(const Op& op) {
  ElementOp apply(op.instruction, op.operands[0].shape().type);
  Elements results(op.shape().element_count());
  // Operands that the op lacks read as the first.
  std::array<Elements, 3> operands;
  std::array<const Element*, 3> data;
  for (size_t i = 0; i < op.operands.size(); ++i) {
    operands[i] = ReadElements(op.operands[i]);
    if (op.dims(i).empty()) operands[i] = Elements(results.size(), operands[i][0]);
  }
  for (size_t i = 0; i < 3; ++i) data[i] = operands[i < op.operands.size() ? i : 0].data();
  auto [a, b, c] = data;
  for (Element& result : results) result = apply(*a++, *b++, *c++);
  return MakeArray(op.shape().type, op.shape().dims, results);
}

Literal Map(Caller& caller, ComputationId function, const std::vector<Literal>& arrays) {
  ScalarFunction apply(caller, function);
  std::vector<Elements> inputs;
  for (const Literal& array : arrays) inputs.push_back(ReadElements(array));
  Elements results(inputs[0].size());
  for (size_t position = 0; position < results.size(); ++position) {
    for (size_t i = 0; i < inputs.size(); ++i) apply.argument(i) = inputs[i][position];
    apply.Call();
    results[position] = apply.result(0);
  }
  ElementType type = caller.module()[function].result_shape().Leaves()[0].type;
  return MakeArray(type, arrays[0].shape().dims, results);
}

}  // namespace xjitc::interpreter
