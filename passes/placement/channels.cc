// Matches sends with recvs, and reports a mismatch at both ends.

#include "passes/placement/channels.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/support/disjoint_sets.h"
#include "passes/common/traversal.h"
#include "passes/placement/communication.h"

namespace xjitc {
namespace {

using Path = std::vector<Site>;

class ChannelFinder {
 public:
  explicit ChannelFinder(const ModuleGroup& group) : group_(group) {}

  absl::StatusOr<std::vector<Channel>> Run() {
    for (int64_t i = 0; i < std::ssize(group_.modules); ++i) {
      if (FindInstructions(group_.modules[i], MovesData).empty()) continue;
      RETURN_IF_ERROR(Visit(i, group_.modules[i].entry_id));
    }
    std::vector<Channel> channels;
    for (auto& [id, channel] : channels_) {
      channel.id = id;
      RETURN_IF_ERROR(CheckEnds(channel));
      channels.push_back(std::move(channel));
    }
    return channels;
  }

 private:
  absl::Status Visit(int64_t module, ComputationId computation) {
    for (InstId id : group_.modules[module][computation].ids()) {
      path_.push_back({module, computation, id});
      const Instruction& instruction = path_.back().In(group_);
      if (MovesData(instruction)) RETURN_IF_ERROR(AddEnd(instruction));
      for (ComputationId callee : instruction.Callees()) RETURN_IF_ERROR(Visit(module, callee));
      path_.pop_back();
    }
    return absl::OkStatus();
  }

  absl::Status AddEnd(const Instruction& transfer) {
    const Instruction& start = Start(path_);
    std::optional<int64_t> id = transfer.as<ChannelAttrs>().channel_id;
    if (!id) return ErrorAt(start, "needs a `channel_id`");
    if (!FrontendAttribute(start, "_xla_send_recv_source_target_pairs").empty()) {
      return ErrorAt(start, "names pairs of devices, but a channel joins like instances")
          .Hint("`collective-permute` sends between the instances of one module");
    }
    if (AnySubshape(DataShape(transfer), [](const Shape& s) { return s.dynamic_mask != 0; })) {
      return ErrorAt(start, "has a dynamic dimension, which a channel cannot carry");
    }
    for (size_t depth = 0; depth + 1 < path_.size(); ++depth) {
      Opcode opcode = path_[depth].In(group_).opcode;
      if (opcode == kWhile || opcode == kConditional) continue;
      return ErrorAt(start, "is inside a `%s`, where nothing can be sent", Spelling(opcode));
    }
    Path& end = transfer.opcode == kSend ? channels_[*id].send : channels_[*id].recv;
    if (!end.empty()) {
      return ErrorAt(start, "is a second `%s` on channel %d", Spelling(start.opcode), *id)
          .Note(Start(end).location, "the first is %s", Describe(end));
    }
    end = path_;
    return absl::OkStatus();
  }

  absl::Status CheckEnds(const Channel& channel) const {
    if (channel.send.empty() || channel.recv.empty()) {
      return ErrorAt(Start(channel.send.empty() ? channel.recv : channel.send),
                     "has no `%s` on channel %d in the group",
                     channel.send.empty() ? "send" : "recv", channel.id)
          .Hint("pass the other module too, or mark it `is_host_transfer=true` to use a callback");
    }
    for (auto property : {&ChannelFinder::Data, &ChannelFinder::Instances, &ChannelFinder::Nest}) {
      auto [sender, sender_key] = (this->*property)(channel.send);
      auto [receiver, receiver_key] = (this->*property)(channel.recv);
      if (sender_key == receiver_key) continue;
      return ErrorAt(Start(channel.recv), "%s, unlike the other end of channel %d", receiver,
                     channel.id)
          .Note(Start(channel.send).location, "%s %s", Describe(channel.send), sender);
    }
    return absl::OkStatus();
  }

  // What both ends must agree on: as a message says it, and as a key to compare.
  struct Property {
    std::string text;
    std::string key = text;
  };

  Property Data(const Path& end) const {
    return {"carries " + DataShape(end.back().In(group_)).ToString()};
  }

  Property Instances(const Path& end) const {
    const Module& module = group_.modules[end.back().module];
    return {absl::StrFormat("has %d replicas and %d partitions", ReplicaCount(module),
                            PartitionCount(module))};
  }

  Property Nest(const Path& end) const {
    Property nest{end.size() == 1 ? "is outside any loop or conditional" : "is", ""};
    for (size_t depth = end.size() - 1; depth-- > 0;) {
      const Instruction& outer = end[depth].In(group_);
      ComputationId inner = end[depth + 1].computation;
      std::vector<ComputationId> callees = outer.Callees();
      std::string part =
          outer.opcode == kConditional
              ? absl::StrCat("branch ", std::ranges::find(callees, inner) - callees.begin())
          : outer.as<WhileAttrs>().body == inner ? "the body"
                                                 : "the condition";
      absl::StrAppend(&nest.text, " in ", part, " of `", outer.name, "`");
      absl::StrAppend(&nest.key, part, ",");
    }
    return nest;
  }

  // The `send` or the `recv`.
  const Instruction& Start(const Path& end) const {
    Site site = end.back();
    if (site.In(group_).opcode == kRecvDone) site.id = site.In(group_).operands[0];
    return site.In(group_);
  }

  std::string Describe(const Path& end) const {
    return absl::StrFormat("`%s` of module `%s`", Start(end).name,
                           group_.modules[end.back().module].name);
  }

  const ModuleGroup& group_;
  Path path_;
  std::map<int64_t, Channel> channels_;
};

// Mirrors are companions even where no value crosses between them.
std::vector<std::pair<Site, Site>> MirrorPairs(const ModuleGroup& group) {
  std::vector<std::pair<Site, Site>> pairs;
  std::map<std::string, Site> first_mirrors;
  for (int64_t i = 0; i < std::ssize(group.modules); ++i) {
    for (ComputationId computation : group.modules[i].PostOrder()) {
      for (InstId id : group.modules[i][computation].ids()) {
        Site site{i, computation, id};
        std::string mirror = FrontendAttribute(site.In(group), kMirrorAttribute);
        if (mirror.empty()) continue;
        const Site& first = first_mirrors.emplace(mirror, site).first->second;
        if (first.module != i) pairs.emplace_back(first, site);
      }
    }
  }
  return pairs;
}

}  // namespace

absl::StatusOr<std::vector<Channel>> FindChannels(const ModuleGroup& group) {
  return ChannelFinder(group).Run();
}

absl::StatusOr<std::vector<std::vector<Site>>> FindCompanions(
    const ModuleGroup& group, const std::vector<Channel>& channels) {
  std::vector<std::pair<Site, Site>> pairs = MirrorPairs(group);
  for (const Channel& channel : channels) {
    for (size_t depth = 0; depth + 1 < channel.send.size(); ++depth) {
      if (channel.send[depth] == channel.recv[depth]) continue;
      pairs.emplace_back(channel.send[depth], channel.recv[depth]);
    }
  }
  std::map<Site, int64_t> numbers;
  for (const auto& [a, b] : pairs) numbers.insert({{a, 0}, {b, 0}});
  DisjointSets sets;
  int64_t count = 0;
  for (auto& [site, number] : numbers) number = count++;
  for (const auto& [a, b] : pairs) sets.Merge(numbers[a], numbers[b]);

  std::vector<std::vector<Site>> companions(numbers.size());
  for (const auto& [site, number] : numbers) {
    std::vector<Site>& set = companions[sets.Find(number)];
    if (!set.empty() && set.back().module == site.module) {
      const Instruction& other = set.back().In(group);
      return ErrorAt(site.In(group), "must run in step with `%s`, but both are in module `%s`",
                     other.name, group.modules[site.module].name)
          .Note(other.location, "the channels inside the two tie them together");
    }
    set.push_back(site);
  }
  std::erase(companions, std::vector<Site>{});
  return companions;
}

int64_t FirstFreeChannelId(const ModuleGroup& group) {
  int64_t last = 0;
  for (const Module& module : group.modules) {
    for (const Instruction* transfer : FindInstructions(module, IsTransfer)) {
      last = std::max(last, transfer->as<ChannelAttrs>().channel_id.value_or(0));
    }
  }
  return last + 1;
}

}  // namespace xjitc
