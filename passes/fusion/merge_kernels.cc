#include "passes/fusion/merge_kernels.h"

#include <algorithm>
#include <set>

#include "ir/analysis/index_map.h"
#include "passes/bodies/make_nest.h"
#include "passes/fusion/group_graph.h"

namespace xjitc {
namespace {

// Kernels that only have an operand in common are joined if it is at least this large.
constexpr int64_t kMinSharedBytes = 16 << 10;
// Each array is a stream for the prefetcher and an address in a register.
constexpr size_t kMaxRoots = 48;

struct Group {
  std::vector<InstId> roots;
  const Instruction* loop = nullptr;
  int64_t count = 0;  // Of the points of its parallel axes.
  int64_t size = 0;
  std::set<int64_t> strides;  // Of the dimensions of its results.
  std::set<InstId> targets;   // What it updates in place.
  bool is_permuted = false;   // Its points do not follow the elements of `loop`.
  bool is_closed = true;
  bool has_parts = false;
};

// Whether one set of axes can serve arrays with all these strides, without any division.
bool NestEvenly(const std::set<int64_t>& strides) {
  return std::ranges::adjacent_find(strides, [](int64_t a, int64_t b) { return b % a != 0; }) ==
         strides.end();
}

class KernelMerger {
 public:
  KernelMerger(const Module& module, const Computation& computation, const Roots& roots)
      : computation_(computation), roots_(roots), graph_(module, computation) {
    for (InstId id : computation.ids()) {
      groups_.push_back({.roots = {id}});
      origins_.push_back(id);
      if (!roots.is_in_memory(id)) continue;
      const Instruction& op = computation[id];
      bool is_nest = roots.is_root[id.index] && roots.roles[id.index] != Role::kAlone;
      for (int64_t i = 0; i < (is_nest ? TargetCount(computation, op) : std::ssize(op.operands));
           ++i) {
        InstId owner = Owner(computation, roots.roles, op.operands[i]);
        graph_.AddEdge(owner, id);
        if (!is_nest) continue;
        groups_.back().targets.insert(owner);
        origins_.back() = origins_[owner.index];
      }
      for (const Read& read : roots.reads[id.index]) graph_.AddEdge(read.value, id);
      if (is_nest && op.opcode != kScatter) Open(id, groups_.back());
    }
  }

  std::vector<std::vector<InstId>> Merge() {
    for (InstId id : computation_.ids()) {
      // The producer that came last is the one whose result is still in registers.
      std::vector<Read> reads = roots_.reads[id.index];
      std::ranges::stable_partition(reads,
                                    [&](const Read& read) { return GroupOf(read.value).loop; });
      for (const Read& read : reads) {
        if (read.kind != Read::Kind::kOther) TryToMerge(read.value, id, true);
      }
    }
    for (InstId id : computation_.ids()) MergeReaders(id);
    std::vector<std::vector<InstId>> merged;
    for (InstId leader : graph_.Leaders()) {
      if (!roots_.is_in_memory(leader)) continue;
      std::ranges::sort(merged.emplace_back(std::move(groups_[leader.index].roots)));
    }
    return merged;
  }

 private:
  Group& GroupOf(InstId id) { return groups_[graph_.Leader(id).index]; }

  void Open(InstId id, Group& group) const {
    const Shape& written = WrittenShape(computation_, id);
    if (NeedsReductionLoop(computation_, computation_[id])) group.loop = &computation_[id];
    group.count = written.element_count();
    group.size = roots_.kernel_sizes[id.index];
    for (int64_t stride : RowMajorStrides(written.dims)) group.strides.insert(stride);
    group.is_closed = roots_.is_intricate[id.index];
    group.has_parts = roots_.has_parts[id.index];
  }

  void MergeReaders(InstId value) {
    if (computation_[value].shape.size_bytes() < kMinSharedBytes) return;
    std::vector<InstId> earlier;
    for (const Read& read : roots_.readers[value.index]) {
      if (read.kind != Read::Kind::kAligned && read.kind != Read::Kind::kInner) continue;
      auto recent = earlier | std::views::reverse | std::views::take(4);
      if (std::ranges::none_of(recent,
                               [&](InstId id) { return TryToMerge(id, read.root, false); })) {
        earlier.push_back(read.root);
      }
    }
  }

  const Dims& OperandDims(const Instruction& reduce) const {
    return computation_[reduce.operands[0]].shape.dims;
  }

  // Whether `other` has the points of `group`, or of the inside of its loop.
  bool FitsInto(const Group& other, const Group& group) const {
    if (!other.loop && other.count == group.count) return true;
    if (!group.loop || group.loop->opcode != kReduce || group.is_permuted) return false;
    if (!other.loop)
      return other.targets.empty() && other.count == Product(OperandDims(*group.loop));
    return other.loop->opcode == kReduce && !other.is_permuted &&
           OperandDims(*other.loop) == OperandDims(*group.loop) &&
           std::ranges::is_permutation(other.loop->as<ReduceAttrs>().dimensions,
                                       group.loop->as<ReduceAttrs>().dimensions);
  }

  // Whether `group` updates `array`, or what earlier updates in place have made of it.
  bool Overwrites(const Group& group, InstId array) const {
    return std::ranges::any_of(group.targets, [&](InstId target) {
      return origins_[target.index] == origins_[array.index];
    });
  }

  // Whether `reader` needs of `group` only what the same point computes.
  bool ReadsInStep(const Group& reader, const Group& group) {
    for (InstId root : reader.roots) {
      for (const Read& read : roots_.reads[root.index]) {
        if (Overwrites(group, read.value)) return false;
        if (&GroupOf(read.value) != &group) continue;
        if (read.kind != Read::Kind::kAligned && read.kind != Read::Kind::kInner) return false;
        if (UpdatesInPlace(computation_, computation_[read.value])) return false;
      }
    }
    return std::ranges::none_of(reader.targets, [&](InstId target) {
      return &GroupOf(target) == &group || group.targets.contains(target);
    });
  }

  // A reduction may run in the order of its one reader, if that is all that needs it.
  bool CanFollow(const Group& producer, const Group& consumer, InstId root) const {
    if (!producer.loop || producer.roots.size() > 1 || consumer.loop) return false;
    InstId value = producer.roots[0];
    const std::vector<Read>& readers = roots_.readers[value.index];
    return !roots_.is_needed_outside[value.index] && readers.size() == 1 &&
           readers[0].root == root && readers[0].kind == Read::Kind::kPermuted &&
           consumer.targets.empty();
  }

  bool TryToMerge(InstId first, InstId second, bool feeds) {
    Group& a = GroupOf(first);
    Group& b = GroupOf(second);
    if (&a == &b) return true;
    if (a.is_closed || b.is_closed || a.size + b.size > kMaxKernelSize ||
        a.roots.size() + b.roots.size() > kMaxRoots) {
      return false;
    }
    // A contraction takes on only what finishes its result.
    auto contracts = [](const Group& group) {
      return group.loop && IsContraction(group.loop->opcode);
    };
    if (contracts(b) || (contracts(a) && !feeds)) return false;
    Group& host = a.loop ? a : b;
    Group& guest = a.loop ? b : a;
    if (host.loop && !guest.loop && guest.count != host.count && guest.has_parts) return false;
    bool permutes = CanFollow(a, b, second);
    std::set<int64_t> strides = permutes ? b.strides : host.strides;
    if (!permutes && guest.count == host.count) {
      strides.insert(guest.strides.begin(), guest.strides.end());
    }
    if (!permutes &&
        !(FitsInto(guest, host) && NestEvenly(strides) && ReadsInStep(a, b) && ReadsInStep(b, a))) {
      return false;
    }
    if (!graph_.TryToJoin(graph_.Leader(host.roots[0]), graph_.Leader(guest.roots[0])))
      return false;
    host.roots.insert(host.roots.end(), guest.roots.begin(), guest.roots.end());
    host.size += guest.size;
    host.strides = std::move(strides);
    host.targets.merge(guest.targets);
    host.is_permuted |= permutes;
    host.has_parts |= guest.has_parts;
    return true;
  }

  const Computation& computation_;
  const Roots& roots_;
  GroupGraph graph_;
  std::vector<Group> groups_;    // By leader.
  std::vector<InstId> origins_;  // Of each array, before all updates in place.
};

}  // namespace

std::vector<std::vector<InstId>> MergeKernels(const Module& module, const Computation& computation,
                                              const Roots& roots) {
  return KernelMerger(module, computation, roots).Merge();
}

}  // namespace xjitc
