#include "passes/fusion/fuse_attention.h"

#include <algorithm>
#include <set>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/bodies/make_body.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/bodies/tiling.h"
#include "passes/common/fusions.h"
#include "passes/scheduling/gpu/attention.h"

namespace xjitc {
namespace {

// Smaller scores stay in the cache anyway.
constexpr int64_t kMinScoreBytes = 64 << 10;
constexpr size_t kMaxKernels = 24;

// The kernels that make one set of scores, and those that sum over them.
struct Web {
  int64_t score_count = 0;
  std::set<InstId> makers;
  std::set<InstId> sinks;
};

// The numbers of the results that a chain wants of each kernel.
using Slice = std::map<InstId, std::set<int64_t>>;

struct Chain {
  Instruction fusion;  // Its operands are in the old computation.
  std::vector<ChainArray> results;
  InstId latest_input;       // It can run once this has.
  std::set<InstId> kernels;  // Those that it has a copy of.
};

// The positions of the operands that some results of a kernel are computed from.
std::set<int64_t> OperandsOf(const Computation& kernel, const std::set<int64_t>& results) {
  std::set<int64_t> operands;
  std::vector<bool> is_needed(kernel.size());
  for (int64_t result : results) is_needed[ResultsOf(kernel)[result].index] = true;
  for (InstId id : kernel.ids() | std::views::reverse) {
    if (!is_needed[id.index]) continue;
    if (kernel[id].opcode == kParameter) operands.insert(kernel[id].as<ParameterAttrs>().number);
    for (InstId operand : kernel[id].operands) is_needed[operand.index] = true;
  }
  return operands;
}

// A copy of the kernel `fusion` that gives only `results`. `operand` gives one by its position.
Tensors AddPartOfKernel(Builder& chain, const Instruction& fusion, const std::set<int64_t>& results,
                        absl::FunctionRef<Tensor(int64_t)> operand) {
  const Computation& kernel = chain.module()[fusion.as<FusionAttrs>().calls];
  Builder part(chain.module(), kernel.name);
  Tensors arguments;
  Tensors copies(kernel.size());
  bool reduces = false;
  std::function<Tensor(InstId)> copy = [&](InstId id) {
    const Instruction& op = kernel[id];
    if (copies[id.index].valid()) return copies[id.index];
    if (op.opcode == kParameter) {
      arguments.push_back(operand(op.as<ParameterAttrs>().number));
      return copies[id.index] = part.Parameter(op.shape, op.name);
    }
    reduces |= NeedsReductionLoop(kernel, op);
    Tensors operands;
    for (InstId input : op.operands) operands.push_back(copy(input));
    return copies[id.index] = part.Copy(op, operands);
  };
  Tensors kept;
  for (int64_t result : results) kept.push_back(copy(ResultsOf(kernel)[result]));
  Tensor root = Pack(kept);
  Instruction own = fusion;
  own.shape = root.shape();
  own.attrs =
      FusionAttrs{reduces ? fusion.as<FusionAttrs>().kind : FusionKind::kLoop, part.Finish(root)};
  return Unpack(chain.Copy(own, arguments));
}

class AttentionFuser {
 public:
  AttentionFuser(Module& module, const Computation& old, const GpuTarget& gpu)
      : module_(module), old_(old), gpu_(gpu), readers_(old.size()) {
    for (InstId id : old.ids()) {
      if (old[id].opcode == kReshape || old[id].opcode == kGetTupleElement) continue;
      for (InstId operand : old[id].operands) readers_[SourceOf(old, operand).index].insert(id);
    }
  }

  // Says whether it found any.
  bool FindChains() {
    for (InstId id : old_.ids()) {
      if (!StartsScores(id)) continue;
      for (bool joins_products : {true, false}) {
        std::optional<Web> web = FindWeb(id, joins_products);
        if (web && TryChains(*web)) break;
      }
    }
    return !chains_.empty();
  }

  Computation Rebuild() {
    Builder outer(module_, old_.name);
    Tensors values(old_.size());
    std::map<ChainArray, Tensor> made;
    std::function<Tensor(InstId)> value = [&](InstId id) {
      if (values[id.index].valid()) return values[id.index];
      ChainArray array = ArrayOf(old_, id);
      if (!made.contains(array)) {
        const Chain& chain = *Giver(chains_, array);
        Tensors operands;
        for (InstId operand : chain.fusion.operands) operands.push_back(value(operand));
        Tensors results = Unpack(outer.Copy(chain.fusion, operands));
        for (size_t i = 0; i < results.size(); ++i) made[chain.results[i]] = results[i];
      }
      return values[id.index] = Reshape(made[array], old_[id].shape.dims);
    };
    for (InstId id : old_.ids()) {
      if (chained_.contains(SourceOf(old_, id))) continue;
      Tensors operands;
      for (InstId operand : old_[id].operands) operands.push_back(value(operand));
      Builder::Scope scope(outer);
      for (InstId before : old_[id].control_predecessors) {
        if (values[before.index].valid()) scope.After(values[before.index]);
      }
      values[id.index] = outer.Copy(old_[id], operands);
    }
    return outer.Release(value(old_.root));
  }

 private:
  const Computation& KernelOf(InstId id) const { return module_[old_[id].as<FusionAttrs>().calls]; }
  int64_t SizeOf(ChainArray array) const {
    return old_[array.first].shape.Leaves()[array.second].element_count();
  }

  bool MayLink(InstId id) const {
    if (!IsKernelWithoutChoices(old_[id]) || chained_.contains(id)) return false;
    std::optional<Nest> nest = NestOfLink(module_, KernelOf(id));
    return nest && !HasConditions(*nest);
  }

  bool StartsScores(InstId id) const {
    if (!IsKernel(old_[id]) || old_[id].as<FusionAttrs>().kind != FusionKind::kOutput ||
        old_[id].shape.size_bytes() < kMinScoreBytes) {
      return false;
    }
    Nest nest = MakeNest(module_, KernelOf(id));
    return nest.PointCount(nest.AxesOfKind(Axis::Kind::kReduced)) <=
               gpu::AttentionGrid::kMaxWidth &&
           MayLink(id);
  }

  // Whether `reader` is a product with a factor that comes from `maker`.
  bool SumsOver(InstId reader, InstId maker) const {
    if (old_[reader].as<FusionAttrs>().kind != FusionKind::kOutput) return false;
    Nest nest = MakeNest(module_, KernelOf(reader));
    return std::ranges::any_of(nest.NodesOfKind(Node::Kind::kLoad), [&](NodeId id) {
      return SourceOf(old_, old_[reader].operands[nest[id].number]) == maker &&
             (nest[id].axes & nest.AxesOfKind(Axis::Kind::kReduced)) != 0;
    });
  }

  // With `joins_products`, it also takes in the other scores that meet those of `first`.
  std::optional<Web> FindWeb(InstId first, bool joins_products) const {
    Web web = {SizeOf({first, 0}), {first}};
    for (std::vector<InstId> pending = {first}; !pending.empty();) {
      InstId id = pending.back();
      pending.pop_back();
      auto add = [&](InstId maker) {
        if (web.makers.insert(maker).second) pending.push_back(maker);
      };
      if (web.makers.size() > kMaxKernels) return std::nullopt;
      for (InstId reader : readers_[id.index]) {
        if (!MayLink(reader)) continue;
        if (SumsOver(reader, id)) {
          web.sinks.insert(reader);
        } else {
          add(reader);
        }
      }
      for (InstId operand : old_[id].operands) {
        InstId source = SourceOf(old_, operand);
        if (joins_products && old_[operand].shape.element_count() == web.score_count &&
            StartsScores(source) && !SumsOver(id, source)) {
          add(source);
        }
      }
    }
    auto is_plain = [&](InstId sink) {
      return old_[sink].shape.is_array() && !web.makers.contains(sink);
    };
    return !web.sinks.empty() && std::ranges::all_of(web.sinks, is_plain) ? std::optional(web)
                                                                          : std::nullopt;
  }

  static const Chain* Giver(const std::vector<Chain>& chains, ChainArray array) {
    auto found = std::ranges::find_if(
        chains, [&](const Chain& chain) { return std::ranges::count(chain.results, array) > 0; });
    return found == chains.end() ? nullptr : &*found;
  }

  // What `sink` needs of the web, but for what `earlier` chains give in time.
  Slice SliceOf(const Web& web, InstId sink, const std::vector<Chain>& earlier) const {
    Slice slice = {{sink, {0}}};
    for (auto kernel = slice.end(); kernel != slice.begin();) {
      const auto& [id, results] = *--kernel;
      for (int64_t operand : OperandsOf(KernelOf(id), results)) {
        ChainArray array = ArrayOf(old_, old_[id].operands[operand]);
        const Chain* giver = Giver(earlier, array);
        if (web.makers.contains(array.first) && (giver == nullptr || giver->latest_input >= sink))
          slice[array.first].insert(array.second);
      }
    }
    return slice;
  }

  // The results for each line that come with `slice` at little cost, if something else may need
  // them.
  std::vector<ChainArray> Extras(const Web& web, const Slice& slice) const {
    std::vector<ChainArray> extras;
    for (const auto& [id, results] : slice) {
      auto is_elsewhere = [&](InstId reader) { return !slice.contains(reader); };
      if (!web.makers.contains(id) || (web.sinks.size() == 1 && SourceOf(old_, old_.root) != id &&
                                       std::ranges::none_of(readers_[id.index], is_elsewhere))) {
        continue;
      }
      std::set<int64_t> operands = OperandsOf(KernelOf(id), results);
      auto is_short = [&](int64_t result) { return SizeOf({id, result}) < web.score_count; };
      for (int64_t i = 0; i < std::ssize(old_[id].shape.Leaves()); ++i) {
        if (is_short(i) && std::ranges::any_of(results, is_short) &&
            std::ranges::includes(operands, OperandsOf(KernelOf(id), {i}))) {
          extras.emplace_back(id, i);
        }
      }
    }
    return extras;
  }

  std::optional<Chain> MakeChainOf(const Web& web, InstId sink, const std::vector<Chain>& earlier) {
    Slice slice = SliceOf(web, sink, earlier);
    Chain chain = {old_[sink], Join({{sink, 0}}, Extras(web, slice)), InstId{0}};
    for (auto [id, result] : chain.results) slice[id].insert(result);
    chain.fusion.operands.clear();
    Builder inner(module_, old_[sink].name + ".chain");
    std::map<ChainArray, Tensor> arrays;
    for (const auto& [id, results] : slice) {
      Tensors own = AddPartOfKernel(inner, old_[id], results, [&](int64_t position) {
        InstId operand = old_[id].operands[position];
        auto [entry, is_new] = arrays.try_emplace(ArrayOf(old_, operand));
        if (is_new) {
          const Chain* giver =
              web.makers.contains(entry->first.first) ? Giver(earlier, entry->first) : nullptr;
          chain.latest_input = std::max(chain.latest_input, giver ? giver->latest_input : operand);
          chain.fusion.operands.push_back(operand);
          entry->second = inner.Parameter(old_[operand].shape, old_[operand].name);
        }
        return Reshape(entry->second, old_[operand].shape.dims);
      });
      chain.kernels.insert(id);
      auto next = own.begin();
      for (int64_t result : results) arrays[{id, result}] = *next++;
    }
    Tensors results;
    for (ChainArray array : chain.results) results.push_back(arrays[array]);
    Tensor root = Pack(results);
    chain.fusion.shape = root.shape();
    ComputationId calls = inner.Finish(root);
    chain.fusion.attrs = FusionAttrs{FusionKind::kCustom, calls};
    chain.fusion.backend_config = KernelChoices{.tiles = 1}.ToString();
    if (!gpu::ScheduleAttention(MakeChain(module_, module_[calls]), {gpu_})) return std::nullopt;
    return chain;
  }

  // A sink that sums down the lines has to wait for one that sums along them.
  bool TryChains(const Web& web) {
    std::vector<Chain> chains;
    for (std::set<InstId> waiting = web.sinks; !waiting.empty();) {
      auto added = std::ranges::find_if(waiting, [&](InstId sink) {
        std::optional<Chain> chain = MakeChainOf(web, sink, chains);
        if (chain) chains.push_back(*chain);
        return chain.has_value();
      });
      if (added == waiting.end()) return false;
      waiting.erase(added);
    }
    std::set<InstId> kernels;
    for (const Chain& chain : chains) kernels.insert(chain.kernels.begin(), chain.kernels.end());
    if (!ServesOtherReaders(chains, kernels)) return false;
    chained_.merge(kernels);
    std::ranges::move(chains, std::back_inserter(chains_));
    return true;
  }

  // Whether `chains` give in time all that other instructions read of the `kernels` they replace.
  bool ServesOtherReaders(const std::vector<Chain>& chains, const std::set<InstId>& kernels) const {
    auto is_served = [&](InstId operand, InstId reader) {
      if (!kernels.contains(SourceOf(old_, operand))) return true;
      const Chain* giver =
          old_[operand].shape.is_array() ? Giver(chains, ArrayOf(old_, operand)) : nullptr;
      return giver != nullptr && giver->latest_input < reader;
    };
    for (InstId id : kernels) {
      for (InstId reader : readers_[id.index]) {
        auto serves = [&](InstId operand) { return is_served(operand, reader); };
        if (!kernels.contains(reader) && !std::ranges::all_of(old_[reader].operands, serves))
          return false;
      }
    }
    return is_served(old_.root, InstId{static_cast<int32_t>(old_.size())});
  }

  Module& module_;
  const Computation& old_;
  const GpuTarget& gpu_;
  std::vector<std::set<InstId>> readers_;  // Of each source, through reshapes and tuple elements.
  std::vector<Chain> chains_;
  std::set<InstId> chained_;  // The kernels that those replace.
};

}  // namespace

absl::Status FuseAttention(Module& module, const PassOptions& options) {
  if (!options.target.is_gpu()) return absl::OkStatus();
  for (ComputationId id : ControlComputations(module)) {
    AttentionFuser fuser(module, module[id], options.target.gpu);
    if (fuser.FindChains()) module[id] = fuser.Rebuild();
  }
  return absl::OkStatus();
}

}  // namespace xjitc
