#include "frontend/proto/unread_fields.h"

#include "frontend/diagnostics.h"
#include "frontend/passed_on.h"
#include "frontend/proto/attribute_fields.h"
#include "google/protobuf/unknown_field_set.h"
#include "ir/hlo/attrs.h"

namespace xjitc {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr Opcode kOpcodes[] = {
#define XJITC_OP(name, ...) k##name,
#include "ir/hlo/opcodes.def"
#undef XJITC_OP
};

std::vector<const FieldDescriptor*> FieldsSetIn(const Message& message) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  return fields;
}

std::set<std::string> FieldsOf(Opcode opcode) {
  std::set<std::string> fields = {"name",
                                  "opcode",
                                  "shape",
                                  "metadata",
                                  "id",
                                  "operand_ids",
                                  "control_predecessor_ids",
                                  "called_computation_ids",
                                  "sharding",
                                  "backend_config",
                                  "backend_config_payload",
                                  "frontend_attributes",
                                  "result_accuracy"};
  if (opcode == kParameter) fields.insert("parameter_number");
  if (opcode == kConstant) fields.insert("literal");
  Attrs attrs = DefaultAttrs(opcode);
  ForEachField(attrs,
               [&](FieldName name, auto&) { fields.merge(FieldsOfAttribute(opcode, name.text)); });
  for (const PassedOn& passed : kPassedOn) {
    if (passed.AppliesTo(opcode)) fields.merge(FieldsOfAttribute(opcode, passed.name));
  }
  return fields;
}

bool Reads(Opcode opcode, const FieldDescriptor& field) {
  static const auto by_opcode = [] {
    std::vector<std::set<std::string>> sets;
    for (Opcode each : kOpcodes) sets.push_back(FieldsOf(each));
    return sets;
  }();
  return by_opcode[static_cast<int>(opcode)].contains(std::string(field.name()));
}

// XLA writes some empty messages on any instruction.
bool IsEmptyMessage(const Message& owner, const FieldDescriptor& field) {
  return field.message_type() != nullptr && !field.is_repeated() &&
         owner.GetReflection()->GetMessage(owner, &field).ByteSizeLong() == 0;
}

absl::Status CheckKnown(const Message& message, absl::string_view path) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const google::protobuf::UnknownFieldSet& unknown = access.GetUnknownFields(message);
  for (int i = 0; i < unknown.field_count(); ++i) {
    int number = unknown.field(i).number();
    if (message.GetDescriptor()->IsReservedNumber(number)) continue;
    return Fact("%s has field %d, which xjitc does not know and which may change the result",
                path.empty() ? "it" : absl::StrFormat("its `%s`", path), number);
  }
  for (const FieldDescriptor* field : FieldsSetIn(message)) {
    const Descriptor* type = field->message_type();
    if (type == nullptr || type == proto::HloComputation::descriptor() ||
        type == proto::HloInstruction::descriptor()) {
      continue;
    }
    std::string inner = absl::StrCat(path, path.empty() ? "" : ".", field->name());
    if (!field->is_repeated()) {
      RETURN_IF_ERROR(CheckKnown(access.GetMessage(message, field), inner));
      continue;
    }
    for (int i = 0; i < access.FieldSize(message, field); ++i) {
      RETURN_IF_ERROR(CheckKnown(access.GetRepeatedMessage(message, field, i), inner));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckFieldsAreKnown(const Message& message) { return CheckKnown(message, ""); }

absl::Status CheckFieldsAreRead(const proto::HloInstruction& proto, Opcode opcode) {
  RETURN_IF_ERROR(CheckFieldsAreKnown(proto));
  for (const FieldDescriptor* field : FieldsSetIn(proto)) {
    if (Reads(opcode, *field) || IsEmptyMessage(proto, *field)) continue;
    return Fact("it has the field `%s`, which xjitc does not know on a `%s`", field->name(),
                Spelling(opcode));
  }
  return absl::OkStatus();
}

}  // namespace xjitc
