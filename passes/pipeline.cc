#include "passes/pipeline.h"

#include <span>

#include "absl/strings/str_join.h"
#include "ir/analysis/verifier.h"
#include "ir/rewrite/dead_code.h"
#include "passes/common/traversal.h"
#include "passes/fusion/chain_kernels.h"
#include "passes/fusion/check_kernels.h"
#include "passes/fusion/fuse.h"
#include "passes/fusion/fuse_attention.h"
#include "passes/fusion/pack_weights.h"
#include "passes/fusion/prepare_fusion.h"
#include "passes/layout/fill_convolution_lanes.h"
#include "passes/layout/merge_channel_groups.h"
#include "passes/layout/order_dimensions.h"
#include "passes/layout/put_features_last.h"
#include "passes/layout/unbatch_loops.h"
#include "passes/loops/batch_outputs.h"
#include "passes/loops/batch_trips.h"
#include "passes/loops/hoist_invariants.h"
#include "passes/loops/mask_updates.h"
#include "passes/loops/remove_dead_state.h"
#include "passes/loops/scan_in_place.h"
#include "passes/loops/shrink_outputs.h"
#include "passes/loops/sink_invariants.h"
#include "passes/loops/skip_output_fill.h"
#include "passes/loops/straighten_control_flow.h"
#include "passes/loops/sum_products_early.h"
#include "passes/loops/update_rows_in_place.h"
#include "passes/lowering/check_core.h"
#include "passes/lowering/check_input.h"
#include "passes/lowering/complex/expand_complex.h"
#include "passes/lowering/decompose.h"
#include "passes/lowering/expand_definitions.h"
#include "passes/lowering/fft/expand_fft.h"
#include "passes/lowering/flatten_tuples.h"
#include "passes/lowering/inline_calls.h"
#include "passes/lowering/linalg/lower_linear_algebra.h"
#include "passes/lowering/lower_layouts.h"
#include "passes/lowering/meet_accuracy.h"
#include "passes/lowering/pad_dynamic_dimensions.h"
#include "passes/lowering/remove_empty_arrays.h"
#include "passes/lowering/scalarize_reducers.h"
#include "passes/lowering/thread_rng_state.h"
#include "passes/lowering/widen_narrow_types.h"
#include "passes/memory/schedule.h"
#include "passes/placement/lower_communication.h"
#include "passes/scheduling/apply_tuning.h"
#include "passes/scheduling/tune.h"
#include "passes/simplify/fuse_products.h"
#include "passes/simplify/simplify.h"
#include "passes/sparse/add_in_place.h"
#include "passes/sparse/drop_unused_vectors.h"
#include "passes/sparse/narrow_to_uses.h"
#include "passes/sparse/skip_zeros.h"

namespace xjitc {
namespace {

// Optimized HLO that is fed back in keeps the form that it has, so some passes skip it.
enum Input : uint8_t { kAny, kUnoptimized };

struct Pass {
  absl::string_view name;
  PassFunction run;
  Input input = kAny;
};

constexpr Pass kPipeline[] = {
    {"check-input", CheckInput},
    {"check-kernels", CheckKernels},
    {"inline-calls", InlineCalls},
    {"lower-layouts", LowerLayouts},
    {"lower-communication", LowerCommunication},
    {"flatten-tuples", FlattenTuples},
    {"pad-dynamic-dimensions", PadDynamicDimensions},
    {"expand-definitions", ExpandDefinitions},
    {"meet-accuracy", MeetAccuracy},
    {"lower-linear-algebra", LowerLinearAlgebra},
    {"remove-empty-arrays", RemoveEmptyArrays},
    {"expand-fft", ExpandFft},
    {"decompose", Decompose},
    {"flatten-tuples", FlattenTuples},
    {"scalarize-reducers", ScalarizeReducers},
    {"thread-rng-state", ThreadRngState},
    {"expand-complex", ExpandComplex},
    {"remove-empty-arrays", RemoveEmptyArrays},
    {"widen-narrow-types", WidenNarrowTypes},
    {"check-core", CheckCore},  // From here on, only the core remains.
    {"simplify", Simplify, kUnoptimized},
    {"sink-invariants", SinkInvariants, kUnoptimized},
    {"narrow-to-uses", NarrowToUses, kUnoptimized},
    {"skip-zeros", SkipZeros, kUnoptimized},
    {"remove-dead-state", RemoveDeadState, kUnoptimized},
    {"simplify", Simplify, kUnoptimized},
    {"sum-products-early", SumProductsEarly, kUnoptimized},
    {"update-rows-in-place", UpdateRowsInPlace, kUnoptimized},
    {"add-in-place", AddInPlace, kUnoptimized},
    {"straighten-control-flow", StraightenControlFlow, kUnoptimized},
    {"simplify", Simplify, kUnoptimized},
    {"straighten-control-flow", StraightenControlFlow, kUnoptimized},  // What the first revealed.
    {"fuse-products", FuseProducts, kUnoptimized},  // From here on, a value may be computed twice.
    {"hoist-invariants", HoistInvariants, kUnoptimized},
    {"shrink-outputs", ShrinkOutputs, kUnoptimized},
    {"batch-trips", BatchTrips, kUnoptimized},
    {"batch-outputs", BatchOutputs, kUnoptimized},
    {"sink-invariants", SinkInvariants, kUnoptimized},
    {"remove-dead-state", RemoveDeadState, kUnoptimized},
    {"simplify", Simplify, kUnoptimized},
    {"drop-unused-vectors", DropUnusedVectors, kUnoptimized},
    {"skip-output-fill", SkipOutputFill, kUnoptimized},
    {"mask-updates", MaskUpdates, kUnoptimized},
    {"scan-in-place", ScanInPlace, kUnoptimized},
    {"unbatch-loops", UnbatchLoops, kUnoptimized},
    {"mask-all-updates", MaskAllUpdates, kUnoptimized},
    {"fill-convolution-lanes", FillConvolutionLanes, kUnoptimized},
    {"put-features-last", PutFeaturesLast, kUnoptimized},
    {"merge-channel-groups", MergeChannelGroups, kUnoptimized},
    {"order-dimensions", OrderDimensions, kUnoptimized},
    {"pack-weights", PackWeights, kUnoptimized},
    {"prepare-fusion", PrepareFusion, kUnoptimized},
    {"fuse", Fuse},  // From here on, all arithmetic is inside a kernel.
    {"fuse-attention", FuseAttention, kUnoptimized},
    {"chain-kernels", ChainKernels},
    {"apply-tuning", ApplyTuning},
    {"schedule", Schedule},
    {"tune", Tune},  // Only writes down what `BuildProgram` would choose.
};

absl::Status Run(std::span<const Pass> passes, Module& module, const PassOptions& options,
                 const PipelineOptions& pipeline) {
  bool is_optimized = HasKernels(module);
  // A kernel that came in malformed is no fault of the first pass.
  if (pipeline.verify_each) RETURN_IF_ERROR(CheckKernels(module, options));
  for (const Pass& pass : passes) {
    if (is_optimized && pass.input == kUnoptimized) continue;
    RETURN_IF_ERROR(pass.run(module, options));
    RemoveDeadComputations(module);
    if (pipeline.after_pass) pipeline.after_pass(pass.name);
    if (!pipeline.verify_each) continue;
    absl::Status status = Verify(module);
    if (status.ok()) status = CheckKernels(module, options);
    if (!status.ok()) {
      Bug("`%s` left a module that is not valid:\n%s", pass.name, status.message());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Pass> FindPass(absl::string_view name) {
  std::set<absl::string_view> known;
  for (const Pass& pass : kPipeline) {
    if (pass.name == name) return pass;
    known.insert(pass.name);
  }
  return Error("there is no pass `%s`", name).Hint("the passes are %s", absl::StrJoin(known, ", "));
}

}  // namespace

absl::Status RunPipeline(Module& module, const PassOptions& options,
                         const PipelineOptions& pipeline, PipelinePart part) {
  const Pass* middle = std::ranges::find(kPipeline, &PackWeights, &Pass::run);
  std::span passes(part == PipelinePart::kFromLayouts ? middle : kPipeline,
                   part == PipelinePart::kUpToLayouts ? middle : std::end(kPipeline) - 1);
  return Run(passes, module, options, pipeline);
}

absl::Status RunPasses(Module& module, const std::vector<std::string>& names,
                       const PassOptions& options, const PipelineOptions& pipeline) {
  std::vector<Pass> passes(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    ASSIGN_OR_RETURN(passes[i], FindPass(names[i]));
  }
  return Run(passes, module, options, pipeline);
}

}  // namespace xjitc
