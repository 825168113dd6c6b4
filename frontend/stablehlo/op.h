// One operation that is being imported: its operands as HLO, its attributes, and ways to emit.
//
// Attributes are flat, as VHLO has them, and each must be taken once: one that is left over and
// could change a result is an error. An attribute that is missing or of the wrong kind reads as
// zero, and the next `Emit` reports it.

#pragma once

#include "frontend/stablehlo/importer.h"

namespace xjitc::stablehlo {

using Results = absl::StatusOr<Tensors>;

class Op {
 public:
  Op(Importer& importer, Frame& frame, const mlir::Operation& operation, Tensors operands);

  // A converter may change these three, and hand the op to another.
  std::string name;
  Tensors operands;
  std::vector<Shape> results;  // As declared: a symbolic size is `Shape::kUnbounded`.

  Importer& importer() const { return importer_; }
  Frame& frame() const { return frame_; }
  mlir::Pool& pool() const { return importer_.document().pool; }
  const mlir::Operation& operation() const { return operation_; }

  const absl::Status& status() const { return status_; }
  // The message continues a sentence whose subject is the operation.
  template <typename... Args>
  Diagnostic Error(const absl::FormatSpec<Args...>& format, const Args&... args) const {
    Instruction subject = prototype_;
    subject.name = operation_.name;
    return ErrorAt(subject, format, args...);
  }
  void Fail(absl::Status error) { status_.Update(std::move(error)); }
  // That `name` must be `what`.
  void Reject(absl::string_view name, absl::string_view what);
  // That it has so many operands, all arrays, and results. Any other error so far comes first.
  absl::Status Expect(size_t operand_count, size_t result_count) const;

  bool Has(absl::string_view name) const { return mlir::Find(attributes_, name) != nullptr; }
  void Set(absl::string_view name, const mlir::Attribute* value);
  // Null if it is absent.
  const mlir::Attribute* Take(absl::string_view name);
  // Those of a list or a dictionary, which may be absent.
  mlir::Fields TakeFields(absl::string_view name);
  int64_t Integer(absl::string_view name, std::optional<int64_t> otherwise = std::nullopt);
  Dims Integers(absl::string_view name);  // Empty if it is absent.
  bool Flag(absl::string_view name);
  std::string Text(absl::string_view name);
  // The value of an operand that gives sizes.
  Dims KnownIntegers(Tensor operand);
  // The next of its regions, as a computation. A custom call has its `called_computations` instead.
  ComputationId NextRegion();
  std::vector<ComputationId> CalledComputations();
  // The function of that name, which has a body.
  absl::StatusOr<const mlir::Operation*> Function(const std::string& function) const;

  // Of its only result, or else a tuple.
  Shape Declared() const;
  Annotations& annotations() { return annotations_; }
  // An instruction that stands for the operation, with its annotations.
  absl::StatusOr<Tensor> Emit(Opcode opcode, const Tensors& inputs, Attrs attrs = {},
                              Shape declared = {}, std::string backend_config = "");
  // Its results, from the one value that stands for them.
  Results Split(const absl::StatusOr<Tensor>& value) const;

  // Checks what its converter gave, and that no attribute is left.
  absl::Status Finish(const Tensors& values) const;

 private:
  void Flatten(const mlir::Field& field);
  void ReadAnnotations();

  Importer& importer_;
  Frame& frame_;
  const mlir::Operation& operation_;
  Builder::Scope scope_;
  Instruction prototype_;
  Annotations annotations_;
  mlir::Fields attributes_;
  size_t regions_taken_ = 0;
  absl::Status status_;
};

// Whether no result can depend on an attribute of this name, on an operation, an argument or a
// module.
bool IsHarmless(absl::string_view attribute);

// Nothing unless `dictionary` holds only what can be written as text.
std::optional<FrontendAttributes> ReadFrontendAttributes(const mlir::Attribute& dictionary);

}  // namespace xjitc::stablehlo
