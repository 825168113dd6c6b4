// What each element-wise opcode does to one element.

#pragma once

#include "ir/hlo/instruction.h"
#include "ir/reference/element.h"

namespace xjitc::interpreter {

class ElementOp {
 public:
  // `operand_type` is that of the instruction's first operand.
  ElementOp(const Instruction& instruction, ElementType operand_type)
      : opcode_(instruction.opcode),
        attrs_(&instruction.attrs),
        in_(operand_type),
        out_(instruction.shape.type) {}

  // Operands that the opcode does not have are ignored.
  Element operator()(Element a, Element b, Element c) const;

 private:
  Element Arithmetic(Opcode opcode, Element a, Element b) const;

  Opcode opcode_;
  const Attrs* attrs_;
  Format in_;
  Format out_;
};

// Whether `a` and `b`, of one format, stand in the relation.
bool CompareElements(const CompareAttrs& relation, const Format& format, Element a, Element b);

}  // namespace xjitc::interpreter
