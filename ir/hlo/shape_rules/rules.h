// What the shape rules share. A rule, named in `opcodes.def`, checks one instruction's operands and
// attributes and gives the shape of its result.

#pragma once

#include <vector>

#include "ir/hlo/module.h"

namespace xjitc::shape_rules {

// Wide enough for sums of products of sizes and attributes.
__extension__ using WideSize = __int128;

// An instruction whose shape is wanted. Each `Expect` fails with an error that names it.
class Use {
 public:
  Use(const Module& module, const Computation& computation, const Instruction& instruction)
      : module_(module), computation_(computation), instruction_(instruction) {}

  Opcode opcode() const { return instruction_.opcode; }
  template <typename T>
  const T& attrs() const {
    return instruction_.as<T>();
  }
  // The empty tuple where nothing is declared.
  const Shape& declared() const { return instruction_.shape; }
  int64_t operand_count() const { return std::ssize(instruction_.operands); }
  const Shape& operand(int64_t i) const {
    return i < std::ssize(stand_ins_) ? stand_ins_[i]
                                      : computation_[instruction_.operands[i]].shape;
  }
  // The same instruction, as if its first operands had these shapes.
  Use WithOperands(std::vector<Shape> shapes) const {
    Use changed = *this;
    changed.stand_ins_ = std::move(shapes);
    return changed;
  }
  std::vector<Shape> operands() const;
  // "`x` (f32[2,3])".
  std::string Describe(int64_t i) const;

  template <typename... Args>
  Diagnostic Error(const absl::FormatSpec<Args...>& format, const Args&... args) const {
    return ErrorAt(instruction_, format, args...);
  }

  absl::Status ExpectOperandCount(int64_t count) const;
  absl::Status ExpectAtLeastOperands(int64_t count) const;
  absl::Status ExpectArrayOperands() const;
  absl::Status ExpectDeclaredArray() const;
  // `role` completes "needs f32[] as ...".
  absl::Status ExpectOperand(int64_t i, const Shape& shape, absl::string_view role) const;
  absl::Status ExpectIntegers(int64_t i, absl::string_view role) const;
  absl::Status ExpectSameType(int64_t i, int64_t j) const;
  absl::Status ExpectSameDims(int64_t i, int64_t j) const;
  // `attribute` is the name, in text, of what holds the numbers.
  absl::Status ExpectLength(absl::string_view attribute, size_t length, int64_t expected) const;
  absl::Status ExpectDimensions(absl::string_view attribute, const Dims& list, int64_t rank) const;
  absl::Status ExpectAscending(absl::string_view attribute, const Dims& list) const;
  absl::Status ExpectInRange(absl::string_view what, WideSize value, int64_t low,
                             int64_t high) const;
  // The one dimension that `dimensions` must list.
  absl::StatusOr<int64_t> OnlyDimension(const Dims& dimensions, int64_t rank) const;

  // The result shape of `callee`, which must take `parameters`.
  absl::StatusOr<Shape> CallResult(absl::string_view attribute, ComputationId callee,
                                   const std::vector<Shape>& parameters) const;
  absl::Status ExpectSignature(absl::string_view attribute, ComputationId callee,
                               const std::vector<Shape>& parameters, const Shape& result) const;
  // Like `ExpectSignature`, for the function of scalars that a reduction or a sort applies. It may
  // wrap a single result in a tuple.
  absl::Status ExpectScalarFunction(absl::string_view attribute, ComputationId callee,
                                    const std::vector<ElementType>& parameters,
                                    const std::vector<ElementType>& results) const;
  // A function that combines two values of each of the first `count` operands' types.
  absl::Status ExpectCombiner(absl::string_view attribute, ComputationId callee,
                              int64_t count) const;

 private:
  const Module& module_;
  const Computation& computation_;
  const Instruction& instruction_;
  std::vector<Shape> stand_ins_;
};

// A row-major array with the dimensions of `shape`.
Shape WithType(const Shape& shape, ElementType type);
// A row-major array whose dimension i is dimension `dimensions[i]` of `shape`.
Shape PickDimensions(const Shape& shape, const Dims& dimensions);
// The one shape, or a tuple of the several.
Shape OneOrTuple(std::vector<Shape> shapes);
// How many positions `window` takes along each dimension of an array of `sizes`.
absl::StatusOr<Dims> WindowPositions(const Use& use, const Window& window, const Dims& sizes);

// Checks how the factors of a dot or a convolution are encoded, and gives it their dense shapes.
absl::StatusOr<Use> WithDecodedFactors(const Use& use, const FactorEncodings& encodings);

using Rule = absl::StatusOr<Shape>(const Use& use);

#define XJITC_OP(name, spelling, operands, attrs, rule, traits) Rule rule;
#include "ir/hlo/opcodes.def"
#undef XJITC_OP

}  // namespace xjitc::shape_rules
