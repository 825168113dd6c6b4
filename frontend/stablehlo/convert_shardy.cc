// Shardy's operations. A manual computation takes the form that it has in JAX's HLO. All others
// only say where a whole array lies, and so give their operand.

#include "frontend/stablehlo/converters.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/mlir/print_attribute.h"
#include "ir/rewrite/ops.h"
#include "ir/support/limits.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;

Results ConvertHint(Op& op) {
  for (const mlir::Field& attribute : op.operation().attributes) op.Take(attribute.key);
  op.operands.resize(std::min(op.operands.size(), op.results.size()));
  return op.operands;
}

Results ConvertNamedComputation(Op& op) {
  for (const char* name : {"name", "in_shardings", "out_shardings"}) op.Take(name);
  if (op.operation().regions.size() != 1) return op.Error("needs one region");
  return op.importer().Inline(op.frame(), op.operation(), op.operation().regions[0], op.operands);
}

// Text has a list in brackets, or that inside the attribute's name; bytecode has the bare list.
mlir::Fields TakeList(Op& op, absl::string_view name) {
  const Attribute* list = op.Take(name);
  if (list != nullptr && list->bracket == '<' && list->fields.size() == 1) list = list->At(0);
  if (list == nullptr || !list->Is(Attribute::Kind::kGroup)) op.Reject(name, "a list");
  return list != nullptr ? list->fields : mlir::Fields();
}

// `{"a", "b"}`, without the parts of axes and the marks that only guide a partitioner.
std::string AxesText(const mlir::Fields& axes) {
  std::vector<std::string> names;
  for (const mlir::Field& axis : axes) {
    if (axis.value->Is(Attribute::Kind::kString)) names.push_back(mlir::Quoted(axis.value->text));
  }
  return "{" + absl::StrJoin(names, ", ") + "}";
}

// Notes the mesh that `reference` names or is, for the module's attribute.
const Attribute* UseMesh(Op& op, const Attribute& reference, std::string& name) {
  const mlir::Operation* named = op.importer().FindSymbol(reference.text);
  const Attribute* mesh = named != nullptr ? mlir::Find(named->attributes, "mesh") : &reference;
  if (mesh == nullptr || mesh->fields.empty()) return nullptr;
  Attribute plain = *mesh;
  plain.text = "#sdy.mesh";
  std::string text = mlir::PrintAttribute(plain).value_or("");
  std::map<std::string, std::string>& meshes = op.importer().meshes();
  name = meshes.emplace(text, absl::StrCat("mesh", meshes.size())).first->second;
  return mesh;
}

// One side of a manual computation.
struct Boundary {
  std::string shardings;
  std::vector<Dims> tile_counts;  // For each value, along each dimension.
};

Boundary ReadBoundary(Op& op, absl::string_view attribute, const mlir::Fields& manual) {
  Boundary boundary;
  std::vector<std::string> texts;
  for (const auto& [key, sharding] : TakeList(op, attribute)) {
    std::string name;
    const Attribute* mesh =
        sharding->fields.size() >= 2 ? UseMesh(op, *sharding->At(0), name) : nullptr;
    if (mesh == nullptr) {
      op.Reject(attribute, "shardings over a mesh of the module");
      break;
    }
    Dims& counts = boundary.tile_counts.emplace_back();
    std::vector<std::string> dimensions;
    for (const mlir::Field& dimension : sharding->At(1)->fields) {
      if (!dimension.value->Is(Attribute::Kind::kGroup)) continue;
      dimensions.push_back(AxesText(dimension.value->fields));
      int64_t& count = counts.emplace_back(1);
      for (const mlir::Field& axis : dimension.value->fields) {
        const Attribute* size = mesh->At(0)->Find(axis.value->text);
        auto is_this = [&](const mlir::Field& other) {
          return other.value->text == axis.value->text;
        };
        if (size == nullptr || std::ranges::none_of(manual, is_this)) continue;
        count =
            std::min(count * std::clamp<int64_t>(size->AsInteger().value_or(1), 1, kMaxInstances),
                     kMaxInstances);
      }
    }
    const Attribute* unreduced = sharding->Find("unreduced");
    texts.push_back(absl::StrCat(
        "<@", name, ", [", absl::StrJoin(dimensions, ", "), "]",
        unreduced != nullptr ? ", unreduced=" + AxesText(unreduced->fields) : "", ">"));
  }
  boundary.shardings = "#sdy.sharding_per_value<[" + absl::StrJoin(texts, ", ") + "]>";
  return boundary;
}

enum class Side : uint8_t { kEnter, kLeave };

absl::StatusOr<Tensors> Cross(Op& op, Side side, const mlir::Fields& manual,
                              const Tensors& values) {
  bool enters = side == Side::kEnter;
  Boundary boundary = ReadBoundary(op, enters ? "in_shardings" : "out_shardings", manual);
  RETURN_IF_ERROR(op.status());
  if (boundary.tile_counts.size() != values.size())
    return op.Error("needs a sharding for each operand and result");
  std::vector<Shape> shapes = ShapesOf(values);
  for (size_t i = 0; i < shapes.size(); ++i) {
    Dims& sizes = shapes[i].dims;
    const Dims& counts = boundary.tile_counts[i];
    if (counts.size() != sizes.size())
      return op.Error("has a sharding whose rank is not that of %s", shapes[i].ToString());
    for (size_t j = 0; j < sizes.size(); ++j)
      sizes[j] = enters ? sizes[j] / counts[j] : sizes[j] * counts[j];
  }
  op.annotations().frontend_attributes = {
      {enters ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings", boundary.shardings},
      {"xla.sdy.manual_axes", "#sdy<manual_axes" + AxesText(manual) + ">"}};
  CustomCallAttrs attrs = {
      .target = enters ? "xla.sdy.GlobalToLocalShape" : "xla.sdy.LocalToGlobalShape",
      .has_side_effect = true};
  ASSIGN_OR_RETURN(Tensor crossed, op.Emit(kCustomCall, values, attrs, Shape::Tuple(shapes)));
  return Untuple(crossed);
}

Results ConvertManualComputation(Op& op) {
  const mlir::Operation& operation = op.operation();
  if (operation.regions.size() != 1) return op.Error("needs one region");
  mlir::Fields manual = TakeList(op, "manual_axes");
  FrontendAttributes own = op.annotations().frontend_attributes;
  ASSIGN_OR_RETURN(Tensors tiles, Cross(op, Side::kEnter, manual, op.operands));
  std::vector<Facts> known;  // Symbolic sizes are passed as scalars.
  for (Tensor operand : op.operands)
    known.push_back(operand.rank() == 0 ? op.frame().FactsOf(operand) : Facts());
  ASSIGN_OR_RETURN(Importer::Callee body,
                   op.importer().Outline("shmap_body", operation, operation.regions[0], &op.frame(),
                                         ShapesOf(tiles), known));
  op.annotations().frontend_attributes = own;
  ASSIGN_OR_RETURN(Tensor call, op.Emit(kCall, tiles, CallAttrs{body.id}));
  return Cross(op, Side::kLeave, manual, body.results.size() == 1 ? Tensors{call} : Untuple(call));
}

constexpr Converter kConverters[] = {
    // A portable artifact has these between its own types and those of Shardy.
    {"builtin.unrealized_conversion_cast", ConvertHint},
    {"sdy.data_flow_edge", ConvertHint},
    {"sdy.manual_computation", ConvertManualComputation},
    {"sdy.named_computation", ConvertNamedComputation},
    {"sdy.propagation_barrier", ConvertHint},
    {"sdy.reshard", ConvertHint},
    {"sdy.sharding_constraint", ConvertHint},
    {"sdy.sharding_group", ConvertHint},
};

}  // namespace

std::span<const Converter> ShardyConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
