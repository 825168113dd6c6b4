#include "passes/tuning/tune.h"

#include <map>

#include "passes/fusion/tiling.h"
#include "passes/kernel.h"
#include "passes/nest/make_nest.h"
#include "passes/nest/reshape_nest.h"
#include "passes/tuning/plan_nest.h"

namespace xjitc {
namespace {

class Tuner {
 public:
  Tuner(Module& module, const Target& target)
      : module_(module), target_(target), classes_(module) {}

  // `tiles` is that of the chain that holds the kernels, or 0.
  absl::Status TuneKernels(Computation& computation, int64_t tiles) {
    for (Instruction& op : computation.instructions) {
      if (op.opcode != kFusion) continue;
      ASSIGN_OR_RETURN(KernelConfig config, ReadKernelConfig(op));
      Computation& kernel = module_[op.as<FusionAttrs>().calls];
      if (KindOfKernel(kernel) == KernelKind::kChain) {
        RETURN_IF_ERROR(CheckChain(op, config));
        RETURN_IF_ERROR(TuneKernels(kernel, config.tiles));
        continue;
      }
      std::string& tuned = tuned_[{classes_.Representative(op), op.backend_config, tiles}];
      if (tuned.empty()) {
        ASSIGN_OR_RETURN(tuned, Complete(op, config, tiles));
      }
      op.backend_config = tuned;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckChain(const Instruction& chain, const KernelConfig& config) const {
    if (config.tiles == 0 || config.ToString() != KernelConfig{.tiles = config.tiles}.ToString()) {
      return ErrorAt(chain, "is a chain of kernels, whose one choice is `tiles`");
    }
    Cuts cuts = CutsOfChain(module_, module_[chain.as<FusionAttrs>().calls]);
    if (cuts.Allow(config.tiles)) return absl::OkStatus();
    return ErrorAt(chain, "cannot be cut into %d tiles", config.tiles)
        .Hint("the number must divide its %d rows, along whole dimensions", cuts.rows);
  }

  absl::StatusOr<std::string> Complete(const Instruction& op, const KernelConfig& asked,
                                       int64_t tiles) const {
    const Computation& kernel = module_[op.as<FusionAttrs>().calls];
    if (target_.is_gpu() || KindOfKernel(kernel) != KernelKind::kNest) {
      if (asked.ToString() == kBlankKernelConfig) return kBlankKernelConfig;
      return ErrorAt(op, "is a kernel that has no choices on this device");
    }
    Nest nest = tiles > 0 ? *Tile(ChainedNest(module_, kernel), tiles) : MakeNest(module_, kernel);
    KernelConfig made = PlanNest(nest, target_.cpu, tiles == 0, asked).Config();
    auto differ = [](auto wish, auto outcome) {
      return wish != decltype(wish)() && wish != outcome;
    };
    if (differ(asked.lanes, made.lanes) || differ(asked.tile_rows, made.tile_rows) ||
        differ(asked.tile_vectors, made.tile_vectors) || differ(asked.winograd, made.winograd) ||
        asked.tiles > 0) {
      return ErrorAt(op, "cannot be compiled with the choices %s", asked.ToString())
          .Hint("the nearest that its loops allow is %s", made.ToString());
    }
    return made.ToString();
  }

  Module& module_;
  const Target& target_;
  KernelClasses classes_;
  std::map<std::tuple<ComputationId, std::string, int64_t>, std::string> tuned_;
};

}  // namespace

absl::Status Tune(Module& module, const PassOptions& options) {
  Tuner tuner(module, options.target);
  for (ComputationId id : ControlComputations(module))
    RETURN_IF_ERROR(tuner.TuneKernels(module[id], 0));
  return absl::OkStatus();
}

}  // namespace xjitc
