#include "passes/fusion/chain_kernels.h"

#include <algorithm>
#include <map>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/fusions.h"
#include "passes/fusion/chain_tiles.h"
#include "passes/fusion/group_graph.h"

namespace xjitc {
namespace {

constexpr size_t kMaxChainLength = 12;
// A network's way forward and back is one chain, or else its activations are stored whole.
constexpr size_t kMaxLengthWithSums = 48;

class Chainer {
 public:
  using Analyze = absl::FunctionRef<const LinkFacts*(const Instruction& fusion)>;

  Chainer(Module& module, const Computation& old, const Target& target, Analyze analyze)
      : module_(module),
        old_(old),
        target_(target),
        analyze_(analyze),
        graph_(module, old),
        groups_(old.size()) {
    for (InstId id : old.ids()) {
      for (InstId operand : old[id].operands) graph_.AddEdge(Home(operand), Home(id));
    }
  }

  // Says whether it found any.
  bool FindChains() {
    for (InstId id : old_.ids()) {
      if (!IsUntuned(id)) continue;
      groups_[id.index].kernels = {id};
      for (InstId operand : old_[id].operands | std::views::reverse) {
        InstId source = SourceOf(old_, operand);
        if (IsUntuned(source) && (IsLarge(id) || IsLarge(source))) TryToJoin(source, id);
      }
    }
    for (Group& group : groups_) {
      if (group.kernels.size() != 1 || !IsLarge(group.kernels[0])) continue;
      const LinkFacts* facts = analyze_(old_[group.kernels[0]]);
      if (facts != nullptr && facts->should_sum_alone) group = Plan(group.kernels);
    }
    return std::ranges::any_of(groups_,
                               [](const Group& group) { return group.choices.has_value(); });
  }

  Computation Rebuild() {
    Builder outer(module_, old_.name);
    users_ = old_.Users();
    for (InstId leader : graph_.Leaders()) {
      if (Home(leader) != leader) continue;
      if (groups_[leader.index].choices) {
        AddChain(outer, groups_[leader.index]);
      } else {
        Copy(outer, leader, values_, [](InstId) { return Tensor(); });
      }
    }
    return outer.Release(Copy(outer, old_.root, values_, [](InstId) { return Tensor(); }));
  }

 private:
  struct Group {
    std::vector<InstId> kernels;
    std::optional<KernelChoices> choices;  // If they form a chain.
    std::set<ChainArray> totals;           // What they store after the last tile.
  };

  // Reshapes and elements of a kernel's result go with that kernel.
  InstId Home(InstId id) const {
    InstId source = SourceOf(old_, id);
    return old_[source].opcode == kFusion ? source : id;
  }

  bool IsUntuned(InstId id) const { return IsKernelWithoutChoices(old_[id]); }

  bool IsLarge(InstId kernel) const {
    auto is_large = [&](InstId id) { return old_[id].shape.size_bytes() >= kMinChainedBytes; };
    return target_.is_gpu() || is_large(kernel) ||
           std::ranges::any_of(old_[kernel].operands, is_large);
  }

  void TryToJoin(InstId producer, InstId consumer) {
    InstId leaders[] = {graph_.Leader(producer), graph_.Leader(consumer)};
    Group& a = groups_[leaders[0].index];
    Group& b = groups_[leaders[1].index];
    if (&a == &b || a.kernels.size() + b.kernels.size() > kMaxLengthWithSums) return;
    Group joined = Plan(Join(a.kernels, b.kernels));
    if (!joined.choices || !graph_.TryToJoin(leaders[0], leaders[1])) return;
    a = std::move(joined);
    b = {};
  }

  Group Plan(std::vector<InstId> kernels) const {
    std::ranges::sort(kernels);
    Group group{kernels};
    std::vector<const LinkFacts*> facts;
    std::vector<const LinkRows*> rows;
    std::vector<Handover> handovers;
    for (InstId id : kernels) {
      if (facts.emplace_back(analyze_(old_[id])) == nullptr) return group;
      for (int64_t i = 0; i < std::ssize(old_[id].operands); ++i) {
        auto [source, result] = ArrayOf(old_, old_[id].operands[i]);
        if (auto writer = std::ranges::find(kernels, source); writer != kernels.end())
          handovers.push_back({writer - kernels.begin(), result, std::ssize(rows), i});
      }
      rows.push_back(&facts.back()->rows);
    }
    ChainCuts cut = CutLinks(rows, handovers);
    if (kernels.size() > kMaxChainLength && !cut.HasSums()) return group;
    Demands demands{.cuts = cut.cuts, .most_tiles = INT64_MAX};
    std::vector<const KernelRows*> own_rows;
    for (size_t link = 0; link < kernels.size(); ++link) {
      const KernelRows& own = cut.sums[link] ? *rows[link]->summed : rows[link]->parallel;
      own_rows.push_back(&own);
      for (int64_t i = 0; i < std::ssize(own.result_rows); ++i) {
        if (own.result_rows[i] == 0) group.totals.insert({kernels[link], i});
      }
      demands.Add(cut.sums[link] ? facts[link]->summed : facts[link]->parallel);
    }
    if (cut.HasSums()) demands.cut_bytes = MostLiveBytes(kernels, own_rows);
    group.choices = ChooseTiles(demands, target_);
    return group;
  }

  // Of the arrays that are cut, each from the first link that uses it to the last.
  int64_t MostLiveBytes(const std::vector<InstId>& kernels,
                        const std::vector<const KernelRows*>& rows) const {
    std::map<ChainArray, std::pair<size_t, size_t>> lives;
    for (size_t link = 0; link < kernels.size(); ++link) {
      auto use = [&](ChainArray array) {
        lives.try_emplace(array, link, link).first->second.second = link;
      };
      for (size_t i = 0; i < old_[kernels[link]].operands.size(); ++i) {
        if (rows[link]->operand_rows[i] > 1) use(ArrayOf(old_, old_[kernels[link]].operands[i]));
      }
      for (size_t i = 0; i < rows[link]->result_rows.size(); ++i) {
        if (rows[link]->result_rows[i] > 0) use({kernels[link], i});
      }
    }
    Dims live_bytes(kernels.size());
    for (const auto& [array, life] : lives) {
      for (size_t link = life.first; link <= life.second; ++link)
        live_bytes[link] += old_[array.first].shape.Leaves()[array.second].size_bytes();
    }
    return std::ranges::max(live_bytes);
  }

  // The copy of `id` in `builder`, made from `values`. What `input` gives is not copied.
  Tensor Copy(Builder& builder, InstId id, std::map<InstId, Tensor>& values,
              absl::FunctionRef<Tensor(InstId)> input) {
    if (auto found = values.find(id); found != values.end()) return found->second;
    Tensor value = input(id);
    if (value.valid()) return values[id] = value;
    Tensors operands;
    for (InstId operand : old_[id].operands)
      operands.push_back(Copy(builder, operand, values, input));
    return values[id] = builder.Copy(old_[id], operands);
  }

  bool Escapes(InstId id, const Group& group) const {
    return id == old_.root || std::ranges::any_of(users_[id.index], [&](InstId user) {
             return old_[user].opcode == kReshape ? Escapes(user, group)
                                                  : std::ranges::count(group.kernels, user) == 0;
           });
  }

  // As the maximum of an argmax. No link would free their room, so they leave the chain.
  Tensors UnusedResults(InstId kernel, Tensor copy) const {
    Tensors unused;
    for (int64_t i = 0; i < std::ssize(old_[kernel].shape.elements); ++i) {
      auto reads_it = [&](InstId user) { return old_[user].as<TupleIndexAttrs>().index == i; };
      if (std::ranges::none_of(users_[kernel.index], reads_it))
        unused.push_back(GetTupleElement(copy, i));
    }
    return unused;
  }

  void AddChain(Builder& outer, const Group& group) {
    const Instruction& last = old_[group.kernels.back()];
    Builder inner(module_, last.name + ".chain");
    std::map<InstId, Tensor> values;
    Tensors arguments;
    auto input = [&](InstId id) {
      if (std::ranges::count(group.kernels, Home(id)) > 0) return Tensor();
      arguments.push_back(Copy(outer, id, values_, [](InstId) { return Tensor(); }));
      return inner.Parameter(old_[id].shape, old_[id].name);
    };
    std::vector<InstId> escaping;
    Tensors results;
    for (InstId kernel : group.kernels) {
      Copy(inner, kernel, values, input);
      for (InstId id : old_[kernel].shape.is_tuple() ? users_[kernel.index] : std::vector{kernel}) {
        if (!Escapes(id, group) && !group.totals.contains(ArrayOf(old_, id))) continue;
        escaping.push_back(id);
        results.push_back(Copy(inner, id, values, input));
      }
    }
    for (InstId kernel : group.kernels)
      results = Join(results, UnusedResults(kernel, values[kernel]));
    Tensor root = Pack(results);
    Instruction chain{.opcode = kFusion, .shape = root.shape()};
    chain.attrs = FusionAttrs{FusionKind::kCustom, inner.Finish(root)};
    chain.backend_config = group.choices->ToString();
    Builder::Scope scope(outer);
    scope.DerivedFrom(last);
    Tensors arrays = Unpack(outer.Copy(chain, arguments));
    for (size_t i = 0; i < escaping.size(); ++i) values_[escaping[i]] = arrays[i];
  }

  Module& module_;
  const Computation& old_;
  const Target& target_;
  Analyze analyze_;
  GroupGraph graph_;
  std::vector<Group> groups_;  // By leader.
  std::vector<std::vector<InstId>> users_;
  std::map<InstId, Tensor> values_;  // In the new computation.
};

}  // namespace

absl::Status ChainKernels(Module& module, const PassOptions& options) {
  KernelClasses classes(module);
  std::map<ComputationId, std::optional<LinkFacts>> links;
  auto analyze = [&](const Instruction& fusion) -> const LinkFacts* {
    auto [entry, is_new] = links.try_emplace(classes.Representative(fusion));
    if (is_new) entry->second = AnalyzeLink(module, module[entry->first], options.target);
    return entry->second ? &*entry->second : nullptr;
  };
  for (ComputationId id : ControlComputations(module)) {
    Chainer chainer(module, module[id], options.target, analyze);
    if (chainer.FindChains()) module[id] = chainer.Rebuild();
  }
  return absl::OkStatus();
}

}  // namespace xjitc
