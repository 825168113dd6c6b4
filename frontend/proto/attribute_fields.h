// Where an `HloInstruction` proto keeps each attribute that is a number, a list of numbers, a flag,
// a string or an enum. Reading and writing share this one table.

#pragma once

#include <set>
#include <string>

#include "frontend/proto/hlo.pb.h"
#include "ir/hlo/opcode.h"

namespace xjitc {

template <typename Message>
struct ProtoField {
  Message* message;  // The instruction, or a message inside it.
  const google::protobuf::FieldDescriptor* field;

  const google::protobuf::Reflection& access() const { return *message->GetReflection(); }
};
using FieldToRead = ProtoField<const google::protobuf::Message>;
using FieldToWrite = ProtoField<google::protobuf::Message>;

// `attribute` is a name from the `Fields` of the attributes of `opcode`.
FieldToRead FindField(const proto::HloInstruction& proto, Opcode opcode,
                      absl::string_view attribute);
FieldToWrite MakeField(proto::HloInstruction& proto, Opcode opcode, absl::string_view attribute);

// The names of the instruction's own fields in which any attribute, of whatever type, may lie.
std::set<std::string> FieldsOfAttribute(Opcode opcode, absl::string_view attribute);

}  // namespace xjitc
