#include "ir/reference/scalar_function.h"

namespace xjitc::interpreter {

ScalarFunction::ScalarFunction(Caller& caller, ComputationId id) : caller_(caller), id_(id) {
  const Computation& computation = caller.module()[id];
  for (InstId parameter : computation.Parameters()) {
    parameter_types_.push_back(computation[parameter].shape.type);
    NewRegister();
  }
  has_steps_ = Translate(computation);
  if (has_steps_) return;
  results_.resize(computation.result_shape().Leaves().size());
  for (int64_t& result : results_) result = NewRegister();
}

void ScalarFunction::Call() {
  Element* registers = registers_.data();
  if (has_steps_) {
    for (const Step& step : steps_) {
      auto [a, b, c] = step.operands;
      registers[step.result] = step.op(registers[a], registers[b], registers[c]);
    }
    return;
  }
  std::vector<Literal> arguments;
  for (size_t i = 0; i < parameter_types_.size(); ++i) {
    arguments.push_back(MakeArray(parameter_types_[i], {}, {registers[i]}));
  }
  Literal value = caller_.Call(id_, std::move(arguments));
  for (size_t i = 0; i < results_.size(); ++i) {
    registers[results_[i]] =
        ReadElements(value.shape().is_tuple() ? value.elements()[i] : value)[0];
  }
}

bool ScalarFunction::Translate(const Computation& computation) {
  Dims places;  // The register of each instruction.
  for (InstId id : computation.ids()) {
    const Instruction& op = computation[id];
    if (op.opcode == kMakeTuple && id == computation.root) {
      for (InstId operand : op.operands) results_.push_back(places[operand.index]);
      return id.index == computation.size() - 1;
    }
    if (!op.shape.is_array() || op.shape.rank() != 0) return false;
    if (op.opcode == kParameter) {
      places.push_back(op.as<ParameterAttrs>().number);
    } else if (op.opcode == kConstant && !op.as<ConstantAttrs>().elided) {
      places.push_back(NewRegister(ReadElements(op.as<ConstantAttrs>().literal)[0]));
    } else if (IsElementwise(op.opcode)) {
      Step step = {ElementOp(op, computation[op.operands[0]].shape.type), {}, NewRegister()};
      for (size_t i = 0; i < op.operands.size(); ++i)
        step.operands[i] = places[op.operands[i].index];
      steps_.push_back(step);
      places.push_back(step.result);
    } else {
      return false;
    }
  }
  results_ = {places[computation.root.index]};
  return true;
}

int64_t ScalarFunction::NewRegister(Element value) {
  registers_.push_back(value);
  return std::ssize(registers_) - 1;
}

}  // namespace xjitc::interpreter
