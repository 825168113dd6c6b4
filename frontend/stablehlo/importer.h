// Imports the regions and functions of an MLIR module into an HLO module.
//
// All shapes are static by then, or padded to their bounds. In a polymorphic module a function is
// imported once for each set of shapes and known sizes that it is called with.

#pragma once

#include <map>

#include "frontend/stablehlo/frame.h"
#include "frontend/stablehlo/origins.h"

namespace xjitc::stablehlo {

class Importer {
 public:
  struct Callee {
    ComputationId id;
    std::vector<Facts> results;
  };

  // `body` is that of the MLIR module.
  Importer(mlir::Document& document, const mlir::Region& body, Module& module);

  mlir::Document& document() { return document_; }
  Module& module() { return module_; }
  Origins& origins() { return origins_; }
  void set_polymorphic() { is_polymorphic_ = true; }
  int64_t NextNumber() { return ++count_; }

  // The function or the mesh of that name, or null.
  const mlir::Operation* FindSymbol(const std::string& name) const;

  // Imports `region` of `owner` into `frame`, and gives what it returns.
  absl::StatusOr<Tensors> Inline(Frame& frame, const mlir::Operation& owner,
                                 const mlir::Region& region, const Tensors& arguments);
  // Makes it a computation with a parameter for each argument, whose shapes are `shapes` or else
  // as declared. `facts` are those of the first arguments. With `algebra`, the ranged sizes follow.
  absl::StatusOr<Callee> Outline(const std::string& name, const mlir::Operation& owner,
                                 const mlir::Region& region, Frame* outer,
                                 const std::optional<std::vector<Shape>>& shapes = std::nullopt,
                                 const std::vector<Facts>& facts = {},
                                 SizeAlgebra* algebra = nullptr);
  // `function` as `caller` calls it.
  absl::StatusOr<Callee> Specialize(const mlir::Operation& function, const Frame& caller,
                                    const Tensors& arguments);

  // Shardy's meshes that manual computations use, as text, and the name that each is given.
  std::map<std::string, std::string>& meshes() { return meshes_; }

 private:
  absl::Status Import(Frame& frame, const mlir::Operation& operation);

  mlir::Document& document_;
  Module& module_;
  Origins origins_;
  std::map<std::string, const mlir::Operation*> symbols_;
  std::map<std::pair<const mlir::Operation*, std::string>, Callee> callees_;
  std::map<std::string, std::string> meshes_;
  bool is_polymorphic_ = false;
  int64_t count_ = 0;
  int64_t depth_ = 0;
};

// Gives a computation's own instructions the place of the operation that it comes from.
Instruction Prototype(const mlir::Operation& owner, const std::string& name);

// What stands for all results of an operation or a region: the only one, or a tuple.
absl::StatusOr<Tensor> OneOrTuple(Frame& frame, const Tensors& values);

// The shape of `type`, or why HLO has none.
absl::StatusOr<Shape> ShapeOf(const mlir::Attribute& type, const mlir::Operation& owner);

// Whether `shape` is `declared`, where that states a size.
bool Fits(const Shape& shape, const Shape& declared);

// The string, symbol or word with that key, or nothing.
std::string TextOf(const mlir::Fields& attributes, absl::string_view key);

}  // namespace xjitc::stablehlo
