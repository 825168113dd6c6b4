#include "frontend/text/header.h"

#include <algorithm>

#include "frontend/text/shapes.h"
#include "frontend/text/values.h"

namespace xjitc {
namespace {

// Header attributes that mean nothing to xjitc.
constexpr absl::string_view kPassedOn[] = {
    "alias_passthrough_params",
    "allow_spmd_sharding_propagation_to_output",
    "allow_spmd_sharding_propagation_to_parameters",
    "backend_config",
    "debug_attributes",
    "origin_recovery_table",
};

// `{0}: (1, {}, may-alias)`, of which all after the parameter's number is optional.
InputOutputAlias ParseAlias(Scanner& in) {
  static constexpr absl::string_view kKinds[] = {"may-alias", "must-alias"};
  InputOutputAlias alias{.output_index = in.Integers('{', '}')};
  in.Expect(':');
  bool parenthesized = in.Accept('(');
  alias.parameter = in.Integer();
  if (!parenthesized) return alias;
  if (in.Accept(',')) alias.parameter_index = in.Integers('{', '}');
  if (in.Accept(',')) alias.must_alias = ParseChoice(in, kKinds) == 1;
  in.Expect(')');
  return alias;
}

// `(1, {})`
BufferDonor ParseDonor(Scanner& in) {
  in.Expect('(');
  BufferDonor donor{.parameter = in.Integer()};
  in.Expect(',');
  donor.parameter_index = in.Integers('{', '}');
  in.Expect(')');
  return donor;
}

// `{(f32[2]{0})->f32[]}`
EntryLayout ParseEntryLayout(Scanner& in) {
  EntryLayout layout{.offset = in.offset()};
  in.Expect('{');
  in.List('(', ')', [&] { layout.parameters.elements.push_back(ParseShape(in)); });
  in.Expect("->");
  layout.result = ParseShape(in);
  in.Expect('}');
  return layout;
}

void ParseHeaderAttribute(Scanner& in, Module& module, std::optional<EntryLayout>& layout) {
  size_t start = in.offset();
  absl::string_view key = in.Key();
  if (key == "entry_computation_layout") {
    layout = ParseEntryLayout(in);
  } else if (key == "is_scheduled") {
    ParseValue(in, module.is_scheduled);
  } else if (key == "replica_count") {
    ParseValue(in, module.replica_count);
  } else if (key == "num_partitions") {
    ParseValue(in, module.partition_count);
  } else if (key == "input_output_alias") {
    in.List('{', '}', [&] { module.aliases.push_back(ParseAlias(in)); });
  } else if (key == "buffer_donor") {
    in.List('{', '}', [&] { module.donors.push_back(ParseDonor(in)); });
  } else if (key == "frontend_attributes") {
    ParseValue(in, module.frontend_attributes);
  } else if (std::ranges::count(kPassedOn, key) > 0) {
    module.other_attributes[std::string(key)] = std::string(in.RawValue());
  } else {
    in.FailAt(start, "a module has no attribute `%s`", key);
  }
}

// `{line=3 column=2}`
void ParseRow(Scanner& in, std::initializer_list<std::pair<absl::string_view, int32_t*>> columns) {
  in.Block('{', '}', [&] {
    size_t start = in.offset();
    absl::string_view key = in.Key();
    for (auto [name, value] : columns) {
      if (name == key) return ParseValue(in, *value);
    }
    in.FailAt(start, "this table has no column `%s`", key);
  });
}

void ParseRow(Scanner& in, std::string& name) { name = in.String(); }

void ParseRow(Scanner& in, SourceTables::FileLocation& row) {
  ParseRow(in, {{"file_name_id", &row.file_name_id},
                {"function_name_id", &row.function_name_id},
                {"line", &row.line},
                {"end_line", &row.end_line},
                {"column", &row.column},
                {"end_column", &row.end_column}});
}

void ParseRow(Scanner& in, SourceTables::StackFrame& row) {
  ParseRow(
      in, {{"file_location_id", &row.file_location_id}, {"parent_frame_id", &row.parent_frame_id}});
  // Text has the parent's row plus one.
  row.parent_frame_id = std::max(row.parent_frame_id, 1) - 1;
}

template <typename Row>
void ParseTable(Scanner& in, absl::string_view keyword, std::vector<Row>& rows) {
  if (!in.AcceptWord(keyword)) return;
  while (absl::ascii_isdigit(in.Peek())) {
    in.ExpectWord(std::to_string(rows.size() + 1));
    ParseRow(in, rows.emplace_back());
  }
}

}  // namespace

std::optional<EntryLayout> ParseHeader(Scanner& in, Module& module) {
  std::optional<EntryLayout> layout;
  if (in.AcceptWord("HloModule")) {
    module.name = std::string(in.Label("the module's name"));
    while (in.Accept(',')) ParseHeaderAttribute(in, module, layout);
  }
  SourceTables& tables = module.source_tables;
  ParseTable(in, "FileNames", tables.file_names);
  ParseTable(in, "FunctionNames", tables.function_names);
  ParseTable(in, "FileLocations", tables.file_locations);
  ParseTable(in, "StackFrames", tables.stack_frames);
  return layout;
}

}  // namespace xjitc
