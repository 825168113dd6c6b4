#include "passes/common/scalar_computations.h"

#include <algorithm>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"

namespace xjitc {
namespace {

// Whether `accepts` holds for every instruction but a tuple at the root.
bool AllButRootTuple(const Computation& computation,
                     absl::FunctionRef<bool(const Instruction&)> accepts) {
  return std::ranges::all_of(computation.ids(), [&](InstId id) {
    const Instruction& instruction = computation[id];
    if (id == computation.root && instruction.opcode == kMakeTuple) return true;
    return instruction.shape.is_array() && accepts(instruction);
  });
}

bool IsMath(Opcode opcode) {
  return opcode == kParameter || opcode == kConstant || IsElementwise(opcode);
}

Tensors Vectorize(Builder& builder, const Computation& computation, const Tensors& arguments,
                  const Dims& dims) {
  Tensors values;
  for (const Instruction& scalar : computation.instructions) {
    Tensors operands;
    for (InstId operand : scalar.operands) operands.push_back(values[operand.index]);
    if (scalar.opcode == kParameter) {
      values.push_back(arguments[scalar.as<ParameterAttrs>().number]);
    } else if (scalar.opcode == kConstant) {
      Literal value =
          scalar.as<ConstantAttrs>().literal.Reinterpret(Shape::Array(scalar.shape.type));
      values.push_back(Broadcast(Constant(builder, std::move(value)), dims));
    } else if (scalar.opcode == kMakeTuple) {
      values.push_back(MakeTuple(builder, operands));
    } else if (IsView(scalar.opcode)) {
      values.push_back(operands[0]);
    } else {
      values.push_back(
          Reissue(builder, scalar, operands, scalar.attrs, Shape::Array(scalar.shape.type, dims)));
    }
  }
  return Unpack(values[computation.root.index]);
}

Tensors LoopOverElements(Builder& builder, const Computation& computation, const Tensors& arguments,
                         const Dims& dims) {
  int64_t count = Product(dims);
  int64_t first_result = std::ssize(arguments);
  Tensors state;
  for (Tensor argument : arguments) state.push_back(Reshape(argument, {count}));
  for (const Shape& result : computation.result_shape().Leaves()) {
    state.push_back(Uninitialized(builder, Shape::Array(result.type, {count})));
  }
  state = For(count, state, [&](Tensor i, Tensors next) {
    Tensors elements;
    for (Tensor input : Subrange(next, 0, first_result)) elements.push_back(RowAt(input, 0, i));
    auto output = next.begin() + first_result;
    for (Tensor result : Unpack(i.builder().Inline(computation, elements))) {
      *output = WithRowAt(*output, 0, i, result);
      ++output;
    }
    return next;
  });
  Tensors results = Subrange(state, first_result, std::ssize(state));
  for (Tensor& result : results) result = Reshape(result, dims);
  return results;
}

}  // namespace

bool AppliesScalarComputation(const Instruction& instruction) {
  return instruction.opcode == kReduce || instruction.opcode == kReduceWindow ||
         instruction.opcode == kScatter || instruction.opcode == kSort;
}

bool IsScalarMath(const Computation& computation) {
  if (computation.result_shape().elements.size() == 1) return false;
  return AllButRootTuple(computation, [](const Instruction& instruction) {
    return instruction.shape.rank() == 0 && IsMath(instruction.opcode);
  });
}

bool IsSingleElementMath(const Computation& computation) {
  return AllButRootTuple(computation, [](const Instruction& instruction) {
    return instruction.shape.element_count() == 1 &&
           (IsMath(instruction.opcode) || IsView(instruction.opcode));
  });
}

bool CanLoopOver(const Dims& dims) { return IndexType(Product(dims)) == kS32; }

Tensors ApplyToElements(Builder& builder, const Computation& computation, const Tensors& arguments,
                        const Dims& dims) {
  if (IsSingleElementMath(computation)) return Vectorize(builder, computation, arguments, dims);
  if (dims.empty()) return Unpack(builder.Inline(computation, arguments));
  return LoopOverElements(builder, computation, arguments, dims);
}

ComputationId Overwriter(Module& module, ElementType type) {
  Builder builder(module, "replace");
  builder.Parameter(Shape::Array(type));
  return builder.Finish(builder.Parameter(Shape::Array(type)));
}

}  // namespace xjitc
