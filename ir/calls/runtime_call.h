// The custom calls that the runtime implements. All communication comes down to these, which know
// bytes and instance numbers alone. Their `backend_config` is JSON, with a `channel` or `groups`.
//
//   xjitc.instance_id  () -> u32[]      replica * partitions + partition
//   xjitc.rng_state    () -> u64[2]     where this run's counter starts; see `thread_rng_state.h`
//   xjitc.send         arrays -> ()
//   xjitc.recv         () -> arrays
//   xjitc.all_gather   x -> [n, x]      row i is the operand of member i
//   xjitc.all_to_all   [n, x] -> [n, x] row i is this member's row of the operand of member i
//   xjitc.all_sum      x -> x           in the members' order; see `RuntimeCanSum`
//   xjitc.broadcast    x -> x           the operand of the group's first member
//   xjitc.permute      x -> x           each group is a source and a target
//
// An instance that receives nothing gets a result with any contents.

#pragma once

#include <string>
#include <vector>

#include "ir/rewrite/builder.h"

namespace xjitc {

struct RuntimeCall {
  enum class Kind : uint8_t {
    kInstanceId,
    kRngState,
    kSend,
    kRecv,
    kAllGather,
    kAllToAll,
    kAllSum,
    kBroadcast,
    kPermute,
  };

  Kind kind = Kind::kInstanceId;
  int64_t channel = 0;
  std::vector<Dims> groups;

  // It has no operands, no config and no effect.
  bool is_query() const { return kind <= Kind::kRngState; }
  bool is_collective() const { return kind >= Kind::kAllGather; }
  absl::string_view name() const;  // "all_gather".
};

// Only on a CPU.
bool RuntimeCanSum(ElementType type);

Tensor CallRuntime(Builder& builder, const RuntimeCall& call, const Tensors& operands, Shape shape);

// Whether the op has one of the targets above.
bool CallsRuntime(const Instruction& instruction);
bool AsksForRngState(const Instruction& instruction);
// Optimized HLO can be edited and compiled again, so this checks all that the runtime relies on.
absl::StatusOr<RuntimeCall> ReadRuntimeCall(const Module& module, const Computation& computation,
                                            const Instruction& instruction);

}  // namespace xjitc
