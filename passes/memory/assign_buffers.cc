#include "passes/memory/assign_buffers.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/support/disjoint_sets.h"
#include "passes/bodies/safe_overwrites.h"
#include "passes/memory/list_steps.h"
#include "passes/memory/pack_arena.h"

namespace xjitc {
namespace {

using Kind = Buffer::Kind;

constexpr int64_t kMaxStackBuffer = 512;
// The sections of a long function work on copies, and a whole run must fit in 64 KB of stack.
constexpr int64_t kMaxStackBytes = 16 << 10;
// Below this size, writing over a dying operand saves no cache misses.
constexpr int64_t kMinBytesToReuse = 4096;

class BufferAssigner {
 public:
  BufferAssigner(const Module& module, KernelBodies& bodies, const BufferOptions& options,
                 DraftPlan draft)
      : module_(module), bodies_(bodies), options_(options), plan_(std::move(draft.plan)) {
    for (const std::vector<LiveRange>& ranges : draft.ranges) {
      lives_.push_back({{ranges.begin(), ranges.end()}});
    }
    ForEachStep(plan_.steps, [&](Step& step, int depth) { Survey(step, depth); });
    std::ranges::stable_sort(moves_, std::greater(), [&](const Move& move) {
      return std::pair(move.loop_depth, plan_[move.to].size_bytes);
    });
    NoteAliases();
  }

  BufferPlan Assign() {
    for (const Move& move : moves_) {
      if (plan_[move.to].kind == Kind::kArena) TryToMerge(move.to, move.from);
    }
    for (const Move& move : moves_) TryToSwap(move);
    for (const Move& move : moves_) {
      if (plan_[move.to].kind == Kind::kResult && !SuitsStack(merged_.Find(move.from))) {
        TryToMerge(move.to, move.from);
      }
    }
    ReuseDyingOperands();
    Finalize(plan_.steps);
    Place();
    return std::move(plan_);
  }

 private:
  struct Move {
    BufferId from;
    BufferId to;
    const Step* step;
    int loop_depth;
  };
  using Span = std::pair<int64_t, int64_t>;  // The first and the last position of a bundle.
  static constexpr int kSeveral = -1;
  // Of a set of merged buffers, kept at its leader.
  struct Life {
    std::set<LiveRange> ranges;
    bool in_loop = false;
    std::map<Span, int> strands;  // For each bundle in which it occurs, the strand or `kSeveral`.
  };

  void Survey(const Step& step, int loop_depth) {
    for (const std::vector<BufferId>* list : {&step.operands, &step.results}) {
      for (BufferId id : *list) lives_[id.index].in_loop |= loop_depth > 0;
    }
    if (step.runs_instruction()) runs_[step.position] = &step;
    if (step.kind == Step::Kind::kStrands) SurveyStrands(step);
    if (step.kind != Step::Kind::kCopy) return;
    for (size_t i = 0; i < step.operands.size(); ++i) {
      moves_.push_back({step.operands[i], step.results[i], &step, loop_depth});
      sources_[{step.position, step.results[i]}] = step.operands[i];
    }
  }

  void SurveyStrands(const Step& bundle) {
    Span& span = bundles_[bundle.position] = {bundle.position, bundle.position};
    ForEachStep(bundle.blocks.back(), [&](const Step& step, int) { span.second = step.position; });
    for (int strand = 0; strand < std::ssize(bundle.blocks); ++strand) {
      ForEachStep(bundle.blocks[strand], [&](const Step& step, int) {
        in_strands_.insert(&step);
        for (BufferId id : Join(step.operands, step.results)) AddStrands({{span, strand}}, id);
      });
    }
  }

  void AddStrands(const std::map<Span, int>& strands, BufferId to) {
    for (auto [span, strand] : strands) {
      int& known = lives_[to.index].strands.try_emplace(span, strand).first->second;
      if (known != strand) known = kSeveral;
    }
  }

  // Whether one of them may be in use while another thread writes the other.
  static bool Race(const Life& a, const Life& b) {
    return std::ranges::any_of(a.strands, [&](const auto& own) {
      auto other = b.strands.find(own.first);
      return other != b.strands.end() && (own.second == kSeveral || own.second != other->second);
    });
  }

  bool Outlives(BufferId leader, Span bundle) const {
    auto leaves = [&](const LiveRange& range) {
      return range.begin < bundle.first || range.end > bundle.second + 1;
    };
    Kind kind = plan_[leader].kind;
    return (kind != Kind::kArena && kind != Kind::kStack) ||
           std::ranges::any_of(lives_[leader.index].ranges, leaves);
  }

  // A result may turn out to be the argument that it aliases, so it is busy while that is needed.
  void NoteAliases() {
    std::map<std::pair<Kind, int64_t>, BufferId> numbered;
    for (int32_t i = 0; i < std::ssize(plan_.buffers); ++i) {
      numbered[{plan_.buffers[i].kind, plan_.buffers[i].number}] = BufferId{i};
    }
    for (const InputOutputAlias& alias : module_.aliases) {
      BufferId argument = numbered.at({Kind::kArgument, alias.parameter});
      BufferId result =
          numbered.at({Kind::kResult, alias.output_index.empty() ? 0 : alias.output_index[0]});
      aliases_[argument] = result;
      const std::set<LiveRange>& ranges = lives_[argument.index].ranges;
      lives_[result.index].ranges.insert(ranges.begin(), ranges.end());
      AddStrands(lives_[argument.index].strands, result);
    }
  }

  bool SuitsStack(BufferId leader) const {
    return options_.has_stack && lives_[leader.index].in_loop &&
           plan_[leader].size_bytes <= kMaxStackBuffer;
  }

  // Whether the two meet only in a kernel that can write the one over the other.
  bool MayOverlap(const LiveRange& dying, const LiveRange& born) {
    auto run = runs_.find(born.begin);
    if (dying.end != born.begin + 1 || dying.begin == born.begin || run == runs_.end())
      return false;
    const Step& step = *run->second;
    if (step.kind != Step::Kind::kKernel) return false;
    // The copy that fills a buffer to be updated would destroy any other value there.
    auto source = sources_.find({step.position, born.buffer});
    if (source != sources_.end() && source->second != dying.buffer) return false;
    const auto* nest = std::get_if<Nest>(&bodies_.Of(*step.instruction).work);
    if (nest == nullptr) return false;
    auto [safe, is_new] = safe_overwrites_.try_emplace(nest);
    if (is_new) safe->second = SafeOverwrites(*nest);
    int64_t result = std::ranges::find(step.results, born.buffer) - step.results.begin();
    for (int64_t operand = 0; operand < std::ssize(step.operands); ++operand) {
      if (step.operands[operand] != dying.buffer) continue;
      if (!safe->second.contains({result, operand})) return false;
    }
    return std::ranges::count(step.operands, dying.buffer) > 0;
  }

  bool Clash(const std::set<LiveRange>& few, const std::set<LiveRange>& many) {
    for (const LiveRange& range : few) {
      for (auto other = many.lower_bound({range.end, 0}); other != many.begin();) {
        if ((--other)->end <= range.begin) break;
        if (!MayOverlap(range, *other) && !MayOverlap(*other, range)) return true;
      }
    }
    return false;
  }

  bool TryToMerge(BufferId to, BufferId from) {
    to = merged_.Find(to);
    from = merged_.Find(from);
    if (to == from || plan_[from].kind != Kind::kArena || plan_[from].is_swapped ||
        plan_[to].is_swapped) {
      return false;
    }
    Life& kept = lives_[to.index];
    Life& gone = lives_[from.index];
    if (Race(gone, kept)) return false;
    bool keeps_more = kept.ranges.size() >= gone.ranges.size();
    if (keeps_more ? Clash(gone.ranges, kept.ranges) : Clash(kept.ranges, gone.ranges))
      return false;
    if (!keeps_more) kept.ranges.swap(gone.ranges);
    kept.ranges.merge(gone.ranges);
    kept.in_loop |= gone.in_loop;
    AddStrands(gone.strands, to);
    merged_.Join(to, from);
    return true;
  }

  // A copy in a loop can give its source away, if nothing needs that afterwards. What a task did
  // with the addresses would be lost when it ends.
  void TryToSwap(const Move& move) {
    BufferId from = merged_.Find(move.from);
    BufferId to = merged_.Find(move.to);
    if (!options_.may_swap || move.loop_depth == 0 || in_strands_.contains(move.step) ||
        from == to || plan_[from].kind != Kind::kArena || plan_[to].size_bytes <= kMaxStackBuffer) {
      return;
    }
    const std::set<LiveRange>& ranges = lives_[from.index].ranges;
    auto is_source = [&](BufferId id) { return merged_.Find(id) == from; };
    if (std::prev(ranges.lower_bound({move.step->position + 1, 0}))->end > move.step->position ||
        std::ranges::count_if(move.step->operands, is_source) > 1) {
      return;
    }
    plan_[from].is_swapped = plan_[to].is_swapped = true;
    swapped_.Join(to, from);
    swaps_.emplace(move.step->position, to);
  }

  void ReuseDyingOperands() {
    for (const auto& [position, step] : runs_) {
      for (BufferId result : step->results) {
        int64_t size_bytes = plan_[result].size_bytes;
        for (BufferId operand : step->operands) {
          if (size_bytes < kMinBytesToReuse || plan_[operand].size_bytes != size_bytes) continue;
          if (TryToMerge(result, operand)) break;
        }
      }
    }
  }

  // Renames buffers to their leaders, and takes the draft's copies apart.
  void Finalize(Block& block) {
    for (Step& step : std::exchange(block, {})) {
      for (BufferId& id : step.operands) id = merged_.Find(id);
      for (BufferId& id : step.results) id = merged_.Find(id);
      for (Block& inner : step.blocks) Finalize(inner);
      if (step.kind == Step::Kind::kStrands) {
        for (BufferId id : BuffersOf({&step, 1})) {
          if (Outlives(id, bundles_.at(step.position))) step.operands.push_back(id);
        }
      }
      if (step.kind == Step::Kind::kCopy) {
        AddInOrder(std::move(step), block);
      } else {
        block.push_back(std::move(step));
      }
    }
  }

  // Makes the moves of `copies` one by one, none before all that read its destination.
  void AddInOrder(Step copies, Block& block) {
    std::vector<BufferId> sources = std::exchange(copies.operands, {});
    std::vector<BufferId> targets = std::exchange(copies.results, {});
    auto add = [&](BufferId to, BufferId from) {
      Step& step = block.emplace_back(copies);
      if (swaps_.contains({step.position, to})) step.kind = Step::Kind::kSwap;
      step.operands = {from};
      step.results = {to};
    };
    auto memory_of = [&](BufferId id) { return aliases_.contains(id) ? aliases_[id] : id; };
    std::map<BufferId, BufferId> pending;  // The source of each destination.
    std::map<BufferId, int> readers;
    for (size_t i = 0; i < sources.size(); ++i) {
      if (memory_of(sources[i]) != targets[i]) {
        pending[targets[i]] = sources[i];
        ++readers[memory_of(sources[i])];
      } else if (sources[i] != targets[i]) {
        add(targets[i], sources[i]);
      }
    }
    auto drain = [&](BufferId to) {
      while (pending.contains(to) && readers[to] == 0) {
        BufferId from = pending.extract(to).mapped();
        add(to, from);
        to = memory_of(from);
        --readers[to];
      }
    };
    for (BufferId to : targets) drain(to);
    while (!pending.empty()) {  // Only cycles are left. Set one source aside to open each.
      BufferId& from = pending.begin()->second;
      BufferId aside = plan_.Add({Kind::kArena, plan_[from].size_bytes, 0, plan_[from].origin});
      lives_.push_back(
          {{{copies.position, copies.position + 1, aside}}, lives_[from.index].in_loop});
      add(aside, from);
      BufferId freed = memory_of(std::exchange(from, aside));
      --readers[freed];
      drain(freed);
    }
  }

  void Place() {
    // Buffers that exchange addresses are all needed for as long as any of them is.
    std::map<BufferId, ArenaBlock> hulls;
    std::vector<BufferId> packed;
    int64_t stack_bytes = 0;
    int64_t stack_count = 0;
    for (BufferId id{0}; id.index < std::ssize(plan_.buffers); ++id.index) {
      Buffer& buffer = plan_[id];
      if (buffer.kind != Kind::kArena || merged_.Find(id) != id) continue;
      if (SuitsStack(id) && (stack_bytes += RoundUp(buffer.size_bytes, 16)) <= kMaxStackBytes) {
        buffer.kind = Kind::kStack;
        buffer.number = stack_count++;
        continue;
      }
      packed.push_back(id);
      ArenaBlock& hull =
          hulls.try_emplace(swapped_.Find(id), buffer.size_bytes, INT64_MAX).first->second;
      hull.is_swapped |= swapped_.Find(id) != id;
      for (const LiveRange& range : lives_[id.index].ranges) {
        hull.begin = std::min(hull.begin, range.begin);
        hull.end = std::max(hull.end, range.end);
      }
      // Any strand may run at any time. What stays inside one will be in its task's own memory.
      for (Span bundle : lives_[id.index].strands | std::views::keys) {
        if (!Outlives(id, bundle)) continue;
        hull.begin = std::min(hull.begin, bundle.first);
        hull.end = std::max(hull.end, bundle.second + 1);
      }
    }
    std::vector<ArenaBlock> blocks;
    for (BufferId id : packed) blocks.push_back(hulls[swapped_.Find(id)]);
    plan_.arena_bytes = PackArena(blocks);
    for (size_t i = 0; i < packed.size(); ++i) plan_[packed[i]].number = blocks[i].offset;
    NoteFreeOffsets(std::move(blocks));
  }

  void NoteFreeOffsets(std::vector<ArenaBlock> blocks) {
    std::ranges::sort(blocks, {}, &ArenaBlock::begin);
    auto next = blocks.begin();
    std::set<std::pair<int64_t, int64_t>> tops;  // Each block's upper end, and its last position.
    ForEachStep(plan_.steps, [&](Step& step, int) {
      for (; next != blocks.end() && next->begin <= step.position; ++next) {
        tops.emplace(RoundUp(next->offset + next->size_bytes, kBufferAlignment), next->end);
      }
      while (!tops.empty() && tops.rbegin()->second < step.position) tops.erase(*tops.rbegin());
      step.free_offset = tops.empty() ? 0 : tops.rbegin()->first;
    });
  }

  const Module& module_;
  KernelBodies& bodies_;
  const BufferOptions& options_;
  BufferPlan plan_;
  std::vector<Life> lives_;
  std::vector<Move> moves_;
  std::map<int64_t, const Step*> runs_;                       // By position.
  std::map<std::pair<int64_t, BufferId>, BufferId> sources_;  // By position and destination.
  std::set<std::pair<int64_t, BufferId>> swaps_;              // Likewise.
  std::map<BufferId, BufferId> aliases_;                      // From argument to result.
  std::map<int64_t, Span> bundles_;                           // By position.
  std::set<const Step*> in_strands_;
  std::map<const Nest*, std::set<Overwrite>> safe_overwrites_;
  DisjointSets merged_;
  DisjointSets swapped_;
};

}  // namespace

absl::StatusOr<BufferPlan> AssignBuffers(const Module& module, KernelBodies& bodies,
                                         const BufferOptions& options) {
  ASSIGN_OR_RETURN(DraftPlan draft, ListSteps(module, options.bundles));
  return BufferAssigner(module, bodies, options, std::move(draft)).Assign();
}

}  // namespace xjitc
