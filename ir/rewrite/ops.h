// The common ops as functions and operators, so that a lowering reads like the formula it builds.
//
// Unlike HLO, element-wise functions accept a scalar or a number beside an array, and broadcast it.
// A number takes the type of the tensor beside it. C++ leaves the order in which operands are
// evaluated open, so name sibling subexpressions where the order of instructions matters.

#pragma once

#include <concepts>
#include <optional>
#include <variant>

#include "absl/functional/function_ref.h"
#include "ir/rewrite/builder.h"

namespace xjitc {

// A tensor, or a number that will become one.
class TensorOrNumber {
 public:
  TensorOrNumber(Tensor tensor) : value_(tensor) {}
  TensorOrNumber(std::integral auto number) : value_(static_cast<int64_t>(number)) {}
  TensorOrNumber(double number) : value_(number) {}

  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  // A scalar of `type`, unless this is a tensor already.
  Tensor ToTensor(Builder& builder, ElementType type) const;

 private:
  std::variant<Tensor, int64_t, double> value_;
};

// Sources.
Tensor Constant(Builder& builder, Literal literal);
// An array whose elements are all `value`, a number or a scalar.
Tensor Full(Builder& builder, ElementType type, const Dims& dims, TensorOrNumber value);
Tensor FullLike(Tensor like, TensorOrNumber value);
Tensor Scalar(Builder& builder, ElementType type, TensorOrNumber value);
Tensor Iota(Builder& builder, ElementType type, Dims dims, int64_t dimension);
// An array with any contents: the custom call `AllocateBuffer`.
Tensor Uninitialized(Builder& builder, Shape shape);
bool IsUninitialized(const Instruction& instruction);

// Element-wise ops.
Tensor Unary(Opcode opcode, Tensor x);
Tensor Binary(Opcode opcode, TensorOrNumber a, TensorOrNumber b);
// a * b + c, rounded once.
Tensor Fma(Tensor a, Tensor b, Tensor c);
Tensor Compare(Direction direction, TensorOrNumber a, TensorOrNumber b,
               CompareType type = CompareType::kDefault);
Tensor Select(Tensor condition, TensorOrNumber on_true, TensorOrNumber on_false);
Tensor Convert(Tensor x, ElementType type);
Tensor BitcastConvert(Tensor x, ElementType type);

Tensor operator-(Tensor x);
Tensor operator~(Tensor x);
Tensor operator+(TensorOrNumber a, TensorOrNumber b);
Tensor operator-(TensorOrNumber a, TensorOrNumber b);
Tensor operator*(TensorOrNumber a, TensorOrNumber b);
Tensor operator/(TensorOrNumber a, TensorOrNumber b);
Tensor operator%(TensorOrNumber a, TensorOrNumber b);
Tensor operator&(TensorOrNumber a, TensorOrNumber b);
Tensor operator|(TensorOrNumber a, TensorOrNumber b);
Tensor operator^(TensorOrNumber a, TensorOrNumber b);
Tensor operator<<(Tensor a, TensorOrNumber b);
Tensor operator>>(Tensor a, TensorOrNumber b);  // Arithmetic on signed types, else logical.
Tensor operator<(TensorOrNumber a, TensorOrNumber b);
Tensor operator<=(TensorOrNumber a, TensorOrNumber b);
Tensor operator>(TensorOrNumber a, TensorOrNumber b);
Tensor operator>=(TensorOrNumber a, TensorOrNumber b);
Tensor Eq(TensorOrNumber a, TensorOrNumber b);
Tensor Ne(TensorOrNumber a, TensorOrNumber b);
Tensor Max(TensorOrNumber a, TensorOrNumber b);
Tensor Min(TensorOrNumber a, TensorOrNumber b);
inline Tensor Abs(Tensor x) { return Unary(kAbs, x); }
inline Tensor Sqrt(Tensor x) { return Unary(kSqrt, x); }
inline Tensor Exp(Tensor x) { return Unary(kExp, x); }
inline Tensor Log(Tensor x) { return Unary(kLog, x); }

// Data movement. Each gives its operand back where it would change nothing.
Tensor Broadcast(Tensor x, Dims result_dims, Dims dimensions = {});
Tensor Reshape(Tensor x, Dims result_dims);
Tensor Transpose(Tensor x, Dims permutation);
Tensor Reverse(Tensor x, Dims dimensions);
Tensor Slice(Tensor x, std::vector<SliceDimension> slice);
Tensor SliceInDim(Tensor x, int64_t dimension, int64_t start, int64_t limit, int64_t stride = 1);
Tensor Pad(Tensor x, TensorOrNumber value, std::vector<PadDimension> padding);
Tensor PadInDim(Tensor x, TensorOrNumber value, int64_t dimension, PadDimension padding);
Tensor Concatenate(const Tensors& parts, int64_t dimension);
Tensor DynamicSlice(Tensor x, const Tensors& starts, Dims sizes);
Tensor DynamicSliceInDim(Tensor x, int64_t dimension, Tensor start, int64_t size);
Tensor DynamicUpdateSlice(Tensor x, Tensor update, const Tensors& starts);
Tensor DynamicUpdateSliceInDim(Tensor x, Tensor update, int64_t dimension, Tensor start);

// Reductions and contractions.
// The computation (a, b) => opcode(a, b) on scalars.
ComputationId Combiner(Module& module, Opcode opcode, ElementType type);
// The opcode of such a computation, if it is add, multiply, maximum, minimum, and, or or xor.
std::optional<Opcode> MatchCombiner(const Computation& computation);
// The value e for which opcode(e, x) = x, for the opcodes that `MatchCombiner` knows.
Literal CombinerIdentity(Opcode opcode, ElementType type);
Tensor Reduce(Opcode combiner, Tensor x, Dims dimensions);
Tensor Dot(Tensor lhs, Tensor rhs, DotAttrs attrs);

// Structure.
std::vector<Shape> ShapesOf(const Tensors& tensors);
Tensor MakeTuple(Builder& builder, const Tensors& elements);
Tensor GetTupleElement(Tensor tuple, int64_t index);
Tensors Untuple(Tensor tuple);
// A loop over `state`. The callbacks build in computations of their own, so they can use no tensor
// from outside but those in the state.
Tensors While(const Tensors& state, absl::FunctionRef<Tensor(const Tensors& state)> condition,
              absl::FunctionRef<Tensors(const Tensors& state)> body);
// A `While` that also counts an s32 from 0 up to `trip_count`.
Tensors For(int64_t trip_count, const Tensors& state,
            absl::FunctionRef<Tensors(Tensor counter, const Tensors& state)> body);
// A conditional, whose branches likewise can use only `operands`.
Tensor IfElse(Tensor condition, const Tensors& operands,
              absl::FunctionRef<Tensor(const Tensors& operands)> on_true,
              absl::FunctionRef<Tensor(const Tensors& operands)> on_false);

}  // namespace xjitc
