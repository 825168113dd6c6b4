// The ids of a module with one instance.

#include "passes/placement/lower_communication.h"

#include "ir/ops.h"
#include "passes/lowering/traversal.h"

namespace xjitc {

absl::Status LowerCommunication(Module& module, const PassOptions& /*options*/) {
  RewriteWhere(
      module,
      [](const Instruction& op) { return op.opcode == kReplicaId || op.opcode == kPartitionId; },
      [](Tensor op) { return Scalar(op.builder(), op.type(), 0); });
  return absl::OkStatus();
}

}  // namespace xjitc
