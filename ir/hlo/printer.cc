#include "ir/hlo/printer.h"

#include <algorithm>

#include "ir/hlo/text/literal_text.h"
#include "ir/hlo/text/value_text.h"
#include "ir/hlo/unique_names.h"

namespace xjitc {
namespace {

// XLA takes these for names only after a `%`.
bool IsKeyword(absl::string_view name) {
  static constexpr absl::string_view kKeywords[] = {
      "ENTRY",     "FileLocations",  "FileNames", "FunctionNames",
      "HloModule", "HloModuleGroup", "ROOT",      "StackFrames",
      "buffer",    "false",          "inf",       "last_tile_dim_replicate",
      "manual",    "maximal",        "nan",       "replicated",
      "shard_as",  "shard_like",     "true",      "unknown",
      "unreduced"};
  return std::ranges::count(kKeywords, name) > 0 || ParseElementType(name);
}

std::string NameText(const std::string& name) { return IsKeyword(name) ? "%" + name : name; }

std::string BackendConfigText(const std::string& config) {
  bool stands_alone = config[0] == '{' && BracedLength(config) == config.size() &&
                      std::ranges::all_of(config, absl::ascii_isprint);
  return stands_alone ? config : ValueText(config);
}

// The keys and values inside `metadata={...}`.
std::string MetadataText(const Annotations& annotations) {
  const Metadata& metadata = annotations.metadata;
  std::vector<std::string> parts;
  auto add_text = [&](absl::string_view key, const std::string& value) {
    if (!value.empty()) parts.push_back(absl::StrCat(key, "=", ValueText(value)));
  };
  auto add_number = [&](absl::string_view key, int32_t value) {
    if (value != 0) parts.push_back(absl::StrCat(key, "=", value));
  };
  add_text("op_type", metadata.op_type);
  add_text("op_name", metadata.op_name);
  add_text("source_file", metadata.source_file);
  add_number("source_line", metadata.source_line);
  add_number("stack_frame_id", metadata.stack_frame_id);
  if (annotations.others.contains(kOtherMetadata)) {
    parts.push_back(annotations.others.at(kOtherMetadata));
  }
  return absl::StrJoin(parts, " ");
}

bool HasLayout(const Shape& shape) {
  return !shape.layout.empty() || std::ranges::any_of(shape.elements, HasLayout);
}

class ModulePrinter {
 public:
  ModulePrinter(const Module& module, std::string& out)
      : module_(module), names_(module), out_(out) {}

  void Print() {
    PrintHeader();
    PrintSourceTables();
    for (ComputationId id : names_.order()) PrintComputation(id);
  }

 private:
  void Attribute(absl::string_view name, absl::string_view value) {
    absl::StrAppend(&out_, ", ", name, "=", value);
  }

  template <typename T>
  void ListAttribute(absl::string_view name, const std::vector<T>& list, auto&& text_of) {
    if (!list.empty()) Attribute(name, absl::StrCat("{", JoinEach(list, ", ", text_of), "}"));
  }

  void PrintHeader() {
    out_ += "HloModule " + NameText(ValidName(module_.name));
    if (module_.is_scheduled) Attribute("is_scheduled", "true");
    ListAttribute("input_output_alias", module_.aliases, [](const InputOutputAlias& alias) {
      return absl::StrFormat("%s: (%d, %s, %s-alias)", ValueText(alias.output_index),
                             alias.parameter, ValueText(alias.parameter_index),
                             alias.must_alias ? "must" : "may");
    });
    ListAttribute("buffer_donor", module_.donors, [](const BufferDonor& donor) {
      return absl::StrFormat("(%d, %s)", donor.parameter, ValueText(donor.parameter_index));
    });
    PrintEntryLayout();
    if (module_.replica_count) Attribute("replica_count", ValueText(module_.replica_count));
    if (module_.partition_count) Attribute("num_partitions", ValueText(module_.partition_count));
    if (!module_.frontend_attributes.empty()) {
      Attribute("frontend_attributes", ValueText(module_.frontend_attributes));
    }
    for (const auto& [name, text] : module_.other_attributes) Attribute(name, text);
    out_ += '\n';
  }

  // Without it XLA takes arguments and results to be row-major, whatever the instructions say.
  void PrintEntryLayout() {
    const Computation& entry = module_.entry();
    Shape parameters = entry.TupleOf(entry.Parameters());
    if (!HasLayout(parameters) && !HasLayout(entry.result_shape())) return;
    Attribute("entry_computation_layout",
              absl::StrFormat("{%s->%s}", ValueText(parameters), ValueText(entry.result_shape())));
  }

  template <typename Row>
  void PrintTable(absl::string_view name, const std::vector<Row>& rows, auto&& text_of) {
    absl::StrAppend(&out_, "\n", name, "\n");
    int64_t number = 0;
    for (const Row& row : rows) absl::StrAppend(&out_, ++number, " ", text_of(row), "\n");
  }

  void PrintSourceTables() {
    const SourceTables& tables = module_.source_tables;
    if (tables.file_names.empty()) return;
    auto quoted = [](const std::string& name) { return ValueText(name); };
    PrintTable("FileNames", tables.file_names, quoted);
    PrintTable("FunctionNames", tables.function_names, quoted);
    PrintTable("FileLocations", tables.file_locations, [](const SourceTables::FileLocation& row) {
      return absl::StrFormat(
          "{file_name_id=%d function_name_id=%d line=%d end_line=%d column=%d end_column=%d}",
          row.file_name_id, row.function_name_id, row.line, row.end_line, row.column,
          row.end_column);
    });
    PrintTable("StackFrames", tables.stack_frames, [](const SourceTables::StackFrame& row) {
      // Text has the parent's row plus one.
      return absl::StrFormat("{file_location_id=%d parent_frame_id=%d}", row.file_location_id,
                             int64_t{row.parent_frame_id} + 1);
    });
  }

  void PrintComputation(ComputationId id) {
    const Computation& computation = module_[id];
    current_ = id;
    absl::StrAppend(&out_, id == module_.entry_id ? "\nENTRY " : "\n", FieldText(id), " {\n");
    for (InstId instruction : computation.ids()) PrintInstruction(instruction);
    out_ += '}';
    if (!computation.execution_thread.empty()) {
      Attribute("execution_thread", ValueText(computation.execution_thread));
    }
    out_ += '\n';
  }

  void PrintInstruction(InstId id) {
    const Computation& computation = module_[current_];
    const Instruction& instruction = computation[id];
    absl::StrAppend(&out_, id == computation.root ? "  ROOT " : "  ", Name(id), " = ",
                    ShapeText(instruction.shape), " ", Spelling(instruction.opcode), "(");
    PrintOperands(instruction);
    out_ += ')';
    PrintFields(instruction);
    ListAttribute("control-predecessors", instruction.control_predecessors,
                  [&](InstId predecessor) { return Name(predecessor); });
    PrintAnnotations(instruction.annotations());
    if (!instruction.backend_config.empty()) {
      Attribute("backend_config", BackendConfigText(instruction.backend_config));
    }
    out_ += '\n';
  }

  void PrintOperands(const Instruction& instruction) {
    if (instruction.opcode == kParameter) {
      out_ += ValueText(instruction.as<ParameterAttrs>().number);
    } else if (instruction.opcode != kConstant) {
      out_ += JoinEach(instruction.operands, ", ", [&](InstId operand) { return Name(operand); });
    } else if (instruction.as<ConstantAttrs>().elided) {
      out_ += "{...}";
    } else {
      AppendLiteral(out_, instruction.as<ConstantAttrs>().literal);
    }
  }

  void PrintFields(const Instruction& instruction) {
    if (instruction.opcode == kConditional && !instruction.operands.empty() &&
        module_[current_][instruction.operands[0]].shape.type == kPred) {
      const std::vector<ComputationId>& branches = instruction.as<ConditionalAttrs>().branches;
      Attribute("true_computation", FieldText(branches.at(0)));
      Attribute("false_computation", FieldText(branches.at(1)));
      return;
    }
    ForEachStatedField(instruction, [&](absl::string_view name, const auto& value) {
      Attribute(name, FieldText(value));
    });
  }

  void PrintAnnotations(const Annotations& annotations) {
    if (annotations.sharding) Attribute("sharding", ValueText(annotations.sharding));
    if (!annotations.frontend_attributes.empty()) {
      Attribute("frontend_attributes", ValueText(annotations.frontend_attributes));
    }
    if (annotations.result_accuracy) {
      Attribute("result_accuracy", ValueText(annotations.result_accuracy));
    }
    for (const auto& [name, text] : annotations.others) {
      if (name != kOtherMetadata) Attribute(name, text);
    }
    std::string metadata = MetadataText(annotations);
    if (!metadata.empty()) Attribute("metadata", absl::StrCat("{", metadata, "}"));
  }

  std::string Name(InstId id) const { return NameText(names_.Of(current_, id)); }

  std::string FieldText(const auto& value) const { return ValueText(value); }
  std::string FieldText(ComputationId id) const { return NameText(names_.Of(id)); }
  std::string FieldText(const std::vector<ComputationId>& ids) const {
    return absl::StrCat("{", JoinEach(ids, ", ", [&](ComputationId id) { return FieldText(id); }),
                        "}");
  }

  const Module& module_;
  UniqueNames names_;
  std::string& out_;
  ComputationId current_;
};

}  // namespace

std::string ToText(const Module& module) {
  std::string text;
  ModulePrinter(module, text).Print();
  return text;
}

std::string ToText(const ModuleGroup& group) {
  if (group.modules.size() == 1) return ToText(group.modules[0]);
  std::string text = absl::StrCat("HloModuleGroup ", NameText(ValidName(group.name)), "\n");
  for (const Module& module : group.modules) {
    text += '\n';
    ModulePrinter(module, text).Print();
  }
  return text;
}

}  // namespace xjitc
