// An all-reduce across modules, as a star of channels.

#include "passes/placement/join_all_reduces.h"

#include <map>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/traversal.h"
#include "passes/placement/channels.h"
#include "passes/placement/communication.h"
#include "passes/placement/tiles.h"

namespace xjitc {
namespace {

struct Member {
  const Module* module;
  Instruction all_reduce;

  std::optional<Opcode> combiner() const {
    return MatchCombiner((*module)[all_reduce.as<CollectiveAttrs>().to_apply]);
  }
};

struct Star {
  std::vector<Member> members;  // The first is the centre.
  int64_t first_channel = 0;

  int64_t Inward(int64_t member) const { return first_channel + 2 * (member - 1); }
  int64_t Outward(int64_t member) const { return Inward(member) + 1; }
};

absl::Status Check(int64_t id, const Star& star) {
  const Member& first = star.members[0];
  if (first.module == star.members.back().module) return absl::OkStatus();
  for (size_t i = 1; i < star.members.size(); ++i) {
    const Member& member = star.members[i];
    const Member& other = star.members[i - 1];
    const char* fault = member.module == other.module                       ? "in the same module"
                        : member.all_reduce.shape != other.all_reduce.shape ? "of another shape"
                        : member.combiner() != other.combiner()             ? "with another reducer"
                                                                            : nullptr;
    if (fault == nullptr) continue;
    return ErrorAt(member.all_reduce, "shares `channel_id` %d with an all-reduce %s", id, fault)
        .Note(other.all_reduce.location, "that is `%s` of module `%s`, which gives %s",
              other.all_reduce.name, other.module->name, other.all_reduce.shape.ToString());
  }
  return absl::OkStatus();
}

// The operands, reduced over the modules.
Tensors ReduceAcross(Tensor op, const Star& star) {
  Builder& builder = op.builder();
  int64_t self =
      std::ranges::find(star.members, &builder.module(), &Member::module) - star.members.begin();
  auto receive = [&](Tensor token, int64_t channel) {
    return Unpack(GetTupleElement(Recv(op.shape(), token, channel), 0));
  };
  Tensors arrays = op.operands();
  Tensor start = FreshToken(builder);
  if (self > 0) return receive(Send(Pack(arrays), start, star.Inward(self)), star.Outward(self));
  for (int64_t member = 1; member < std::ssize(star.members); ++member) {
    Tensors theirs = receive(start, star.Inward(member));
    for (size_t i = 0; i < arrays.size(); ++i) {
      ReduceAttrs attrs{Sequence(0, arrays[i].rank()), op.attrs<CollectiveAttrs>().to_apply};
      arrays[i] = builder.Op(kMap, {arrays[i], theirs[i]}, attrs);
    }
  }
  for (int64_t member = 1; member < std::ssize(star.members); ++member) {
    Send(Pack(arrays), start, star.Outward(member));
  }
  return arrays;
}

}  // namespace

bool MayCrossModules(const Module& module, const Instruction& instruction) {
  if (SynchronousOpcode(instruction.opcode) != kAllReduce) return false;
  const auto& attrs = instruction.as<CollectiveAttrs>();
  return attrs.channel_id && !attrs.use_global_device_ids && PartitionCount(module) == 1 &&
         !module.frontend_attributes.contains(kGlobalArraysAttribute);
}

absl::Status JoinAllReduces(ModuleGroup& group) {
  std::map<int64_t, Star> stars;
  for (const Module& module : group.modules) {
    auto crosses = [&](const Instruction& op) { return MayCrossModules(module, op); };
    for (const Instruction* op : FindInstructions(module, crosses)) {
      stars[*op->as<CollectiveAttrs>().channel_id].members.push_back({&module, *op});
    }
  }
  if (stars.empty()) return absl::OkStatus();
  int64_t next_channel = FirstFreeChannelId(group);
  for (auto& [id, star] : stars) {
    RETURN_IF_ERROR(Check(id, star));
    if (star.members[0].module == star.members.back().module) star.members.resize(1);
    star.first_channel = next_channel;
    next_channel = star.Inward(std::ssize(star.members));
  }
  for (Module& module : group.modules) {
    auto crosses = [&](const Instruction& op) { return MayCrossModules(module, op); };
    RewriteWhere(module, crosses, [&](Tensor op) {
      CollectiveAttrs attrs = op.attrs<CollectiveAttrs>();
      Tensors arrays = ReduceAcross(op, stars[*std::exchange(attrs.channel_id, std::nullopt)]);
      return Reissue(op.builder(), op.instruction(), arrays, attrs, op.shape());
    });
  }
  return absl::OkStatus();
}

}  // namespace xjitc
