// A program under construction that states what its values should be, and checks them.

#pragma once

#include <complex>
#include <random>
#include <string>
#include <vector>

#include "ir/calls/matrix_ops.h"
#include "ir/rewrite/ops.h"

namespace xjitc {

using Number = std::complex<double>;

// An array of any real or complex type, from its elements by row-major position.
Literal Tabulate(const Shape& shape, absl::FunctionRef<Number(int64_t)> element);
Number ElementOf(const Literal& array, int64_t i);

class Trial {
 public:
  Builder& builder() { return builder_; }

  Tensor Input(Literal value);
  // Its parts are seeded draws between -1 and 1.
  Tensor Random(ElementType type, const Dims& dims);
  Tensors Call(const std::string& target, const Tensors& operands, std::vector<Shape> results,
               const std::string& options = "");

  void ExpectEqual(Tensor got, Tensor want);
  // The same as in the interpreter.
  void ExpectAsInterpreted(Tensor x);

  // Each interprets the program, and then also runs it: compiled for this machine, or lowered for a
  // GPU. Floats may be off by so many `roundoffs` of their array's largest element.
  void Check(double roundoffs) { Check(roundoffs, /*is_for_gpu=*/false); }
  void CheckGpuLowering(double roundoffs) { Check(roundoffs, /*is_for_gpu=*/true); }
  // Only compiles it, for sizes that the interpreter would take too long over.
  void CheckCompiled(double roundoffs);

 private:
  struct Claim {
    size_t got;
    size_t want;  // Equal to `got` where the interpreter decides.
  };

  void Check(double roundoffs, bool is_for_gpu);

  Module module_ = {.name = "trial"};
  Builder builder_{module_, "main"};
  std::mt19937 random_;
  std::vector<Literal> arguments_;
  Tensors results_;
  std::vector<Claim> claims_;
};

}  // namespace xjitc
