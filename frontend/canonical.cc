#include "frontend/canonical.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/hlo/text/value_text.h"

namespace xjitc {
namespace {

// Row `id` of a source table, or null.
template <typename Row>
const Row* FindRow(const std::vector<Row>& table, int32_t id) {
  return id >= 1 && id <= std::ssize(table) ? &table[id - 1] : nullptr;
}

std::string PythonLine(const Metadata& metadata, const SourceTables& tables) {
  const auto* frame = FindRow(tables.stack_frames, metadata.stack_frame_id);
  const auto* location = frame ? FindRow(tables.file_locations, frame->file_location_id) : nullptr;
  const auto* file = location ? FindRow(tables.file_names, location->file_name_id) : nullptr;
  if (file != nullptr) return absl::StrCat(*file, ":", location->line);
  if (metadata.source_file.empty()) return "";
  return absl::StrCat(metadata.source_file, ":", metadata.source_line);
}

CompareType ImpliedCompareType(ElementType type) {
  if (IsFloat(type) || IsComplex(type)) return CompareType::kFloat;
  return IsSigned(type) ? CompareType::kSigned : CompareType::kUnsigned;
}

void CanonicalizeComparison(CompareAttrs& attrs, ElementType type) {
  if (attrs.order != CompareOrder::kDefault) {
    bool is_total = attrs.order == CompareOrder::kTotal && (IsFloat(type) || IsComplex(type));
    attrs.type = is_total ? CompareType::kTotalOrder : CompareType::kDefault;
  }
  if (attrs.order != CompareOrder::kWeak) attrs.order = CompareOrder::kDefault;
  if (attrs.type == ImpliedCompareType(type)) attrs.type = CompareType::kDefault;
}

// `shape` and `declared` are equal but for their layouts.
void TakeLayouts(Shape& shape, const Shape& declared) {
  shape.layout = declared.layout;
  for (size_t i = 0; i < shape.elements.size(); ++i) {
    TakeLayouts(shape.elements[i], declared.elements[i]);
  }
}

}  // namespace

absl::Status CanonicalizeArrayShape(Shape& shape) {
  if (!shape.is_array() && shape.rank() > 0) return Fact("a %s has no sizes", Spelling(shape.type));
  int64_t bytes = std::max(ByteWidth(shape.type), 1);
  for (int64_t size : shape.dims) {
    if (size == 0 || size == Shape::kUnbounded) continue;
    if (size < 0) return Fact("%s has a negative size", shape.ToString());
    if (__builtin_mul_overflow(bytes, size, &bytes)) {
      return Fact("%s has too many elements to count its bytes in 64 bits", shape.ToString());
    }
  }
  if (shape.layout.empty()) return absl::OkStatus();
  if (!IsPermutation(shape.layout, shape.rank())) {
    return Fact("the layout of %s must list each of its dimensions once", shape.ToString());
  }
  if (std::ranges::is_sorted(shape.layout, std::greater())) shape.layout = Dims();
  return absl::OkStatus();
}

absl::Status CheckLiteralShape(const Shape& shape) {
  if (shape.is_array() && !Contains(shape.dims, Shape::kUnbounded)) return absl::OkStatus();
  return Fact("a constant cannot have the shape %s", shape.ToString());
}

void Annotate(Instruction& instruction, Annotations annotations, const SourceTables& tables) {
  if (annotations.result_accuracy == ResultAccuracy()) annotations.result_accuracy.reset();
  if (annotations == Annotations()) return;
  annotations.metadata.python_line = PythonLine(annotations.metadata, tables);
  instruction.set_annotations(std::move(annotations));
}

void CanonicalizeAttrs(Instruction& instruction, const Computation& computation) {
  ForEachField(instruction.attrs, []<typename T>(FieldName, T& field) {
    if constexpr (std::is_same_v<T, std::vector<Precision>>) {
      if (std::ranges::count(field, Precision::kDefault) == std::ssize(field)) field.clear();
    }
  });
  if (auto* async = std::get_if<AsyncAttrs>(&instruction.attrs)) {
    async->async_execution_thread = CanonicalThread(async->async_execution_thread);
    if (instruction.opcode != kAsyncStart) *async = {};
  }
  if (auto* collective = std::get_if<CollectiveAttrs>(&instruction.attrs)) {
    std::vector<Dims>& groups = collective->replica_groups.groups;
    if (groups.size() == 1 && groups[0].empty()) groups.clear();
  }
  if (instruction.operands.empty()) return;
  const Shape& operand = computation[instruction.operands[0]].shape;
  if (auto* compare = std::get_if<CompareAttrs>(&instruction.attrs)) {
    CanonicalizeComparison(*compare, operand.type);
  } else if (instruction.opcode == kMap && instruction.as<ReduceAttrs>().dimensions.empty()) {
    instruction.as<ReduceAttrs>().dimensions = Sequence(0, operand.rank());
  } else if (auto* outfeed = std::get_if<OutfeedAttrs>(&instruction.attrs)) {
    std::optional<Shape>& shape = outfeed->outfeed_shape;
    if (shape && ShapeText(*shape) == ShapeText(operand)) shape.reset();
  }
}

std::string DefaultName(const Module& module) { return "module_" + module.entry().name; }

std::string CanonicalThread(std::string thread) {
  return thread == "main" ? "" : std::move(thread);
}

absl::Status ApplyEntryLayout(Module& module, const Shape& parameters, const Shape& result) {
  Computation& entry = module.entry();
  std::vector<InstId> ids = entry.Parameters();
  Shape actual = entry.TupleOf(ids);
  if (actual != parameters || entry.result_shape() != result) {
    return Fact("the module declares the signature %s -> %s, but `%s` has %s -> %s",
                parameters.ToString(), result.ToString(), entry.name, actual.ToString(),
                entry.result_shape().ToString());
  }
  // Their own layouts say which values these two give.
  Instruction& root = entry[entry.root];
  if (root.opcode != kBitcast && root.opcode != kCustomCall) TakeLayouts(root.shape, result);
  for (size_t i = 0; i < ids.size(); ++i) TakeLayouts(entry[ids[i]].shape, parameters.elements[i]);
  return absl::OkStatus();
}

}  // namespace xjitc
