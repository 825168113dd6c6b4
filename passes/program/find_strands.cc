#include "passes/program/find_strands.h"

#include <algorithm>
#include <set>

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/dead_code.h"
#include "passes/common/regions.h"
#include "passes/layout/unbatch_loops.h"
#include "passes/memory/in_place.h"
#include "passes/program/effort.h"

namespace xjitc {
namespace {

// So many kernels ahead may be pulled into a bundle.
constexpr int kWindow = 48;
// In launches. Slight work goes before the bundle, where every strand can read it. Light work is no
// strand of its own.
constexpr double kSlight = 0.1;
constexpr double kLight = 0.5;
constexpr double kLeastShareGained = 0.15;
constexpr double kMostLossOnMany = 1.5;

struct Strand {
  std::vector<InstId> ops;  // In the computation's order.
  Effort effort;
};

class StrandFinder {
 public:
  StrandFinder(const Module& module, const Computation& computation, EffortTable& efforts,
               const CpuTarget& target)
      : computation_(computation),
        target_(target),
        users_(computation.Users()),
        is_done_(computation.size()) {
    for (InstId id : computation.ids()) {
      efforts_.push_back(MayMove(module, id) ? efforts.Of(computation, computation[id])
                                             : std::nullopt);
      has_effect_.push_back(HasEffect(module, computation[id]));
    }
  }

  // Gives the new order, and adds the bundles by their places in that.
  std::vector<InstId> Order(std::vector<Bundle>& bundles) {
    for (InstId id : computation_.ids()) {
      if (!is_done_[id.index] && efforts_[id.index] && !IsUnder(kSlight, *efforts_[id.index])) {
        std::vector<Strand> strands = Grow(id);
        Balance(strands);
        auto holds_it = [&](const Strand& strand) { return strand.ops[0] == id; };
        if (std::ranges::any_of(strands, holds_it) && Pays(strands))
          bundles.push_back(Place(strands));
      }
      Place(id);
    }
    return std::move(order_);
  }

 private:
  // An update in place that ran ahead of another reader of its array would need a copy.
  bool MayMove(const Module& module, InstId id) const {
    const Instruction& op = computation_[id];
    if (op.opcode != kFusion) return true;
    return std::ranges::all_of(UpdatedInPlace(module, computation_, op), [&](Overwrite update) {
      InstId array = op.operands[update.operand];
      while (computation_[array].opcode == kReshape && users_[array.index].size() == 1)
        array = computation_[array].operands[0];
      return users_[array.index].size() == 1;
    });
  }

  bool IsUnder(double launches, const Effort& effort) const {
    return effort.in_task < launches * target_.launch_cycles;
  }

  std::vector<InstId> Needs(InstId id) const {
    return Join(computation_[id].operands, computation_[id].control_predecessors);
  }

  // Each op from `first` on starts a strand or joins the one that it needs, unless it needs several
  // heavy ones.
  std::vector<Strand> Grow(InstId first) const {
    std::vector<Strand> strands;
    std::map<InstId, size_t> homes;
    std::set<InstId> slight;
    int seen = 0;
    for (InstId id = first;
         id.index < computation_.size() && seen < kWindow && !has_effect_[id.index]; ++id.index) {
      if (is_done_[id.index]) continue;
      const std::optional<Effort>& effort = efforts_[id.index];
      seen += !effort || effort->in_task > 0;
      bool is_ready = effort.has_value();
      std::set<size_t> needed;
      for (InstId before : Needs(id)) {
        if (auto home = homes.find(before); home != homes.end()) {
          needed.insert(home->second);
        } else {
          is_ready &= is_done_[before.index] || slight.contains(before);
        }
      }
      auto is_heavy = [&](size_t i) { return !IsUnder(kLight, strands[i].effort); };
      if (!is_ready || std::ranges::count_if(needed, is_heavy) > 1) continue;
      if (needed.empty() && IsUnder(kSlight, *effort)) {
        slight.insert(id);
        continue;
      }
      Strand joined = {{id}, *effort};
      for (size_t i : needed) {
        Strand part = std::exchange(strands[i], {});
        joined.ops = Join(std::move(part.ops), joined.ops);
        joined.effort.Add(part.effort);
      }
      std::ranges::sort(joined.ops);
      for (InstId op : joined.ops) homes[op] = strands.size();
      strands.push_back(std::move(joined));
    }
    return strands;
  }

  // Drops the light ones, and shortens the longest until the others can keep up with it.
  void Balance(std::vector<Strand>& strands) const {
    auto time_of = [](const Strand& strand) { return strand.effort.in_task; };
    std::erase_if(strands, [&](const Strand& strand) { return IsUnder(kLight, strand.effort); });
    if (strands.size() < 2) return;
    std::ranges::stable_sort(strands, std::greater(), time_of);
    Effort others;
    for (const Strand& strand : strands | std::views::drop(1)) others.Add(strand.effort);
    for (Strand& longest = strands[0]; longest.ops.size() > 1; longest.ops.pop_back()) {
      const Effort& last = *efforts_[longest.ops.back().index];
      // Outside the bundle the op could be shared.
      double excess = time_of(longest) - others.in_task;
      if (std::min(excess, last.in_task) < last.on_two) break;
      longest.effort.Add(last, -1);
    }
  }

  // Whether two threads gain, beside each kernel on its own, and many lose little.
  bool Pays(const std::vector<Strand>& strands) const {
    double threads[2] = {};
    double longest = 0;
    Effort apart;
    for (const Strand& strand : strands) {
      *std::ranges::min_element(threads) +=
          strand.effort.in_task + CrossingBytes(strand) / target_.bytes_per_cycle;
      longest = std::max(longest, strand.effort.in_task);
      apart.Add(strand.effort);
    }
    double gain = apart.on_two - std::ranges::max(threads);
    return gain >= std::max(target_.launch_cycles, kLeastShareGained * apart.on_two) &&
           longest <= kMostLossOnMany * apart.on_many;
  }

  // Half of the time, the reader of a result is on the other core.
  double CrossingBytes(const Strand& strand) const {
    auto is_outside = [&](InstId id) { return !std::ranges::binary_search(strand.ops, id); };
    int64_t bytes = 0;
    for (InstId id : strand.ops) {
      if (std::ranges::any_of(users_[id.index], is_outside))
        bytes += computation_[id].shape.size_bytes();
    }
    return static_cast<double>(bytes) / 2;
  }

  // After what it needs.
  void Place(InstId id) {
    if (is_done_[id.index]) return;
    for (InstId before : Needs(id)) Place(before);
    is_done_[id.index] = true;
    order_.push_back(id);
  }

  Bundle Place(const std::vector<Strand>& strands) {
    for (const Strand& strand : strands) {
      for (InstId id : strand.ops) {
        for (InstId before : Needs(id)) {
          if (!std::ranges::binary_search(strand.ops, before)) Place(before);
        }
      }
    }
    auto here = [&] { return InstId{static_cast<int32_t>(order_.size())}; };
    Bundle bundle = {here()};
    for (const Strand& strand : strands) {
      for (InstId id : strand.ops) Place(id);
      bundle.push_back(here());
    }
    return bundle;
  }

  const Computation& computation_;
  const CpuTarget& target_;
  std::vector<std::vector<InstId>> users_;
  std::vector<std::optional<Effort>> efforts_;  // None for an op that stays where it is.
  std::vector<bool> has_effect_;
  std::vector<bool> is_done_;
  std::vector<InstId> order_;
};

}  // namespace

Bundles FindStrands(Module& module, KernelTable& kernels, const CpuTarget& target) {
  Bundles found;
  // The time of a ranged kernel is known only in the run.
  if (module.frontend_attributes.contains(kPaddedAttribute)) return found;
  EffortTable efforts(module, kernels, target);
  std::set<ComputationId> seen = {module.entry_id};
  for (std::vector<ComputationId> pending = {module.entry_id}; !pending.empty();) {
    Computation& computation = module[pending.back()];
    pending.pop_back();
    std::vector<Bundle> bundles;
    std::vector<InstId> order = StrandFinder(module, computation, efforts, target).Order(bundles);
    if (!bundles.empty()) computation.Reorder(order);
    for (const Bundle& bundle : bundles) found[{&computation, bundle[0]}] = bundle;
    for (InstId id : computation.ids()) {
      const Instruction& op = computation[id];
      auto holds_it = [&](const Bundle& bundle) { return bundle[0] <= id && id < bundle.back(); };
      if (!IsControlFlow(op) || HasIndependentTrips(op) || std::ranges::any_of(bundles, holds_it))
        continue;
      for (ComputationId callee : op.Callees()) {
        if (seen.insert(callee).second) pending.push_back(callee);
      }
    }
  }
  return found;
}

}  // namespace xjitc
