#include "frontend/stablehlo/importer.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "frontend/stablehlo/converters.h"
#include "ir/rewrite/ops.h"
#include "ir/support/limits.h"
#include "ir/support/name_words.h"
#include "llvm/ADT/ScopeExit.h"

namespace xjitc::stablehlo {
namespace {

bool IsReturn(const mlir::Operation& operation) { return operation.name.ends_with(".return"); }

absl::StatusOr<Tensors> FindAll(Frame& frame, const mlir::Operation& user) {
  Tensors values;
  for (mlir::ValueId id : user.operands) {
    std::optional<Tensor> value = frame.Find(id);
    if (!value) {
      return ErrorAt(user.location,
                     "`%s` uses a value from outside its region, which here must be a constant",
                     user.name);
    }
    values.push_back(*value);
  }
  return values;
}

// Equal sizes must have equal bounds, however each was arrived at.
absl::Status Tighten(Frame& frame, const mlir::Operation& user, Tensors& values) {
  if (frame.ranged() == nullptr) return absl::OkStatus();
  if (frame.refused()) {
    return ErrorAt(user.location, "`%s` cannot take an array with a ranged size", user.name)
        .Hint("fix that size, as in `--dim n=8`, or pad the array to a fixed size first");
  }
  for (Tensor& value : values) {
    Dims sizes = frame.FactsOf(value).sizes;
    if (Contains(sizes, SizeAlgebra::kUnknown)) {
      return ErrorAt(user.location, "`%s` has a size that does not follow from the ranged ones",
                     user.name);
    }
    if (sizes.empty()) continue;
    Padded padded = Padded::Of(value);
    bool is_tight = frame.ranged()->Bounds(sizes) == value.dims();
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (!padded.sizes[d].valid()) continue;
      is_tight &= !frame.ranged()->algebra().AsConstant(sizes[d]) &&
                  padded.sizes[d].id() == frame.ranged()->Emit(sizes[d]).id();
    }
    if (!is_tight) value = frame.ranged()->WithSizes(padded.data, sizes);
  }
  return absl::OkStatus();
}

}  // namespace

Importer::Importer(mlir::Document& document, const mlir::Region& body, Module& module)
    : document_(document), module_(module), origins_(module.source_tables) {
  for (const mlir::Operation& operation : body.operations)
    symbols_[TextOf(operation.attributes, "sym_name")] = &operation;
}

const mlir::Operation* Importer::FindSymbol(const std::string& name) const {
  auto found = symbols_.find(name);
  return found != symbols_.end() ? found->second : nullptr;
}

absl::StatusOr<Tensors> Importer::Inline(Frame& frame, const mlir::Operation& owner,
                                         const mlir::Region& region, const Tensors& arguments) {
  if (depth_ >= kMaxCallDepth) {
    return ErrorAt(owner.location, "calls and regions nest deeper here than the limit of %d",
                   kMaxCallDepth)
        .Hint("HLO has no recursion: use `while`");
  }
  ++depth_;
  llvm::scope_exit leave([&] { --depth_; });
  if (region.arguments.size() != arguments.size()) {
    return ErrorAt(owner.location, "`%s` takes %d arguments, but gets %d", owner.name,
                   region.arguments.size(), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    ASSIGN_OR_RETURN(Shape declared, ShapeOf(*document_[region.arguments[i]].type, owner));
    if (!Fits(arguments[i].shape(), declared)) {
      return ErrorAt(owner.location, "`%s` takes %s as argument %d, but gets %s", owner.name,
                     declared.ToString(), i, arguments[i].shape().ToString());
    }
    frame.Bind(region.arguments[i], arguments[i]);
  }
  for (const mlir::Operation& operation : region.operations) {
    if (IsReturn(operation) && &operation == &region.operations.back())
      return FindAll(frame, operation);
    RETURN_IF_ERROR(Import(frame, operation));
  }
  return ErrorAt(owner.location, "`%s` has a body that does not end in a return", owner.name);
}

absl::Status Importer::Import(Frame& frame, const mlir::Operation& operation) {
  if (count_ > kMaxInlinedInstructions) {
    return ErrorAt(operation.location, "the module has more than the limit of %d operations",
                   kMaxInlinedInstructions);
  }
  ASSIGN_OR_RETURN(Tensors operands, FindAll(frame, operation));
  RETURN_IF_ERROR(Tighten(frame, operation, operands));
  Op op(*this, frame, operation, std::move(operands));
  RETURN_IF_ERROR(op.status());
  ASSIGN_OR_RETURN(Tensors results, Convert(op));
  RETURN_IF_ERROR(Tighten(frame, operation, results));
  RETURN_IF_ERROR(op.Finish(results));
  for (size_t i = 0; i < results.size(); ++i) frame.Bind(operation.results[i], results[i]);
  return absl::OkStatus();
}

absl::StatusOr<Importer::Callee> Importer::Outline(const std::string& name,
                                                   const mlir::Operation& owner,
                                                   const mlir::Region& region, Frame* outer,
                                                   const std::optional<std::vector<Shape>>& shapes,
                                                   const std::vector<Facts>& facts,
                                                   SizeAlgebra* algebra) {
  Frame frame(module_, absl::StrCat(name, ".", NextNumber()), outer);
  Builder::Scope scope(frame);
  scope.DerivedFrom(Prototype(owner, "value"));
  Tensors arguments;
  for (size_t i = 0; i < (shapes ? shapes->size() : region.arguments.size()); ++i) {
    ASSIGN_OR_RETURN(Shape shape,
                     shapes ? (*shapes)[i] : ShapeOf(*document_[region.arguments[i]].type, owner));
    ASSIGN_OR_RETURN(arguments.emplace_back(),
                     frame.CheckedParameter(shape, absl::StrCat("argument.", i)));
  }
  if (algebra != nullptr) {
    Tensors sizes(algebra->sizes().ranges.size());
    for (Tensor& size : sizes) size = frame.Parameter(Shape::Array(kS32), "size");
    frame.TakeRangedSizes(*algebra, std::move(sizes));
  }
  for (size_t i = 0; i < facts.size(); ++i) arguments[i] = frame.Assume(arguments[i], facts[i]);
  ASSIGN_OR_RETURN(Tensors results, Inline(frame, owner, region, arguments));
  Callee callee;
  for (Tensor& result : results) {
    callee.results.push_back(frame.FactsOf(result));
    result = frame.Static(result);
  }
  ASSIGN_OR_RETURN(Tensor root, OneOrTuple(frame, results));
  callee.id = frame.Finish(root);
  return callee;
}

absl::StatusOr<Importer::Callee> Importer::Specialize(const mlir::Operation& function,
                                                      const Frame& caller,
                                                      const Tensors& arguments) {
  std::vector<Facts> facts;
  std::vector<Shape> shapes;
  std::string key = caller.ranged() ? "ranged" : "";
  for (Tensor argument : arguments) {
    const auto& [value, elements, sizes] =
        facts.emplace_back(is_polymorphic_ ? caller.FactsOf(argument) : Facts());
    absl::StrAppend(&key, shapes.emplace_back(caller.Static(argument).shape()).ToString(),
                    absl::StrJoin(elements, ","), "/", absl::StrJoin(sizes, ","),
                    value ? "=" : ";");
    if (value)
      key.append(reinterpret_cast<const char*>(value->bytes().data()), value->bytes().size());
  }
  if (auto found = callees_.find({&function, key}); found != callees_.end()) return found->second;
  std::string name = JoinWords(TextOf(function.attributes, "sym_name"));
  ASSIGN_OR_RETURN(Callee callee,
                   Outline(name, function, function.regions[0], nullptr, shapes, facts,
                           caller.ranged() ? &caller.ranged()->algebra() : nullptr));
  return callees_[{&function, key}] = callee;
}

Instruction Prototype(const mlir::Operation& owner, const std::string& name) {
  return {.name = name, .location = owner.location};
}

absl::StatusOr<Tensor> OneOrTuple(Frame& frame, const Tensors& values) {
  return values.size() == 1 ? values[0] : frame.CheckedTuple(values);
}

absl::StatusOr<Shape> ShapeOf(const mlir::Attribute& type, const mlir::Operation& owner) {
  if (type.shape) return *type.shape;
  if (type.Is(mlir::Attribute::Kind::kOpaque))
    return ErrorAt(owner.location, "`%s` has %s", owner.name, type.text);
  if (absl::StartsWith(type.text, "!quant.")) {
    return ErrorAt(owner.location, "`%s` has a quantized type, which xjitc does not take",
                   owner.name)
        .Hint("export with integer types, and with the scales as arithmetic");
  }
  return ErrorAt(owner.location, "`%s` has a type that HLO lacks: %s", owner.name, type.text);
}

bool Fits(const Shape& shape, const Shape& declared) {
  auto is_same = [](int64_t size, int64_t stated) {
    return size == stated || stated == Shape::kUnbounded;
  };
  return shape.type == declared.type && std::ranges::equal(shape.dims, declared.dims, is_same) &&
         std::ranges::equal(shape.elements, declared.elements, Fits);
}

std::string TextOf(const mlir::Fields& attributes, absl::string_view key) {
  const mlir::Attribute* value = mlir::Find(attributes, key);
  return value != nullptr ? value->text : "";
}

}  // namespace xjitc::stablehlo
