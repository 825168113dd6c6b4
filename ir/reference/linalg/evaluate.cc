#include "ir/reference/linalg/evaluate.h"

#include "ir/definitions/linalg/expand.h"
#include "ir/reference/expansion.h"
#include "ir/reference/linalg/reference.h"

namespace xjitc {
namespace {

// A batch of matrices, vectors or numbers, as the routines pass it. Its elements are complex if
// its type is, or if they come in pairs.
class Batch {
 public:
  Batch(const Literal& literal, int64_t own_rank, bool is_last) : shape_(literal.shape()) {
    Dims dims = shape_.dims;
    if (is_last) std::ranges::rotate(dims, dims.end() - 1);
    parts_ = IsComplex(shape_.type) || shape_.rank() > own_rank + 1 ? 2 : 1;
    count_ = dims[0];
    columns_ = own_rank == 2 ? dims[1] : 1;
    rows_ = own_rank > 0 ? dims[own_rank] : 1;
    member_stride_ = is_last ? 1 : rows_ * columns_ * parts_;
    element_stride_ = is_last ? count_ : parts_;
    numbers_ = literal.Reinterpret(
        Shape::Array(RealType(shape_.type), {count_ * rows_ * columns_ * parts_}));
  }

  int64_t count() const { return count_; }
  bool is_complex() const { return parts_ == 2; }
  Literal ToLiteral() const { return numbers_.Reinterpret(shape_); }

  template <typename T>
  Dense<T> Get(int64_t member) const {
    Dense<T> matrix(rows_, columns_);
    int64_t at = member * member_stride_;
    for (T& element : matrix.elements) {
      element = IsFloat(numbers_.shape().type) ? numbers_.GetDouble(at)
                                               : static_cast<double>(numbers_.GetInteger(at));
      if constexpr (!std::is_same_v<T, double>) {
        if (is_complex()) element.imag(numbers_.GetDouble(at + 1));
      }
      at += element_stride_;
    }
    return matrix;
  }

  template <typename T>
  void Set(int64_t member, const Dense<T>& matrix) {
    int64_t at = member * member_stride_;
    for (T element : matrix.elements) {
      if (IsFloat(numbers_.shape().type)) {
        numbers_.SetDouble(at, std::real(element));
      } else {
        numbers_.SetInteger(at, static_cast<int64_t>(std::real(element)));
      }
      if (is_complex()) numbers_.SetDouble(at + 1, std::imag(element));
      at += element_stride_;
    }
  }

 private:
  Shape shape_;
  Literal numbers_;
  int64_t parts_;
  int64_t rows_;
  int64_t columns_;
  int64_t count_;
  int64_t member_stride_;
  int64_t element_stride_;
};

template <typename T>
absl::Status SolveEach(Routine routine, const Instruction& call, const std::vector<Batch>& inputs,
                       std::vector<Batch>& outputs) {
  bool is_single = RealType(call.shape.elements[0].type) == kF32;
  for (int64_t member = 0; member < inputs[0].count(); ++member) {
    ReferenceProblem<T> problem = {call.backend_config, is_single ? 0x1p-23 : 0x1p-52};
    for (const Batch& input : inputs) problem.inputs.push_back(input.Get<T>(member));
    for (const Batch& output : outputs) problem.outputs.push_back(output.Get<T>(member));
    if (absl::Status status = SolveByReference(routine, problem); !status.ok()) {
      return ErrorAt(call, "%s", status.message());
    }
    for (size_t i = 0; i < outputs.size(); ++i) outputs[i].Set(member, problem.outputs[i]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Literal> EvaluateRoutine(const Instruction& call,
                                        const std::vector<Literal>& operands) {
  std::vector<Shape> shapes;
  for (const Literal& operand : operands) shapes.push_back(operand.shape());
  ASSIGN_OR_RETURN(Routine routine, MatchRoutine(call, shapes));
  auto [operand_ranks, result_ranks] = OwnRanks(routine);
  std::vector<Batch> inputs;
  std::vector<Batch> outputs;
  for (size_t i = 0; i < operands.size(); ++i)
    inputs.emplace_back(operands[i], operand_ranks[i], HasBatchLast(call));
  for (size_t i = 0; i < result_ranks.size(); ++i) {
    outputs.emplace_back(Literal(call.shape.elements[i]), result_ranks[i], HasBatchLast(call));
  }
  auto* solve = inputs[0].is_complex() ? SolveEach<std::complex<double>> : SolveEach<double>;
  RETURN_IF_ERROR(solve(routine, call, inputs, outputs));
  std::vector<Literal> results;
  for (const Batch& output : outputs) results.push_back(output.ToLiteral());
  return Literal::Tuple(std::move(results));
}

}  // namespace

bool CanEvaluateLinearAlgebra(const Instruction& instruction) {
  return CallsRoutine(instruction) || IsLinearAlgebra(instruction);
}

absl::StatusOr<Literal> EvaluateLinearAlgebra(const Instruction& instruction,
                                              const std::vector<Literal>& operands) {
  if (CallsRoutine(instruction)) return EvaluateRoutine(instruction, operands);
  return EvaluateExpansion(instruction, operands,
                           [](Tensor op) { return ExpandLinearAlgebra(op, CallRuntime); });
}

}  // namespace xjitc
