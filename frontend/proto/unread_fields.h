// Finds what a proto says that the reader would pass over. An error is a bare fact.

#pragma once

#include "absl/status/status.h"
#include "frontend/proto/hlo.pb.h"
#include "ir/hlo/opcode.h"

namespace xjitc {

// Fails if `message`, or one inside it, has a field that `hlo.proto` neither declares nor reserves.
// It leaves out the computations and instructions inside, so that their readers can name them.
absl::Status CheckFieldsAreKnown(const google::protobuf::Message& message);

// Also fails for a field that means nothing to `opcode`: a later XLA may have given it a meaning.
absl::Status CheckFieldsAreRead(const proto::HloInstruction& proto, Opcode opcode);

}  // namespace xjitc
