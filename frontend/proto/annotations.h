// Converts what an instruction carries that does not change its value.
//
// Of the attributes that xjitc only passes on as text, protos carry `result_accuracy`,
// `parameter_replication` and the keys of `metadata` that `hlo.proto` lists.

#pragma once

#include "frontend/proto/hlo.pb.h"
#include "ir/hlo/instruction.h"

namespace xjitc {

// An error is a bare fact.
absl::StatusOr<Annotations> ReadAnnotations(const proto::HloInstruction& proto);
void WriteAnnotations(const Annotations& annotations, proto::HloInstruction& proto);

FrontendAttributes Read(const proto::FrontendAttributes& proto);
void Write(const FrontendAttributes& attributes, proto::FrontendAttributes* proto);

}  // namespace xjitc
