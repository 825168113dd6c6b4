#include "passes/fusion/check_kernels.h"

#include <algorithm>
#include <set>

#include "ir/analysis/index_map.h"
#include "ir/calls/needed_box.h"
#include "ir/definitions/definitions.h"
#include "ir/kernel/choices.h"
#include "passes/bodies/make_nest.h"
#include "passes/bodies/reshape_nest.h"
#include "passes/bodies/tiling.h"
#include "passes/common/fusions.h"
#include "passes/common/scalar_computations.h"
#include "passes/common/traversal.h"
#include "passes/fusion/choose_roots.h"
#include "passes/lowering/fft/fft_kernel.h"

namespace xjitc {
namespace {

// Making a nest recurses along the kernel's instructions.
constexpr int64_t kMaxInstructions = 4 * kMaxKernelSize;

template <typename... Args>
absl::Status Refuse(const Instruction& op, const absl::FormatSpec<Args...>& format,
                    const Args&... args) {
  return ErrorAt(op, format, args...)
      .Hint("remove the `backend_config` of its fusion, and that is compiled like any other HLO");
}

bool IsPlainArray(const Shape& shape) {
  return shape.is_array() && !IsComplex(shape.type) && shape.dynamic_mask == 0 &&
         shape.element_count() > 0;
}

// Whether lowering would leave an element-wise op, or one that only moves elements, as it is.
bool IsLoweredOp(const Computation& computation, const Instruction& op) {
  std::vector<Shape> operands = computation.TupleOf(op.operands).elements;
  auto are_indices = [&](size_t first, size_t count, bool are_scalars) {
    return std::ranges::all_of(std::span(operands).subspan(first, count), [&](const Shape& index) {
      return !IsNarrow(index.type) && (!are_scalars || index.rank() == 0);
    });
  };
  switch (op.opcode) {
    case kParameter:
      return op.shape.is_array();
    case kConstant:
      return op.shape.is_array() && op.shape.element_count() == 1;
    case kIota:
      return !IsNarrow(op.shape.type);
    case kCopy:
    case kPad:
    case kConcatenate:
      return op.shape.is_array();
    case kDynamicSlice:
      return are_indices(1, operands.size() - 1, /*are_scalars=*/true);
    case kDynamicUpdateSlice:
      return are_indices(2, operands.size() - 2, /*are_scalars=*/true);
    case kGather:
    case kScatter:
      return are_indices(operands.size() / 2, 1, /*are_scalars=*/false);
    case kCompare:
      return op.as<CompareAttrs>().order == CompareOrder::kDefault;
    case kConvert:
    case kBitcastConvert:
    case kSelect:
      return operands[0].dims == op.shape.dims || UnpacksWords(computation, op);
    case kCustomCall:
      return IsNeededBox(computation, op);
    default:
      return IsView(op.opcode) ||
             (IsElementwise(op.opcode) && IsCore(op.opcode) && !IsNarrow(operands[0].type));
  }
}

class KernelChecker {
 public:
  KernelChecker(const Module& module, const Target& target)
      : module_(module), target_(target), classes_(module) {}

  absl::Status Check(const Instruction& fusion) {
    RETURN_IF_ERROR(ReadChoices(fusion).status());
    const Computation& kernel = module_[fusion.as<FusionAttrs>().calls];
    KernelKind kind = KindOfKernel(kernel);
    if (kind == KernelKind::kChain) return CheckChain(kernel);
    if (!checked_.insert(classes_.Representative(fusion)).second) return absl::OkStatus();
    if (kind == KernelKind::kFft) return CheckFft(fusion, kernel);
    if (kernel.size() > kMaxInstructions) {
      return Refuse(fusion, "has over the %d instructions that a kernel may", kMaxInstructions);
    }
    RETURN_IF_ERROR(CheckOps(kernel));
    return kind == KernelKind::kNest ? CheckNest(fusion, kernel) : CheckSingleOp(kernel);
  }

 private:
  bool IsLowered(const Computation& computation, InstId id) const {
    const Instruction& op = computation[id];
    auto has_type = [&](InstId operand) {
      return computation[operand].shape.type == op.shape.type;
    };
    switch (op.opcode) {
      case kMakeTuple:
        return id == computation.root && !op.operands.empty() &&
               std::ranges::all_of(op.shape.elements, &Shape::is_array);
      case kGetTupleElement:
        return IsReduction(computation[op.operands[0]].opcode);
      case kSort:
      case kTopK:
        return id == computation.root;
      case kScatter:
        return id == computation.root && IsLoweredOp(computation, op);
      case kDot:
      case kConvolution:
        return !HasDefinition(op) && BitWidth(op.shape.type) >= 32 &&
               std::ranges::all_of(op.operands, has_type);
      case kReduce:
      case kReduceWindow:
        return std::ranges::none_of(op.shape.Leaves(), IsNarrow, &Shape::type);
      default:
        return IsLoweredOp(computation, op);
    }
  }

  absl::Status CheckOps(const Computation& computation) const {
    for (InstId id : computation.ids()) {
      const Instruction& op = computation[id];
      if (!std::ranges::all_of(op.shape.Leaves(), IsPlainArray) || !IsLowered(computation, id)) {
        return Refuse(op, "is a `%s` of %s in a form that a kernel cannot hold",
                      Spelling(op.opcode), op.shape.ToString());
      }
      for (ComputationId callee : op.Callees()) {
        if (!IsScalarMath(module_[callee])) {
          return Refuse(op, "is in a kernel, so it must call an element-wise computation");
        }
        RETURN_IF_ERROR(CheckOps(module_[callee]));
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckFft(const Instruction& fusion, const Computation& kernel) const {
    std::optional<FftBody> fft = MatchFftKernel(kernel);
    if (fft && (!target_.is_gpu() || fft->FitsGpu())) return absl::OkStatus();
    return Refuse(fusion, "is an FFT kernel that was not made for this target");
  }

  // A sort, a top-k or a scan.
  static absl::Status CheckSingleOp(const Computation& kernel) {
    const Instruction& root = kernel[kernel.root];
    size_t array_count = root.operands.size() / (root.opcode == kReduceWindow ? 2 : 1);
    for (size_t i = 0; i < root.operands.size(); ++i) {
      Opcode source = kernel[root.operands[i]].opcode;
      if (source == kParameter || (source == kConstant && i >= array_count)) continue;
      return Refuse(root, "is a kernel by itself, so its operands must be parameters");
    }
    return absl::OkStatus();
  }

  static absl::Status CheckUpdates(const Computation& kernel) {
    std::vector<std::vector<InstId>> users = kernel.Users();
    std::set<InstId> targets;
    for (InstId id : ResultsOf(kernel)) {
      const Instruction& update = kernel[id];
      for (InstId target : std::span(update.operands).first(TargetCount(kernel, update))) {
        if (kernel[target].opcode == kParameter && users[target.index].size() == 1 &&
            std::ranges::count(update.operands, target) == 1 && targets.insert(target).second) {
          continue;
        }
        return Refuse(update, "updates in place, so it needs a parameter that has no other use");
      }
    }
    return absl::OkStatus();
  }

  // One set of loops must suit all the reductions and all the results.
  static absl::Status CheckSizes(const Computation& kernel) {
    const Instruction* loop = nullptr;
    auto size = [&](const Instruction& op) {
      return std::pair(FirstResult(op).element_count(), Product(ReducedDims(kernel, op)));
    };
    for (const Instruction& op : kernel.instructions) {
      if (!NeedsReductionLoop(kernel, op)) continue;
      if (loop == nullptr) loop = &op;
      if (size(op) == size(*loop) && kernel[kernel.root].opcode != kScatter) continue;
      return Refuse(op, "needs other loops than the rest of its kernel");
    }
    std::vector<InstId> results = ResultsOf(kernel);
    int64_t points = loop ? size(*loop).first : WrittenShape(kernel, results[0]).element_count();
    for (InstId id : results) {
      if (kernel[id].shape.is_tuple() && kernel[id].opcode != kScatter) {
        return Refuse(kernel[id], "ends a kernel, so a `tuple` must list its elements");
      }
      int64_t count = WrittenShape(kernel, id).element_count();
      bool is_inner = loop && loop->opcode == kReduce && count == points * size(*loop).second;
      if (count == points || is_inner) continue;
      return Refuse(kernel[id], "writes %d elements, but its kernel loops over %d", count, points);
    }
    return absl::OkStatus();
  }

  absl::Status CheckNest(const Instruction& fusion, const Computation& kernel) const {
    RETURN_IF_ERROR(CheckUpdates(kernel));
    RETURN_IF_ERROR(CheckSizes(kernel));
    std::optional<Nest> nest = TryToMakeNest(module_, kernel);
    if (!nest) return Refuse(fusion, "is too large or too intricate for one kernel");
    std::vector<NodeId> in_loop = nest->NodesOfKind(Node::Kind::kReduce);
    for (const Store& store : nest->stores) {
      if (!store.inner) continue;
      in_loop.push_back(store.value);
      in_loop = Join(std::move(in_loop), VariablesOf(store.address));
    }
    auto is_reduced = [&](NodeId id) { return (*nest)[id].kind == Node::Kind::kReduced; };
    if (std::ranges::none_of(nest->Needed(in_loop), is_reduced)) return absl::OkStatus();
    return Refuse(fusion, "uses the result of a reduction inside the loop that computes it");
  }

  absl::Status CheckLink(const Instruction& link) {
    const Computation& kernel = module_[link.as<FusionAttrs>().calls];
    if (IsKernel(link) && KindOfKernel(kernel) == KernelKind::kNest) {
      RETURN_IF_ERROR(Check(link));
      if (NestOfLink(module_, kernel)) return absl::OkStatus();
    }
    return Refuse(link, "is not a kernel that a chain can cut into tiles");
  }

  absl::Status CheckChain(const Computation& chain) {
    std::set<ChainArray> unused;
    for (InstId id : chain.ids()) {
      const Instruction& op = chain[id];
      if (op.opcode == kFusion) {
        RETURN_IF_ERROR(CheckLink(op));
        for (InstId operand : op.operands) unused.erase(ArrayOf(chain, operand));
        for (int64_t i = 0; i < std::ssize(op.shape.Leaves()); ++i) unused.insert({id, i});
        continue;
      }
      bool may_stand =
          op.opcode == kParameter || op.opcode == kReshape || op.opcode == kMakeTuple
              ? IsLowered(chain, id)
              : op.opcode == kGetTupleElement && chain[op.operands[0]].opcode == kFusion;
      if (!may_stand) return Refuse(op, "stands between the kernels of a chain");
    }
    std::set<ChainArray> results;
    for (InstId id : ResultsOf(chain)) {
      ChainArray array = ArrayOf(chain, id);
      if (chain[array.first].opcode != kFusion || !chain[id].shape.is_array() ||
          !results.insert(array).second) {
        return Refuse(chain[id], "is a result of a chain, so it must be an array of its own");
      }
      unused.erase(array);
    }
    if (unused.empty()) return absl::OkStatus();
    return Refuse(chain[unused.begin()->first], "has a result that its chain does not use");
  }

  const Module& module_;
  const Target& target_;
  KernelClasses classes_;
  std::set<ComputationId> checked_;
};

}  // namespace

absl::Status CheckKernels(Module& module, const PassOptions& options) {
  KernelChecker checker(module, options.target);
  absl::Status status;
  ForEachComputation(module, [&](ComputationId id) {
    for (const Instruction& op : module[id].instructions) {
      if (status.ok() && IsKernel(op)) status = checker.Check(op);
    }
  });
  return status;
}

}  // namespace xjitc
