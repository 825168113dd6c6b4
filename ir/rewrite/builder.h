// Builds a computation, one instruction at a time. `ops.h` has a function for each common op.
//
// What a new instruction inherits comes from the enclosing scopes:
//
//   Builder::Scope scope(builder);
//   scope.Prefix("softmax").Request(Place::Host()).After(barrier);
//   Tensor e = Exp(x - peak);  // Named "softmax.exponential", on the host, after the barrier.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc {

class Builder;

// An instruction of a computation under construction, seen as the value that it gives.
class Tensor {
 public:
  Tensor() = default;
  Tensor(Builder& builder, InstId id) : builder_(&builder), id_(id) {}

  bool valid() const { return builder_ != nullptr; }
  Builder& builder() const { return *builder_; }
  InstId id() const { return id_; }
  const Instruction& instruction() const;
  Opcode opcode() const { return instruction().opcode; }
  template <typename T>
  const T& attrs() const {
    return instruction().as<T>();
  }
  Tensor operand(int64_t i) const { return {*builder_, instruction().operands[i]}; }
  std::vector<Tensor> operands() const;

  const Shape& shape() const { return instruction().shape; }
  ElementType type() const { return shape().type; }
  const Dims& dims() const { return shape().dims; }
  int64_t rank() const { return shape().rank(); }
  // A negative `dimension` counts from the end.
  int64_t dim(int64_t dimension) const {
    return dims()[dimension < 0 ? dimension + rank() : dimension];
  }

 private:
  Builder* builder_ = nullptr;
  InstId id_;
};
using Tensors = std::vector<Tensor>;

class Builder {
 public:
  class Scope;

  Builder(Module& module, std::string name);
  Builder(const Builder&) = delete;
  Builder& operator=(const Builder&) = delete;
  virtual ~Builder() = default;

  Module& module() const { return module_; }
  const Computation& computation() const { return computation_; }

  // A new instruction. `declared` gives what shape inference cannot: see `InferShape`. Operands
  // that do not fit are a bug in the caller.
  Tensor Op(Opcode opcode, const Tensors& operands, Attrs attrs = {}, Shape declared = {});
  // `original`, which may belong to any computation of the module, with new operands and its own
  // shape, name and annotations. Its control predecessors are left to the caller's scope.
  Tensor Copy(const Instruction& original, const Tensors& operands);
  // Adds an instruction whose shape is final and whose references are to this computation. The
  // scope fills in what it leaves unset.
  virtual Tensor Add(Instruction instruction);

  // The next parameter.
  Tensor Parameter(Shape shape, std::string name = "");
  // Copies the body of `callee`, with `arguments` for its parameters, and gives its result.
  Tensor Inline(const Computation& callee, const Tensors& arguments);

  // Adds the computation to the module. The builder is spent.
  ComputationId Finish(Tensor root);
  // Like `Finish`, but hands the computation over instead.
  Computation Release(Tensor root);

 protected:
  // What a scope sets.
  struct Defaults {
    std::string prefix;
    Place requested;
    Place assigned;
    std::vector<InstId> control_predecessors;
    Location location;
    std::shared_ptr<const Annotations> annotations;
    std::string origin_name;
    bool infer_shapes = true;
  };

  Module& module_;
  Computation computation_;
  Defaults defaults_;
  int64_t parameter_count_ = 0;
};

// Changes what the builder's new instructions inherit, until it is destroyed.
class Builder::Scope {
 public:
  explicit Scope(Builder& builder) : builder_(builder), saved_(builder.defaults_) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { builder_.defaults_ = std::move(saved_); }

  Scope& Prefix(absl::string_view prefix);
  Scope& Request(Place place);
  Scope& Assign(Place place);
  // Takes the requested and assigned places of `other`.
  Scope& ColocateWith(Tensor other);
  // Adds a control dependency. Any instruction will do, also one with no results.
  Scope& After(Tensor predecessor);
  // New instructions stand for `original`: they take its name, location, metadata and places.
  Scope& DerivedFrom(const Instruction& original);
  // `Op` takes the declared shape on trust.
  Scope& WithoutShapeInference();

 private:
  Builder& builder_;
  Defaults saved_;
};

inline const Instruction& Tensor::instruction() const { return builder_->computation()[id_]; }

}  // namespace xjitc
