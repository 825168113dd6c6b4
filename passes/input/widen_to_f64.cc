#include "passes/input/widen_to_f64.h"

#include "ir/reference/element.h"
#include "ir/rewrite/ops.h"
#include "passes/common/traversal.h"
#include "passes/placement/callbacks.h"

namespace xjitc {
namespace {

Shape Wide(Shape shape) {
  ForEachSubshape(shape, [](Shape& part) { part.type = WideType(part.type); });
  return shape;
}

Literal Wide(const Literal& literal) {
  if (literal.shape().is_array()) {
    return interpreter::ConvertArray(literal, WideType(literal.shape().type));
  }
  if (!literal.shape().is_tuple()) return literal;
  std::vector<Literal> elements;
  for (const Literal& element : literal.elements()) elements.push_back(Wide(element));
  return Literal::Tuple(std::move(elements));
}

bool KeepsTypes(const Instruction& op) {
  constexpr Opcode kByBits[] = {kBitcastConvert, kStochasticConvert, kRng, kRngBitGenerator};
  return std::ranges::count(kByBits, op.opcode) > 0 || IsHostCompute(op) || IsCallback(op);
}

Tensor ConvertTo(Tensor value, const Shape& shape) {
  if (value.shape() == shape) return value;
  if (shape.is_array()) return Convert(value, shape.type);
  Tensors elements = Untuple(value);
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = ConvertTo(elements[i], shape.elements[i]);
  }
  return MakeTuple(value.builder(), elements);
}

Computation Widen(Module& module, const Computation& source) {
  Builder builder(module, source.name);
  Tensors values;
  for (Instruction op : source.instructions) {
    Builder::Scope scope(builder);
    scope.DerivedFrom(op);
    bool changes_type = op.opcode == kBitcast && source[op.operands[0]].shape.type != op.shape.type;
    bool keeps_types = KeepsTypes(op) || changes_type;
    for (InstId& operand : op.operands) {
      const Shape& shape = source[operand].shape;
      operand = ConvertTo(values[operand.index], keeps_types ? shape : Wide(shape)).id();
    }
    for (InstId& predecessor : op.control_predecessors)
      predecessor = values[predecessor.index].id();
    if (!keeps_types) op.shape = Wide(op.shape);
    if (auto* constant = std::get_if<ConstantAttrs>(&op.attrs)) {
      constant->literal = Wide(constant->literal);
    }
    values.push_back(builder.Add(std::move(op)));
  }
  Computation wide =
      builder.Release(ConvertTo(values[source.root.index], Wide(source.result_shape())));
  wide.execution_thread = source.execution_thread;
  return wide;
}

}  // namespace

ElementType WideType(ElementType type) {
  if (type == kC64) return kC128;
  return type == kF16 || type == kBF16 || type == kF32 ? kF64 : type;
}

void WidenToF64(Module& module) {
  for (ComputationId id : module.PostOrder()) module[id] = Widen(module, module[id]);
}

}  // namespace xjitc
