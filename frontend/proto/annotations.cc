#include "frontend/proto/annotations.h"

#include "frontend/diagnostics.h"
#include "frontend/proto/values.h"
#include "ir/hlo/text/scanner.h"
#include "ir/hlo/text/value_text.h"

namespace xjitc {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Reflection;

constexpr char kReplication[] = "parameter_replication";

// The fields that `proto` has, as HLO text writes them: `key=value key=value`.
std::string KeysAndValues(const proto::OpMetadata& proto) {
  const Reflection& access = *proto::OpMetadata::GetReflection();
  std::vector<const FieldDescriptor*> fields;
  access.ListFields(proto, &fields);
  return JoinEach(fields, " ", [&](const FieldDescriptor* field) {
    return absl::StrCat(field->name(), "=",
                        field->type() == FieldDescriptor::TYPE_BYTES
                            ? ValueText(access.GetString(proto, field))
                            : absl::StrCat(access.GetInt32(proto, field)));
  });
}

// The inverse. It skips what `proto` has no field for.
void ParseKeysAndValues(Scanner& in, proto::OpMetadata& proto) {
  const Reflection& access = *proto::OpMetadata::GetReflection();
  while (!in.AtEnd()) {
    const auto* field = proto::OpMetadata::descriptor()->FindFieldByName(std::string(in.Key()));
    if (field == nullptr) {
      in.RawValue();
    } else if (field->type() == FieldDescriptor::TYPE_BYTES) {
      access.SetString(&proto, field, in.String());
    } else {
      access.SetInt32(&proto, field, static_cast<int32_t>(in.Integer()));
    }
  }
}

absl::StatusOr<ResultAccuracy> ReadAccuracy(const proto::ResultAccuracy& proto) {
  if (!proto::ResultAccuracy::Mode_IsValid(proto.mode())) {
    return Fact("its `result_accuracy` has the unknown mode %d", static_cast<int>(proto.mode()));
  }
  const proto::ResultAccuracy::Tolerance& tolerance = proto.tolerance();
  return ResultAccuracy{proto.mode() == proto::ResultAccuracy::HIGHEST, tolerance.atol(),
                        tolerance.rtol(), tolerance.ulps()};
}

void WriteAccuracy(const ResultAccuracy& accuracy, proto::ResultAccuracy* proto) {
  if (accuracy.is_highest) return proto->set_mode(proto::ResultAccuracy::HIGHEST);
  proto->mutable_tolerance()->set_atol(accuracy.absolute);
  proto->mutable_tolerance()->set_rtol(accuracy.relative);
  proto->mutable_tolerance()->set_ulps(accuracy.ulps);
}

void ReadMetadata(proto::OpMetadata proto, Annotations& annotations) {
  annotations.metadata = {.op_type = std::exchange(*proto.mutable_op_type(), {}),
                          .op_name = std::exchange(*proto.mutable_op_name(), {}),
                          .source_file = std::exchange(*proto.mutable_source_file(), {}),
                          .source_line = proto.source_line(),
                          .stack_frame_id = proto.stack_frame_id()};
  proto.clear_source_line();
  proto.clear_stack_frame_id();
  std::string others = KeysAndValues(proto);
  if (!others.empty()) annotations.others[kOtherMetadata] = std::move(others);
}

void WriteMetadata(const Metadata& metadata, proto::OpMetadata& proto) {
  proto.set_op_type(metadata.op_type);
  proto.set_op_name(metadata.op_name);
  proto.set_source_file(metadata.source_file);
  proto.set_source_line(metadata.source_line);
  proto.set_stack_frame_id(metadata.stack_frame_id);
}

void WritePassedOn(absl::string_view name, const std::string& text, proto::HloInstruction& proto) {
  Scanner in(std::make_shared<const Source>(Source{.text = text}));
  if (name == kOtherMetadata) {
    ParseKeysAndValues(in, *proto.mutable_metadata());
  } else if (name == kReplication) {
    in.List('{', '}', [&] {
      proto.mutable_parameter_replication()->add_replicated_at_leaf_buffers(in.Boolean());
    });
  }
}

}  // namespace

absl::StatusOr<Annotations> ReadAnnotations(const proto::HloInstruction& proto) {
  Annotations annotations{.frontend_attributes = Read(proto.frontend_attributes())};
  ReadMetadata(proto.metadata(), annotations);
  if (proto.has_sharding()) {
    ASSIGN_OR_RETURN(annotations.sharding, Read(proto.sharding()));
  }
  ASSIGN_OR_RETURN(annotations.result_accuracy, ReadAccuracy(proto.result_accuracy()));
  if (const auto& list = proto.parameter_replication().replicated_at_leaf_buffers();
      !list.empty()) {
    annotations.others[kReplication] = ValueText(std::vector<bool>(list.begin(), list.end()));
  }
  return annotations;
}

void WriteAnnotations(const Annotations& annotations, proto::HloInstruction& proto) {
  WriteMetadata(annotations.metadata, *proto.mutable_metadata());
  if (annotations.sharding) Write(*annotations.sharding, proto.mutable_sharding());
  if (!annotations.frontend_attributes.empty()) {
    Write(annotations.frontend_attributes, proto.mutable_frontend_attributes());
  }
  if (annotations.result_accuracy) {
    WriteAccuracy(*annotations.result_accuracy, proto.mutable_result_accuracy());
  }
  for (const auto& [name, text] : annotations.others) WritePassedOn(name, text, proto);
  if (proto.metadata().ByteSizeLong() == 0) proto.clear_metadata();
}

FrontendAttributes Read(const proto::FrontendAttributes& proto) {
  FrontendAttributes attributes;
  for (const auto& entry : proto.map()) attributes[entry.key()] = entry.value();
  return attributes;
}

void Write(const FrontendAttributes& attributes, proto::FrontendAttributes* proto) {
  for (const auto& [key, value] : attributes) {
    auto* entry = proto->add_map();
    entry->set_key(key);
    entry->set_value(value);
  }
}

}  // namespace xjitc
