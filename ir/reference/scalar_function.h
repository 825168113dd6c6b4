// Calls a computation of scalars, such as a reducer or a comparator, on single elements.

#pragma once

#include <array>
#include <vector>

#include "ir/reference/arithmetic.h"
#include "ir/reference/ops.h"

namespace xjitc::interpreter {

class ScalarFunction {
 public:
  ScalarFunction(Caller& caller, ComputationId id);

  // Set the arguments, call, and read the results.
  Element& argument(int64_t i) { return registers_[i]; }
  void Call();
  Element result(int64_t i) const { return registers_[results_[i]]; }

 private:
  struct Step {
    ElementOp op;
    std::array<int64_t, 3> operands;  // Registers.
    int64_t result;
  };

  bool Translate(const Computation& computation);
  int64_t NewRegister(Element value = {});

  Caller& caller_;
  ComputationId id_;
  std::vector<ElementType> parameter_types_;
  Elements registers_;  // The arguments come first.
  Dims results_;        // Registers.
  // Nearly all such computations are element-wise ops alone, and run as steps, with no literals.
  bool has_steps_;
  std::vector<Step> steps_;
};

}  // namespace xjitc::interpreter
