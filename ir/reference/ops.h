// The interpreter's function for each opcode that computes or moves data.

#pragma once

#include <optional>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc::interpreter {

// Runs the computations that an op calls.
class Caller {
 public:
  virtual const Module& module() const = 0;
  // If the call fails it gives zeros, and the run ends with the error after the op returns.
  virtual Literal Call(ComputationId callee, std::vector<Literal> arguments) = 0;

 protected:
  ~Caller() = default;
};

// An instruction and the values of its operands.
struct Op {
  const Instruction& instruction;
  const std::vector<Literal>& operands;
  Caller& caller;

  const Shape& shape() const { return instruction.shape; }
  const Dims& dims(int64_t operand) const { return operands[operand].shape().dims; }
  template <typename T>
  const T& attrs() const {
    return instruction.as<T>();
  }
  // The result, from its arrays: a tuple of them, or the only one.
  Literal Pack(std::vector<Literal> arrays) const {
    return shape().is_tuple() ? Literal::Tuple(std::move(arrays)) : std::move(arrays[0]);
  }
};

// elementwise.cc
Literal Elementwise(const Op& op);
Literal Map(Caller& caller, ComputationId function, const std::vector<Literal>& arrays);

// movement.cc
Literal Iota(const Op& op);
Literal Broadcast(const Op& op);
Literal Reverse(const Op& op);
Literal Slice(const Op& op);
Literal Pad(const Op& op);
Literal Concatenate(const Op& op);
Literal DynamicSlice(const Op& op);
Literal DynamicUpdateSlice(const Op& op);
Literal BitcastConvert(const Op& op);
// The operand's literal must have the layout of its instruction.
absl::StatusOr<Literal> Bitcast(const Op& op);

// gather_scatter.cc
Literal Gather(const Op& op);
Literal Scatter(const Op& op);

// reductions.cc
Literal Reduce(const Op& op);
Literal ReduceWindow(const Op& op);
Literal SelectAndScatter(const Op& op);
Literal Scan(const Op& op);
Literal BatchNorm(const Op& op);

// sorting.cc
Literal Sort(const Op& op);
// The first `count` elements of each sorted row.
std::vector<Literal> SortedPrefix(Caller& caller, std::vector<Literal> arrays,
                                  const SortAttrs& attrs, int64_t count);
Literal TopK(const Literal& array, const TopKAttrs& attrs);

// contractions.cc
Literal Dot(const Op& op);
Literal RaggedDot(const Op& op);
Literal ScaledDot(const Op& op);
Literal Convolution(const Op& op);

// fft.cc
Literal Fft(const Op& op);

// random.cc. `counter` is the program's hidden state.
Literal RngBitGenerator(const Op& op);
Literal Rng(const Op& op, __uint128_t& counter);
Literal RngGetAndUpdateState(const Op& op, __uint128_t& counter);
Literal Threefry2x32(const Op& op);

// custom_calls.cc. Nothing, if the target is not one that xjitc knows.
std::optional<absl::StatusOr<Literal>> KnownCustomCall(const Op& op);

}  // namespace xjitc::interpreter
