#include "frontend/stablehlo/op.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "frontend/canonical.h"
#include "frontend/proto/values.h"
#include "frontend/text/values.h"
#include "ir/mlir/print_attribute.h"
#include "ir/rewrite/ops.h"
#include "ir/support/name_words.h"

namespace xjitc::stablehlo {
namespace {

using mlir::Attribute;
using Kind = Attribute::Kind;

constexpr absl::string_view kHarmless[] = {
    // How XLA would lay out, place or tune something.
    "layout", "result_layout", "source_layout", "xla_shape", "result_tilings", "execution_thread",
    "no_inline", "inlineable", "mhlo.cross_program_prefetches", "mhlo.is_dynamic",
    "mhlo.is_same_data_across_replicas", "mhlo.layout_mode", "mhlo.memory_kind",
    "mhlo.original_value", "mhlo.parameter_replication", "mhlo.spmd_output_sharding",
    "mhlo.spmd_parameters_shardings", "mhlo.use_auto_spmd_partitioning",
    "mhlo.xla_entry_computation_parameter_layouts", "mhlo.xla_entry_computation_parameter_tiles",
    "mhlo.xla_entry_computation_result_layout", "mhlo.xla_entry_computation_result_tiles",
    "mhlo.version",
    // What follows from the types, or from other attributes.
    "arg_attrs", "res_attrs", "channel_type", "known_expanding_dimensions",
    "known_nonexpanding_dimensions", "resultSegmentSizes", "scan_dim_size", "sym_visibility",
    "version"};

// Those whose fields VHLO has as attributes of the operation.
constexpr absl::string_view kStructs[] = {"dimension_numbers", "dot_dimension_numbers",
                                          "ragged_dot_dimension_numbers",
                                          "scatter_dimension_numbers", "algorithm"};

// `[b, 0, f]x[0, i, o]->[b, 0, f]`, by the fields that VHLO has for it.
mlir::Fields ExpandLabels(const Attribute& labels, mlir::Pool& pool) {
  mlir::Fields fields;
  std::vector<absl::string_view> arrays = {"output", "kernel", "input"};
  for (const mlir::Field& part : labels.fields) {
    if (!part.value->Is(Kind::kGroup) || arrays.empty()) continue;
    const mlir::Fields& letters = part.value->fields;
    Dims spatial(std::max<size_t>(letters.size(), 2) - 2, -1);
    for (int64_t i = 0; i < std::ssize(letters); ++i) {
      const std::string& letter = letters[i].value->text;
      if (int64_t number = letters[i].value->AsInteger().value_or(-1);
          number >= 0 && number < std::ssize(spatial)) {
        spatial[number] = i;
        continue;
      }
      absl::string_view role = letter == "b"   ? "batch"
                               : letter == "f" ? "feature"
                               : letter == "i" ? "input_feature"
                               : letter == "o" ? "output_feature"
                                               : "unknown";
      fields.push_back({absl::StrCat(arrays.back(), "_", role, "_dimension"), pool.Integer(i)});
    }
    fields.push_back({absl::StrCat(arrays.back(), "_spatial_dimensions"), pool.Integers(spatial)});
    arrays.pop_back();
  }
  return fields;
}

// As text, or from older tools as a binary proto.
std::optional<Sharding> ReadSharding(std::string text) {
  if (proto::OpSharding message; !text.starts_with('{') && message.ParseFromString(text)) {
    absl::StatusOr<Sharding> sharding = xjitc::Read(message);
    return sharding.ok() ? std::optional(*sharding) : std::nullopt;
  }
  Scanner in(std::make_shared<const Source>(Source{.text = std::move(text)}));
  Sharding sharding;
  ParseValue(in, sharding);
  return in.ok() && in.AtEnd() ? std::optional(sharding) : std::nullopt;
}

double RealAt(const Attribute& group, absl::string_view key) {
  const Attribute* number = group.Find(key);
  return number != nullptr && number->Is(Kind::kNumber) ? number->value.GetDouble(0) : 0;
}

ResultAccuracy ReadAccuracy(const Attribute& accuracy) {
  const Attribute* mode = accuracy.Find("mode");
  const Attribute* ulps = accuracy.Find("ulps");
  return {.is_highest = mode != nullptr && mode->AsEnum() == "HIGHEST",
          .absolute = RealAt(accuracy, "atol"),
          .relative = RealAt(accuracy, "rtol"),
          .ulps = ulps != nullptr ? ulps->AsInteger().value_or(0) : 0};
}

}  // namespace

Op::Op(Importer& importer, Frame& frame, const mlir::Operation& operation, Tensors operands)
    : name(operation.name),
      operands(std::move(operands)),
      importer_(importer),
      frame_(frame),
      operation_(operation),
      scope_(frame),
      prototype_(Prototype(operation, absl::StrCat(JoinWords(name.substr(name.find('.') + 1)), ".",
                                                   importer.NextNumber()))),
      annotations_{importer.origins().MetadataOf(operation.origin)} {
  Annotate(prototype_, annotations_, importer.module().source_tables);
  scope_.DerivedFrom(prototype_);
  for (mlir::ValueId id : operation.results) {
    absl::StatusOr<Shape> shape = ShapeOf(*importer.document()[id].type, operation);
    Fail(shape.status());
    results.push_back(std::move(shape).value_or(Shape()));
  }
  for (const mlir::Field& field : operation.attributes) Flatten(field);
  ReadAnnotations();
}

void Op::Flatten(const mlir::Field& field) {
  const auto& [key, value] = field;
  if (value->Is(Kind::kType) && value->text == "none") return;  // As VHLO has one that is absent.
  if (key == "channel_handle" && value->Find("handle") != nullptr) {
    attributes_.push_back({"channel_id", value->Find("handle")});
  } else if (value->text == "#stablehlo.conv" && !value->fields.empty() &&
             value->fields[0].key.empty()) {
    attributes_ = Join(std::move(attributes_), ExpandLabels(*value, pool()));
  } else if (value->Is(Kind::kGroup) && std::ranges::count(kStructs, key) > 0) {
    attributes_ = Join(std::move(attributes_), value->fields);
  } else {
    attributes_.push_back(field);
  }
}

void Op::ReadAnnotations() {
  if (const Attribute* accuracy = Take("result_accuracy"))
    annotations_.result_accuracy = ReadAccuracy(*accuracy);
  if (const Attribute* dictionary = Take("mhlo.frontend_attributes")) {
    std::optional<FrontendAttributes> attributes = ReadFrontendAttributes(*dictionary);
    if (!attributes) Reject("mhlo.frontend_attributes", "a dictionary of strings");
    annotations_.frontend_attributes = std::move(attributes).value_or(FrontendAttributes());
  }
  if (std::string text = Has("mhlo.sharding") ? Text("mhlo.sharding") : ""; !text.empty()) {
    annotations_.sharding = ReadSharding(std::move(text));
    if (!annotations_.sharding) Reject("mhlo.sharding", "a sharding, as HLO has it");
  }
}

void Op::Reject(absl::string_view attribute, absl::string_view what) {
  Fail(Error("needs `%s` to be %s", attribute, what));
}

absl::Status Op::Expect(size_t operand_count, size_t result_count) const {
  RETURN_IF_ERROR(status());
  auto is_array = [](Tensor operand) { return operand.shape().is_array(); };
  if (operands.size() == operand_count && results.size() == result_count &&
      std::ranges::all_of(operands, is_array)) {
    return absl::OkStatus();
  }
  return Error("must take %d arrays and give %d", operand_count, result_count);
}

void Op::Set(absl::string_view attribute, const Attribute* value) {
  Take(attribute);
  attributes_.push_back({std::string(attribute), value});
}

const Attribute* Op::Take(absl::string_view attribute) {
  auto found = std::ranges::find(attributes_, attribute, &mlir::Field::key);
  if (found == attributes_.end()) return nullptr;
  const Attribute* value = found->value;
  attributes_.erase(found);
  if (value->Is(Kind::kOpaque)) Fail(Error("has for its `%s` %s", attribute, value->text));
  return value;
}

mlir::Fields Op::TakeFields(absl::string_view attribute) {
  const Attribute* group = Take(attribute);
  if (group != nullptr && !group->Is(Kind::kGroup)) Reject(attribute, "a list");
  return group != nullptr ? group->fields : mlir::Fields();
}

int64_t Op::Integer(absl::string_view attribute, std::optional<int64_t> otherwise) {
  if (!Has(attribute) && otherwise) return *otherwise;
  Dims list = Integers(attribute);
  if (list.size() != 1) Reject(attribute, "an integer");
  return list.empty() ? 0 : list[0];
}

Dims Op::Integers(absl::string_view attribute) {
  const Attribute* value = Take(attribute);
  std::optional<Dims> list = value != nullptr ? value->AsIntegers() : Dims();
  if (!list) Reject(attribute, "integers");
  return std::move(list).value_or(Dims());
}

bool Op::Flag(absl::string_view attribute) {
  const Attribute* value = Take(attribute);
  if (value == nullptr || (value->Is(Kind::kWord) && value->text == "unit"))
    return value != nullptr;
  if (!value->AsInteger()) Reject(attribute, "true or false");
  return value->AsInteger().value_or(0) != 0;
}

std::string Op::Text(absl::string_view attribute) {
  const Attribute* value = Take(attribute);
  if (value != nullptr && (value->Is(Kind::kString) || value->Is(Kind::kSymbol)))
    return value->text;
  Reject(attribute, "a string or a name");
  return "";
}

Dims Op::KnownIntegers(Tensor operand) {
  const Literal* known = frame_.Known(operand);
  if (known == nullptr && !frame_.FactsOf(operand).elements.empty()) {
    Fail(Error("cannot take a ranged size").Hint("fix that size, as in `--dim n=8`"));
  }
  if (known == nullptr) {
    Fail(Error("takes sizes that are not known until the program runs")
             .Hint("memory is planned ahead of time: sizes may depend only on those of the "
                   "arguments"));
    return {};
  }
  Dims values(known->shape().element_count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = known->GetInteger(i);
  return values;
}

absl::StatusOr<const mlir::Operation*> Op::Function(const std::string& function) const {
  const mlir::Operation* found = importer_.FindSymbol(function);
  if (found != nullptr && found->regions.size() == 1 && !found->regions[0].operations.empty())
    return found;
  return Error("calls `@%s`, which the module does not define", function);
}

std::vector<ComputationId> Op::CalledComputations() {
  auto import = [&](const std::string& symbol) -> absl::StatusOr<Importer::Callee> {
    ASSIGN_OR_RETURN(const mlir::Operation* function, Function(symbol));
    return importer_.Outline(JoinWords(symbol), *function, function->regions[0], nullptr);
  };
  std::vector<ComputationId> callees;
  for (const mlir::Field& symbol : TakeFields("called_computations")) {
    absl::StatusOr<Importer::Callee> callee = import(symbol.value->text);
    Fail(callee.status());
    if (!callee.ok()) return {};
    callees.push_back(callee->id);
  }
  return callees;
}

ComputationId Op::NextRegion() {
  if (std::vector<ComputationId> callees = CalledComputations(); !callees.empty())
    return callees[0];
  if (regions_taken_ == operation_.regions.size()) Fail(Error("lacks a region"));
  if (!status_.ok()) return {};
  absl::StatusOr<Importer::Callee> callee =
      importer_.Outline("region", operation_, operation_.regions[regions_taken_++], &frame_);
  Fail(callee.status());
  return callee.ok() ? callee->id : ComputationId();
}

Shape Op::Declared() const { return results.size() == 1 ? results[0] : Shape::Tuple(results); }

absl::StatusOr<Tensor> Op::Emit(Opcode opcode, const Tensors& inputs, Attrs attrs, Shape declared,
                                std::string backend_config) {
  RETURN_IF_ERROR(status());
  Instruction instruction = prototype_;
  instruction.opcode = opcode;
  instruction.shape = std::move(declared);
  instruction.attrs =
      std::holds_alternative<NoAttrs>(attrs) ? DefaultAttrs(opcode) : std::move(attrs);
  instruction.backend_config = std::move(backend_config);
  for (Tensor input : inputs) instruction.operands.push_back(input.id());
  Annotate(instruction, annotations_, importer_.module().source_tables);
  return frame_.Check(std::move(instruction));
}

Results Op::Split(const absl::StatusOr<Tensor>& value) const {
  RETURN_IF_ERROR(value.status());
  bool is_whole = !value->shape().is_tuple() || (results.size() == 1 && results[0].is_tuple());
  return is_whole ? Tensors{*value} : Untuple(*value);
}

absl::Status Op::Finish(const Tensors& values) const {
  RETURN_IF_ERROR(status());
  for (const mlir::Field& left : attributes_) {
    if (!IsHarmless(left.key))
      return Error("has the attribute `%s`, which xjitc does not know", left.key);
  }
  if (values.size() != operation_.results.size()) {
    return Error("gives %d results, but declares %d", values.size(), operation_.results.size());
  }
  for (size_t i = 0; i < values.size(); ++i) {
    ASSIGN_OR_RETURN(Shape declared,
                     ShapeOf(*importer_.document()[operation_.results[i]].type, operation_));
    if (!Fits(values[i].shape(), declared)) {
      return Error("is declared as %s, but gives %s", declared.ToString(),
                   values[i].shape().ToString());
    }
  }
  return absl::OkStatus();
}

// MLIR lets any tool drop an attribute that is named after a dialect. XLA reads only these.
bool IsHarmless(absl::string_view attribute) {
  bool is_droppable = absl::StrContains(attribute, '.') && !absl::StartsWith(attribute, "mhlo.") &&
                      !absl::StartsWith(attribute, "chlo.") &&
                      !absl::StartsWith(attribute, "stablehlo.");
  return is_droppable || std::ranges::count(kHarmless, attribute) > 0;
}

std::optional<FrontendAttributes> ReadFrontendAttributes(const Attribute& dictionary) {
  if (!dictionary.Is(Kind::kGroup)) return std::nullopt;
  FrontendAttributes attributes;
  for (const auto& [key, value] : dictionary.fields) {
    std::optional<std::string> text =
        value->Is(Kind::kString) ? value->text : mlir::PrintAttribute(*value);
    if (!text) return std::nullopt;
    attributes[key] = *std::move(text);
  }
  return attributes;
}

}  // namespace xjitc::stablehlo
