#include "passes/memory/schedule.h"

#include <algorithm>
#include <set>

#include "ir/rewrite/dead_code.h"
#include "passes/common/fusions.h"
#include "passes/memory/in_place.h"

namespace xjitc {
namespace {

// Smaller arrays are not worth a change of order.
constexpr int64_t kMinBytesToHurry = 16 << 10;

class Scheduler {
 public:
  Scheduler(const Module& module, const Computation& computation, bool is_entry)
      : computation_(computation), nodes_(computation.size()) {
    InstId last_effect;
    for (InstId id : computation.ids()) {
      const Instruction& op = computation[id];
      Node& node = nodes_[id.index];
      InstId renamed = Renamed(op);
      node.owner = renamed.valid() ? nodes_[renamed.index].owner : id;
      node.is_work = op.opcode == kFusion || op.opcode == kCustomCall || op.opcode == kWhile ||
                     op.opcode == kConditional;
      for (InstId operand : op.operands) AddEdge(operand, id);
      for (InstId before : op.control_predecessors) AddEdge(before, id);
      if (HasEffect(module, op)) {
        if (last_effect.valid()) AddEdge(last_effect, id);
        last_effect = id;
      }
      if (node.is_work) NoteAccesses(module, id);
      node.size_bytes =
          node.is_work || (op.opcode == kGetTupleElement && nodes_[op.operands[0].index].is_work)
              ? op.shape.size_bytes()
              : 0;
    }
    // The results outlive the computation. Those of the entry take none of its memory.
    for (InstId id : ResultsOf(computation)) {
      Node& owner = nodes_[nodes_[id.index].owner.index];
      owner.is_result = true;
      const Instruction& op = computation[nodes_[id.index].owner];
      if (!is_entry) continue;
      int64_t size_bytes = std::exchange(owner.size_bytes, 0);
      if (op.opcode == kGetTupleElement) nodes_[op.operands[0].index].size_bytes -= size_bytes;
    }
    Prioritize();
  }

  std::vector<InstId> Order() {
    for (InstId id : computation_.ids()) Offer(id);
    std::vector<InstId> order;
    while (!ready_.empty()) {
      InstId id = std::get<InstId>(ready_.extract(ready_.begin()).value());
      Node& node = nodes_[id.index];
      node.is_done = true;
      order.push_back(id);
      for (InstId array : node.reads) {
        std::set<InstId>& readers = nodes_[array.index].readers;
        readers.erase(id);
        if (readers.size() == 1) Offer(*readers.begin());
      }
      for (InstId next : node.successors) {
        --nodes_[next.index].waiting;
        Offer(next);
      }
    }
    return order;
  }

 private:
  enum class Urgency : uint8_t { kNow, kInTurn, kLast };
  using Key = std::tuple<Urgency, int32_t, InstId>;

  struct Node {
    InstId owner;  // Of the buffer that holds its value.
    bool is_work = false;
    bool is_result = false;
    bool is_done = false;
    int64_t size_bytes = 0;
    int32_t turn = 0;
    int waiting = 0;
    std::vector<InstId> successors;
    std::set<InstId> reads;    // Owners.
    std::set<InstId> updates;  // Those of them that it may overwrite.
    std::set<InstId> readers;  // That have yet to run.
    Key key;
  };

  // The value whose buffer `op` only gives another name, if any.
  InstId Renamed(const Instruction& op) const {
    if (op.opcode == kReshape) return op.operands[0];
    if (op.opcode != kGetTupleElement) return {};
    const Instruction* tuple = &computation_[op.operands[0]];
    if (tuple->opcode == kOptBarrier) tuple = &computation_[tuple->operands[0]];
    return tuple->opcode == kMakeTuple ? tuple->operands[op.as<TupleIndexAttrs>().index] : InstId();
  }

  void AddEdge(InstId from, InstId to) {
    nodes_[from.index].successors.push_back(to);
    ++nodes_[to.index].waiting;
  }

  void NoteAccesses(const Module& module, InstId id) {
    const Instruction& op = computation_[id];
    Node& node = nodes_[id.index];
    for (InstId operand : op.operands) {
      const Instruction& value = computation_[operand];
      for (InstId array : value.opcode == kMakeTuple ? value.operands : std::vector{operand}) {
        node.reads.insert(nodes_[array.index].owner);
        nodes_[nodes_[array.index].owner.index].readers.insert(id);
      }
    }
    if (op.opcode != kFusion) return;
    for (auto [result, operand] : UpdatedInPlace(module, computation_, op)) {
      node.updates.insert(nodes_[op.operands[operand].index].owner);
    }
  }

  // A kernel that reads no array worth freeing takes the turn of its first user.
  void Prioritize() {
    for (InstId id{computation_.size() - 1}; id.valid(); --id.index) {
      Node& node = nodes_[id.index];
      int64_t read_bytes = 0;
      for (InstId array : node.reads) read_bytes += nodes_[array.index].size_bytes;
      bool can_wait = !node.is_work ||
                      (computation_[id].opcode == kFusion && 2 * read_bytes <= node.size_bytes);
      node.turn = can_wait ? computation_.size() : id.index;
      for (InstId next : node.successors) node.turn = std::min(node.turn, nodes_[next.index].turn);
    }
  }

  Urgency UrgencyOf(const Node& node) const {
    if (!node.is_work) return Urgency::kNow;
    int64_t freed_bytes = 0;
    for (InstId array : node.reads) {
      const Node& read = nodes_[array.index];
      if (read.readers.size() > 1 && node.updates.contains(array)) return Urgency::kLast;
      if (read.readers.size() == 1 && !read.is_result) freed_bytes += read.size_bytes;
    }
    return freed_bytes >= node.size_bytes + kMinBytesToHurry ? Urgency::kNow : Urgency::kInTurn;
  }

  // Lists `id` as ready if it is, or brings its place in that list up to date.
  void Offer(InstId id) {
    Node& node = nodes_[id.index];
    if (node.waiting > 0 || node.is_done) return;
    ready_.erase(node.key);
    node.key = {UrgencyOf(node), node.is_work ? node.turn : -1, id};
    ready_.insert(node.key);
  }

  const Computation& computation_;
  std::vector<Node> nodes_;
  std::set<Key> ready_;
};

}  // namespace

absl::Status Schedule(Module& module, const PassOptions&) {
  for (ComputationId id : ControlComputations(module)) {
    module[id].Reorder(Scheduler(module, module[id], id == module.entry_id).Order());
  }
  module.is_scheduled = true;
  return absl::OkStatus();
}

}  // namespace xjitc
