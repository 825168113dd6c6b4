#include "frontend/proto/annotations.h"

#include "absl/strings/ascii.h"
#include "frontend/proto/values.h"
#include "frontend/text/values.h"
#include "google/protobuf/text_format.h"
#include "ir/text/value_text.h"

namespace xjitc {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::TextFormat;

constexpr char kAccuracy[] = "result_accuracy";
constexpr char kReplication[] = "parameter_replication";

// The fields that `message` has, as HLO text writes them: `key=value`, with `separator` between.
std::string KeysAndValues(const Message& message, absl::string_view separator) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return JoinEach(fields, separator, [&](const FieldDescriptor* field) {
    std::string value;
    if (field->type() == FieldDescriptor::TYPE_MESSAGE) {
      const Message& inner = message.GetReflection()->GetMessage(message, field);
      value = absl::StrCat("{", KeysAndValues(inner, separator), "}");
    } else {
      TextFormat::PrintFieldValueToString(message, field, -1, &value);
    }
    if (field->type() == FieldDescriptor::TYPE_ENUM) absl::AsciiStrToLower(&value);
    return absl::StrCat(field->name(), "=", value);
  });
}

// The inverse, between braces. It skips what `message` has no field for.
void ParseKeysAndValues(Scanner& in, Message& message) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  in.Block('{', '}', [&] {
    const FieldDescriptor* field = message.GetDescriptor()->FindFieldByName(std::string(in.Key()));
    if (field == nullptr) return static_cast<void>(in.RawValue());
    switch (field->type()) {
      case FieldDescriptor::TYPE_MESSAGE:
        return ParseKeysAndValues(in, *access.MutableMessage(&message, field));
      case FieldDescriptor::TYPE_BYTES:
        return access.SetString(&message, field, in.String());
      case FieldDescriptor::TYPE_DOUBLE:
        return access.SetDouble(&message, field, in.Real());
      case FieldDescriptor::TYPE_INT32:
        return access.SetInt32(&message, field, static_cast<int32_t>(in.Integer()));
      case FieldDescriptor::TYPE_INT64:
        return access.SetInt64(&message, field, in.Integer());
      default:
        std::string name = absl::AsciiStrToUpper(in.RawValue());
        if (const auto* value = field->enum_type()->FindValueByName(name)) {
          access.SetEnum(&message, field, value);
        }
    }
  });
}

Scanner Scan(std::string text) {
  return Scanner(std::make_shared<const Source>(Source{.text = std::move(text)}));
}

void ReadMetadata(proto::OpMetadata proto, Annotations& annotations) {
  annotations.metadata = {.op_type = std::exchange(*proto.mutable_op_type(), {}),
                          .op_name = std::exchange(*proto.mutable_op_name(), {}),
                          .source_file = std::exchange(*proto.mutable_source_file(), {}),
                          .source_line = proto.source_line(),
                          .stack_frame_id = proto.stack_frame_id()};
  proto.clear_source_line();
  proto.clear_stack_frame_id();
  std::string others = KeysAndValues(proto, " ");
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
  Scanner in = Scan(name == kOtherMetadata ? absl::StrCat("{", text, "}") : text);
  if (name == kOtherMetadata) {
    ParseKeysAndValues(in, *proto.mutable_metadata());
  } else if (name == kAccuracy) {
    ParseKeysAndValues(in, *proto.mutable_result_accuracy());
  } else if (name == kReplication) {
    proto::ParameterReplication* replication = proto.mutable_parameter_replication();
    in.List('{', '}', [&] { replication->add_replicated_at_leaf_buffers(in.Boolean()); });
  }
}

}  // namespace

absl::StatusOr<Annotations> ReadAnnotations(const proto::HloInstruction& proto) {
  Annotations annotations{.frontend_attributes = Read(proto.frontend_attributes())};
  ReadMetadata(proto.metadata(), annotations);
  if (proto.has_sharding()) {
    ASSIGN_OR_RETURN(annotations.sharding, Read(proto.sharding()));
  }
  if (const auto& accuracy = proto.result_accuracy(); accuracy.has_tolerance() || accuracy.mode()) {
    annotations.others[kAccuracy] = absl::StrCat("{", KeysAndValues(accuracy, ","), "}");
  }
  if (const auto& list = proto.parameter_replication().replicated_at_leaf_buffers();
      !list.empty()) {
    annotations.others[kReplication] = ValueText(std::vector<bool>(list.begin(), list.end()));
  }
  return annotations;
}

void WriteAnnotations(const Annotations& annotations, proto::HloInstruction& proto) {
  if (annotations.metadata != Metadata()) {
    WriteMetadata(annotations.metadata, *proto.mutable_metadata());
  }
  if (annotations.sharding) Write(*annotations.sharding, proto.mutable_sharding());
  if (!annotations.frontend_attributes.empty()) {
    Write(annotations.frontend_attributes, proto.mutable_frontend_attributes());
  }
  for (const auto& [name, text] : annotations.others) WritePassedOn(name, text, proto);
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
