#include "frontend/proto/attribute_fields.h"

#include "absl/strings/str_split.h"
#include "ir/support/error.h"

namespace xjitc {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;

// The attributes whose fields have other names.
constexpr std::pair<absl::string_view, absl::string_view> kRenamed[] = {
    {"api_version", "custom_call_api_version"},
    {"direction", "comparison_direction"},
    {"index", "tuple_index"},
    {"inferred_dimension", "dimensions"},
    {"iota_dimension", "dimensions"},
    {"kind", "fusion_kind"},
    {"lhs_batch_dims", "lhs_batch_dimensions"},
    {"lhs_contracting_dims", "lhs_contracting_dimensions"},
    {"lhs_ragged_dims", "lhs_ragged_dimensions"},
    {"order", "comparison_order"},
    {"rhs_batch_dims", "rhs_batch_dimensions"},
    {"rhs_contracting_dims", "rhs_contracting_dimensions"},
    {"rhs_group_dims", "rhs_group_dimensions"},
    {"slice_sizes", "gather_slice_sizes"},
    {"type", "comparison_type"},
};

// Where the attributes are that `FindField` does not locate, or that have further fields.
constexpr std::pair<absl::string_view, absl::string_view> kOtherFields[] = {
    {"channel_id", "all_reduce_id"},
    {"dim_labels", "convolution_dimension_numbers"},
    {"domain", "domain_entry_sharding domain_exit_sharding"},
    {"mode", "shuffle_mode"},
    {"operand_layout_constraints", "constrain_layout operand_shapes_with_layout"},
    {"operand_precision", "precision_config"},
    {"output_to_operand_aliasing", "output_operand_aliasing"},
    {"padding", "padding_config"},
    {"replica_groups",
     "collective_device_list iota_collective_device_list mesh_axes_replica_group_list"},
    {"slice", "slice_dimensions"},
    {"slice_sizes", "dynamic_slice_sizes"},
};

// The messages inside an instruction that hold some attributes of an opcode.
constexpr std::pair<Opcode, absl::string_view> kHolders[] = {
    {kCholesky, "cholesky_options"},
    {kConvolution, "precision_config"},
    {kDot, "dot_dimension_numbers"},
    {kDot, "precision_config"},
    {kGather, "gather_dimension_numbers"},
    {kRaggedDot, "precision_config"},
    {kRaggedDot, "ragged_dot_dimension_numbers"},
    {kRaggedDot, "ragged_dot_dimension_numbers.dot_dimension_numbers"},
    {kScaledDot, "dot_dimension_numbers"},
    {kScaledDot, "precision_config"},
    {kScatter, "scatter_dimension_numbers"},
    {kTriangularSolve, "triangular_solve_options"},
};

std::string FieldNameOf(Opcode opcode, absl::string_view attribute) {
  if (opcode == kRngBitGenerator) return "rng_algorithm";
  for (auto [from, to] : kRenamed) {
    if (from == attribute) return std::string(to);
  }
  return std::string(attribute);
}

// The fields that lead from an instruction to `attribute`.
std::vector<const FieldDescriptor*> PathTo(Opcode opcode, absl::string_view attribute) {
  std::string name = FieldNameOf(opcode, attribute);
  for (auto [owner, holder] : kHolders) {
    if (owner != opcode) continue;
    std::vector<const FieldDescriptor*> path;
    const Descriptor* message = proto::HloInstruction::descriptor();
    for (absl::string_view step : absl::StrSplit(holder, '.')) {
      path.push_back(message->FindFieldByName(std::string(step)));
      message = path.back()->message_type();
    }
    path.push_back(message->FindFieldByName(name));
    if (path.back() != nullptr) return path;
  }
  const FieldDescriptor* field = proto::HloInstruction::descriptor()->FindFieldByName(name);
  if (field == nullptr) Bug("no field holds the `%s` of `%s`", attribute, Spelling(opcode));
  return {field};
}

}  // namespace

std::set<std::string> FieldsOfAttribute(Opcode opcode, absl::string_view attribute) {
  std::set<std::string> fields = {FieldNameOf(opcode, attribute)};
  for (auto [owner, holder] : kHolders) {
    if (owner == opcode) fields.emplace(holder);
  }
  for (auto [name, others] : kOtherFields) {
    if (name == attribute) fields.merge(std::set<std::string>(absl::StrSplit(others, ' ')));
  }
  return fields;
}

FieldToRead FindField(const proto::HloInstruction& proto, Opcode opcode,
                      absl::string_view attribute) {
  FieldToRead found{&proto, nullptr};
  for (const FieldDescriptor* step : PathTo(opcode, attribute)) {
    if (found.field) found.message = &found.access().GetMessage(*found.message, found.field);
    found.field = step;
  }
  return found;
}

FieldToWrite MakeField(proto::HloInstruction& proto, Opcode opcode, absl::string_view attribute) {
  FieldToWrite made{&proto, nullptr};
  for (const FieldDescriptor* step : PathTo(opcode, attribute)) {
    if (made.field) made.message = made.access().MutableMessage(made.message, made.field);
    made.field = step;
  }
  return made;
}

}  // namespace xjitc
