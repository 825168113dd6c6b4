#include "frontend/proto/attribute_fields.h"

#include "absl/strings/str_split.h"
#include "ir/error.h"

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
    {"rhs_batch_dims", "rhs_batch_dimensions"},
    {"rhs_contracting_dims", "rhs_contracting_dimensions"},
    {"rhs_group_dims", "rhs_group_dimensions"},
    {"slice_sizes", "gather_slice_sizes"},
    {"type", "comparison_type"},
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
