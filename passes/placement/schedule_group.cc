// A topological sort of all the computations that hold a channel's end, at once. A node is an
// instruction; a step is a node, or the companions that run together.

#include "passes/placement/schedule_group.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/support/disjoint_sets.h"

namespace xjitc {
namespace {

using Graph = std::map<int64_t, std::set<int64_t>>;

bool Reaches(const Graph& graph, int64_t from, int64_t to) {
  std::set<int64_t> seen = {from};
  for (Dims stack = {from}; !stack.empty();) {
    auto edges = graph.find(stack.back());
    stack.pop_back();
    if (edges == graph.end()) continue;
    for (int64_t next : edges->second) {
      if (seen.insert(next).second) stack.push_back(next);
    }
  }
  return seen.contains(to);
}

class Scheduler {
 public:
  Scheduler(ModuleGroup& group, const std::vector<Channel>& channels) : group_(group) {
    Graph companions;
    for (const Channel& channel : channels) AddChannel(channel, companions);
    for (const auto& [sender, receivers] : companions) {
      for (int64_t receiver : receivers) {
        if (Reaches(companions, receiver, sender)) steps_.Merge(sender, receiver);
        nodes_[receiver].predecessors.push_back(sender);
      }
    }
    for (int64_t node = 0; node < std::ssize(nodes_); ++node) StepOf(node).members.push_back(node);
    for (int64_t node = 0; node < std::ssize(nodes_); ++node) {
      for (int64_t before : nodes_[node].predecessors) {
        if (&StepOf(before) != &StepOf(node)) StepOf(node).waits_for.push_back(before);
      }
    }
  }

  absl::Status Run() {
    while (true) {
      bool advanced = false;
      const List* stuck = nullptr;
      for (auto& [key, list] : lists_) {
        advanced |= Advance(list);
        if (!stuck && list.next < list.end) stuck = &list;
      }
      if (!stuck) break;
      if (!advanced) RETURN_IF_ERROR(Hoist(stuck->next));
    }
    for (const auto& [key, list] : lists_) {
      group_.modules[key.first][key.second].Reorder(list.order);
    }
    return absl::OkStatus();
  }

 private:
  // The nodes of one computation.
  struct List {
    int64_t first = 0;
    int64_t next = 0;  // All before it are done.
    int64_t end = 0;
    std::vector<InstId> order;
  };

  struct Node {
    Site site;
    List* list = nullptr;
    Dims predecessors;
    bool communicates = false;
    // The rest are of the step that this node stands for.
    Dims members;
    Dims waits_for;
    bool is_open = false;
    bool is_done = false;
  };

  Node& StepOf(int64_t node) { return nodes_[steps_.Find(node)]; }

  int64_t NodeOf(const Site& site) {
    auto [entry, is_new] = lists_.try_emplace({site.module, site.computation});
    List& list = entry->second;
    if (!is_new) return list.first + site.id.index;
    const Computation& computation = group_.modules[site.module][site.computation];
    list.first = list.next = std::ssize(nodes_);
    list.end = list.first + computation.size();
    for (InstId id : computation.ids()) {
      Node& node = nodes_.emplace_back(Node{{site.module, site.computation, id}, &list});
      for (const auto* ids : {&computation[id].operands, &computation[id].control_predecessors}) {
        for (InstId before : *ids) node.predecessors.push_back(list.first + before.index);
      }
    }
    return list.first + site.id.index;
  }

  void AddChannel(const Channel& channel, Graph& companions) {
    bool repeats = false;
    for (size_t depth = channel.send.size(); depth-- > 0;) {
      int64_t sender = NodeOf(channel.send[depth]);
      int64_t receiver = NodeOf(channel.recv[depth]);
      nodes_[sender].communicates = nodes_[receiver].communicates = true;
      if (depth + 1 == channel.send.size()) {
        nodes_[receiver].predecessors.push_back(sender);
        continue;
      }
      // In a loop the channel fills up, and so the sender waits for the receiver too.
      repeats |= channel.send[depth].In(group_).opcode == kWhile;
      companions[sender].insert(receiver);
      if (repeats) companions[receiver].insert(sender);
    }
  }

  void Take(Node& step) {
    step.is_done = true;
    for (int64_t member : step.members)
      nodes_[member].list->order.push_back(nodes_[member].site.id);
  }

  // Goes on in the listed order for as long as it can.
  bool Advance(List& list) {
    int64_t start = list.next;
    for (; list.next < list.end; ++list.next) {
      Node& step = StepOf(list.next);
      if (step.is_done) continue;
      auto is_done = [&](int64_t node) { return StepOf(node).is_done; };
      auto is_next = [&](int64_t node) { return nodes_[node].list->next == node; };
      if (!std::ranges::all_of(step.waits_for, is_done)) break;
      if (!std::ranges::all_of(step.members, is_next)) break;
      Take(step);
    }
    return list.next > start;
  }

  // Takes `node` and all that it waits for, depth first.
  absl::Status Hoist(int64_t node) {
    for (Dims stack = {node}; !stack.empty();) {
      Node& step = StepOf(stack.back());
      step.is_open = true;
      if (step.waits_for.empty()) {
        Take(step);
        stack.pop_back();
        continue;
      }
      int64_t before = step.waits_for.back();
      step.waits_for.pop_back();
      if (StepOf(before).is_done) continue;
      if (StepOf(before).is_open) return Deadlock(std::move(stack), before);
      stack.push_back(before);
    }
    return absl::OkStatus();
  }

  // Each node on the stack waits for the next, and the last for `first`, which is on it too.
  Diagnostic Deadlock(Dims cycle, int64_t first) {
    auto is_first = [&](int64_t node) { return &StepOf(node) == &StepOf(first); };
    cycle.erase(cycle.begin(), std::ranges::find_if(cycle, is_first));
    std::erase_if(cycle, [&](int64_t node) { return !nodes_[node].communicates; });
    const Site& site = nodes_[cycle[0]].site;
    Diagnostic error = ErrorAt(site.In(group_), "of module `%s` would wait for ever, in any order",
                               group_.modules[site.module].name);
    cycle.erase(cycle.begin());
    cycle.push_back(first);
    for (int64_t node : cycle) {
      const Site& next = nodes_[node].site;
      error.Note(next.In(group_).location, "%s waits for `%s` of module `%s`",
                 node == cycle[0] ? "it" : "that", next.In(group_).name,
                 group_.modules[next.module].name);
    }
    return error;
  }

  ModuleGroup& group_;
  std::map<std::pair<int64_t, ComputationId>, List> lists_;
  std::vector<Node> nodes_;
  DisjointSets steps_;
};

}  // namespace

absl::Status ScheduleGroup(ModuleGroup& group, const std::vector<Channel>& channels) {
  return Scheduler(group, channels).Run();
}

}  // namespace xjitc
