// Custom calls, among them those that stand for operations which StableHLO lacks.

#include "frontend/stablehlo/converters.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "frontend/canonical.h"
#include "ir/mlir/print_attribute.h"
#include "ir/rewrite/ops.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;

// JAX states the constraints on symbolic sizes this way. The message refers to the other operands.
Results CheckAssertion(Op& op) {
  std::string message = op.Text("error_message");
  if (op.operands.empty()) return op.Error("needs a condition");
  if (Dims holds = op.frame().FactsOf(op.operands[0]).elements; holds.size() == 1) {
    std::string rule = message.substr(0, message.find(" Using the following"));
    rule = rule.substr(0, rule.find(" Please see"));
    rule = rule.substr(0, rule.rfind(". ", rule.find('{')));
    if (op.frame().ranged()->algebra().Require(holds[0], rule)) return Tensors();
  }
  if (op.frame().ranged() && op.frame().Known(op.operands[0]) != nullptr &&
      op.KnownIntegers(op.operands[0]) != Dims{1}) {
    return ErrorAt(op.operation().location,
                   "no sizes in these ranges keep a rule of the exported function: %s",
                   message.substr(0, message.find(" Using the following")));
  }
  if (op.KnownIntegers(op.operands[0]) == Dims{1}) return Tensors();
  for (size_t i = 1; i < op.operands.size(); ++i) {
    Dims value = op.KnownIntegers(op.operands[i]);
    if (value.size() == 1)
      absl::StrReplaceAll({{absl::StrCat("{", i - 1, "}"), absl::StrCat(value[0])}}, &message);
  }
  RETURN_IF_ERROR(op.status());
  return ErrorAt(op.operation().location, "the sizes break a rule of the exported function: %s",
                 message.substr(0, message.find(" Please see")));
}

// In a polymorphic module, an operand at the end gives the sizes of each result.
void TakeResultSizes(Op& op) {
  Dims positions = op.Integers("indices_of_shape_operands");
  if (positions.empty()) return;
  auto first = std::ssize(op.operands) - std::ssize(positions);
  bool is_wrapped = op.results.size() == 1 && op.results[0].is_tuple();
  std::vector<Shape>& results = is_wrapped ? op.results[0].elements : op.results;
  if (first < 0 || positions != Sequence(first, std::ssize(op.operands)) ||
      positions.size() != results.size()) {
    return op.Reject("indices_of_shape_operands", "the last operands, one for each result");
  }
  for (size_t i = 0; i < results.size(); ++i)
    results[i].dims = op.KnownIntegers(op.operands[positions[i]]);
  op.operands.resize(first);
}

// There may be layouts for operands that gave sizes, too.
void ApplyLayouts(Op& op, absl::string_view name, std::vector<Shape>& shapes) {
  mlir::Fields layouts = op.TakeFields(name);
  if (!layouts.empty() && layouts.size() < shapes.size())
    return op.Reject(name, "a layout for each array");
  for (size_t i = 0; i < shapes.size(); ++i) {
    shapes[i].layout = layouts.empty() ? Dims() : layouts[i].value->AsIntegers().value_or(Dims{-1});
    absl::Status status =
        shapes[i].is_tuple() ? absl::OkStatus() : CanonicalizeArrayShape(shapes[i]);
    if (!status.ok()) op.Fail(op.Error("is not valid: %s", status.message()));
  }
}

// JAX gives a dictionary another name, and then leaves the `api_version` unsaid.
std::string TakeConfig(Op& op, CustomCallAttrs& attrs) {
  const Attribute* config = op.Take("backend_config");
  if (const Attribute* dictionary = op.Take("mhlo.backend_config")) config = dictionary;
  if (config == nullptr || config->Is(Attribute::Kind::kString))
    return config != nullptr ? config->text : "";
  attrs.api_version = CustomCallApi::kTypedFfi;
  std::optional<std::string> text = mlir::PrintAttribute(*config);
  if (!text) op.Reject("backend_config", "made of numbers, strings, arrays and dictionaries");
  return std::move(text).value_or("");
}

// For a call that stands for an operation.
void DropCallAttributes(Op& op) {
  for (const char* name :
       {"api_version", "backend_config", "has_side_effect", "mhlo.backend_config",
        "operand_layouts", "output_operand_aliases", "result_layouts"}) {
    op.Take(name);
  }
  for (const auto& [key, value] : op.TakeFields("mhlo.attributes")) op.Set(key, value);
}

Results ConvertCustomCall(Op& op) {
  std::string target = op.Text("call_target_name");
  TakeResultSizes(op);
  RETURN_IF_ERROR(op.status());
  if (target == "stablehlo.dynamic_approx_top_k" && !op.operands.empty()) {
    target = "ApproxTopK";
    op.operands.pop_back();  // The results' sizes say as much.
  }
  std::optional<std::string> native =
      target.starts_with("stablehlo.dynamic_") ? target : NativeOperation(target);
  if (native || target == "shape_assertion") {
    DropCallAttributes(op);
    op.name = native.value_or(op.name);
    Results results = native ? Convert(op) : CheckAssertion(op);
    op.Take("called_computations");
    return results;
  }
  op.Set("call_target_name", op.pool().Text(Attribute::Kind::kString, target));
  auto attrs = std::get<CustomCallAttrs>(TakeAttrs(kCustomCall, op));
  std::string config = TakeConfig(op, attrs);
  std::vector<Shape> operands = ShapesOf(op.operands);
  ApplyLayouts(op, "operand_layouts", operands);
  bool is_wrapped = op.results.size() == 1 && op.results[0].is_tuple();
  ApplyLayouts(op, "result_layouts", is_wrapped ? op.results[0].elements : op.results);
  auto is_turned = [](const Shape& shape) { return !shape.layout.empty(); };
  if (std::ranges::any_of(Shape::Tuple(Join(operands, op.results)).Arrays(), is_turned))
    attrs.operand_layout_constraints = operands;
  return op.Split(op.Emit(kCustomCall, op.operands, attrs, op.Declared(), std::move(config)));
}

constexpr Converter kConverters[] = {
    {"stablehlo.custom_call", ConvertCustomCall},
};

}  // namespace

std::span<const Converter> CustomCallConverters() { return kConverters; }

}  // namespace xjitc::stablehlo
