#include "passes/sparse/add_in_place.h"

#include <algorithm>
#include <cmath>

#include "ir/analysis/index_map.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/regions.h"
#include "passes/common/scalar_computations.h"
#include "passes/common/updates.h"
#include "passes/simplify/matchers.h"
#include "passes/sparse/zero_signs.h"

namespace xjitc {
namespace {

constexpr size_t kMaxUpdates = 6;  // That are each read at the places of all the others.
constexpr int kMaxVisits = 96;
constexpr int64_t kMinElements = 256;
// For each element that is written. A scatter takes six passes over its updates.
constexpr int64_t kMinElementsPerBoxed = 8;
constexpr int64_t kMinElementsPerScattered = 32;

// scatter(zeros) + scatter(zeros) + ..., summed from the left, as the corners of an interpolation
// are. Where each adds to +0, none holds a -0.
bool IsRunningSum(const Module& module, const Computation& region, InstId id) {
  auto is_term = [&](InstId term) {
    return IsUpdate(region[term]) && !IsUpdate(region[region[term].operands[0]]) &&
           (!IsFloat(region[term].shape.type) || LacksNegativeZero(module, region, term, {}));
  };
  if (region[id].opcode != kAdd) return false;
  for (; region[id].opcode == kAdd; id = region[id].operands[0]) {
    if (!is_term(region[id].operands[1])) return false;
  }
  return is_term(id);
}

// A sum or a difference of which one side is zero, but where a few updates have written.
class SparseSum {
 public:
  static std::optional<SparseSum> Match(const Module& module, const Computation& region,
                                        InstId id) {
    const Instruction& op = region[id];
    if ((op.opcode != kAdd && op.opcode != kSubtract) || op.shape.element_count() < kMinElements)
      return std::nullopt;
    for (int dense : {0, 1}) {
      SparseSum sum;
      sum.dense = dense;
      // A sum of two sparse sides waits for the one that it is a term of.
      if ((dense == 1 && op.opcode == kSubtract) ||
          SparseSum().Background(region, op.operands[dense]) == 0) {
        continue;
      }
      std::optional<double> zero = sum.Background(region, op.operands[1 - dense]);
      if (zero != 0 || sum.updates.empty() ||
          (sum.updates.size() > kMaxUpdates &&
           !IsRunningSum(module, region, op.operands[1 - dense])) ||
          sum.cost_ > op.shape.element_count()) {
        continue;
      }
      sum.clears_signs = IsFloat(op.shape.type) && std::signbit(*zero) == (op.opcode == kSubtract);
      return sum;
    }
    return std::nullopt;
  }

  int dense = 0;  // Which operand is.
  std::set<InstId> updates;
  bool clears_signs = false;  // It turns -0 into +0 where nothing is written.

 private:
  // The value of `id` wherever no update has written.
  std::optional<double> Background(const Computation& region, InstId id) {
    const Instruction& op = region[id];
    if (op.opcode == kBroadcast && region[op.operands[0]].opcode == kConstant &&
        region[op.operands[0]].shape.rank() == 0) {
      return region[op.operands[0]].as<ConstantAttrs>().literal.GetDouble(0);
    }
    if (++visits_ > kMaxVisits) return std::nullopt;
    auto operand = [&](int i) { return Background(region, op.operands[i]); };
    if (IsUpdate(op)) {
      const Instruction& array = region[op.operands[0]];
      bool is_scatter = op.opcode == kScatter;
      updates.insert(id);
      cost_ += region[WrittenBy(op)].shape.element_count() *
               (is_scatter ? kMinElementsPerScattered : kMinElementsPerBoxed);
      std::optional<double> zero =
          IsUpdate(array) || array.opcode == kBroadcast ? operand(0) : std::nullopt;
      return zero == 0 ? zero : std::nullopt;
    }
    if (op.opcode != kAdd && op.opcode != kMultiply && op.opcode != kNegate) return std::nullopt;
    std::optional<double> a = operand(0);
    if (a && op.opcode == kNegate) return -*a;
    std::optional<double> b = a ? operand(1) : std::nullopt;
    // With a zero on one side, the op is exact in any type.
    if (!a || !b || (a != 0 && b != 0)) return std::nullopt;
    return op.opcode == kAdd ? *a + *b : *a * *b;
  }

  int64_t cost_ = 0;
  int visits_ = 0;
};

Tensors StartsOf(Tensor update) { return Subrange(update.operands(), 2, 2 + update.rank()); }

// What `x` holds, and `x` with `values` instead, at the places of `update`.
Tensor ReadAt(Tensor x, Tensor update) {
  const Dims sizes = WrittenBy(update).dims();
  if (update.opcode() != kScatter) return DynamicSlice(x, StartsOf(update), sizes);
  GatherAttrs attrs = AsGather(update.attrs<ScatterAttrs>(), x.rank(), sizes);
  return x.builder().Op(kGather, {x, update.operand(1)}, attrs);
}

Tensor WriteAt(Tensor x, Tensor update, Tensor values) {
  if (update.opcode() != kScatter) return DynamicUpdateSlice(x, values, StartsOf(update));
  ScatterAttrs attrs = update.attrs<ScatterAttrs>();
  attrs.to_apply = Overwriter(x.builder().module(), x.type());
  return x.builder().Op(kScatter, {x, update.operand(1), values}, attrs);
}

// Computes a sparse term at the places of its updates alone.
class SparseTerm {
 public:
  explicit SparseTerm(Tensors updates) : updates_(std::move(updates)) {}

  Tensor At(Tensor x, Tensor update) {
    if (IsUpdate(x.instruction()) ||
        IsRunningSum(x.builder().module(), x.builder().computation(), x.id())) {
      return ReadAt(Stored(x), update);
    }
    if (x.opcode() == kBroadcast) return Broadcast(x.operand(0), WrittenBy(update).dims());
    Tensors operands;
    for (Tensor operand : x.operands()) operands.push_back(At(operand, update));
    return x.builder().Op(x.opcode(), operands);
  }

 private:
  // An array that equals `x` at those places, and may hold anything elsewhere.
  Tensor Stored(Tensor x) {
    if (auto found = stored_.find(x.id()); found != stored_.end()) return found->second;
    if (x.opcode() == kBroadcast) {
      Tensor array = Uninitialized(x.builder(), Shape(x.shape()));
      for (Tensor update : updates_) array = WriteAt(array, update, At(x, update));
      return array;
    }
    Tensors operands = x.operands();
    operands[0] = Stored(operands[0]);
    if (x.opcode() == kAdd) {
      Tensor term = operands[1];
      Tensor old = ReadAt(operands[0], term);
      return stored_[x.id()] = WriteAt(operands[0], term, old + SparseTerm({term}).At(term, term));
    }
    return stored_[x.id()] = WithOperands(x, operands, x.dims());
  }

  Tensors updates_;
  std::map<InstId, Tensor> stored_;
};

// `clean` lists the elements of the region's state that hold no -0.
std::optional<Tensor> UpdateInPlace(Tensor op, const std::set<int64_t>& clean) {
  Builder& builder = op.builder();
  std::optional<SparseSum> sum = SparseSum::Match(builder.module(), builder.computation(), op.id());
  if (!sum) return std::nullopt;
  Tensor x = op.operand(sum->dense), sparse = op.operand(1 - sum->dense);
  if (!HasOneUse(sparse) ||
      (sum->clears_signs &&
       !LacksNegativeZero(builder.module(), builder.computation(), x.id(), clean))) {
    return std::nullopt;
  }
  Tensors updates, values;
  for (InstId id : sum->updates) updates.emplace_back(builder, id);
  SparseTerm term(updates);
  for (Tensor update : updates) {
    Tensor old = ReadAt(x, update);
    values.push_back(Binary(op.opcode(), old, term.At(sparse, update)));
  }
  for (size_t i = 0; i < updates.size(); ++i) x = WriteAt(x, updates[i], values[i]);
  return x;
}

// The elements of the state to which each trip adds a sparse term, and which then gain no -0.
Dims Accumulators(const Module& module, const Computation& body) {
  std::set<int64_t> elements;
  for (InstId id : body.ids()) {
    std::optional<SparseSum> sum = SparseSum::Match(module, body, id);
    if (!sum || !sum->clears_signs) continue;
    InstId x = body[id].operands[sum->dense];
    while (IsUpdate(body[x]) || body[x].opcode == kAdd) x = body[x].operands[0];
    std::optional<int64_t> element = ElementRead(body, x);
    if (element && KeepsOutNegativeZero(module, body, *element)) elements.insert(*element);
  }
  return {elements.begin(), elements.end()};
}

// while(x) => any(x is -0) ? while(x) : while(x + 0), of which the second is known to have none.
std::optional<Tensor> SplitBySigns(Tensor loop) {
  Builder& builder = loop.builder();
  Tensors state = loop.operand(0).operands();
  const Dims accumulators = Accumulators(builder.module(), BodyOf(loop));
  Dims proven, unproven;
  for (int64_t i : accumulators) {
    bool is_proven = LacksNegativeZero(builder.module(), builder.computation(), state[i].id(), {});
    (is_proven ? proven : unproven).push_back(i);
  }
  if (unproven.empty() || HasEffect(builder.module(), loop.instruction())) return std::nullopt;
  Tensor has_any = Scalar(builder, kPred, 0);
  for (Tensor x : Pick(state, unproven)) {
    Tensor bits = BitcastConvert(x, SignedType(BitWidth(x.type())));
    Tensor is_found = Eq(bits, BitcastConvert(Scalar(builder, x.type(), -0.0), bits.type()));
    has_any = has_any | Reduce(kOr, is_found, Sequence(0, x.rank()));
  }
  ConditionalAttrs attrs;
  for (const Dims& cleared : {accumulators, proven}) {
    Builder branch(builder.module(), "branch");
    Tensors start = Untuple(branch.Parameter(loop.shape()));
    for (int64_t i : cleared) start[i] = start[i] + 0.0;
    Tensor copy = branch.Copy(loop.instruction(), {MakeTuple(branch, start)});
    attrs.branches.push_back(branch.Finish(MakeTuple(branch, Untuple(copy))));
  }
  Tensors operands = {Convert(has_any, kS32), loop.operand(0), loop.operand(0)};
  return builder.Op(kConditional, operands, attrs);
}

std::set<int64_t> CleanElements(const Module& module, const Region& region) {
  std::set<int64_t> clean;
  if (!region.parent.valid()) return clean;
  const Computation& parent = module[region.parent];
  const Instruction& loop = parent[region.caller];
  if (loop.opcode != kWhile || loop.as<WhileAttrs>().body != region.id ||
      !IsFlatControlFlow(module, parent, loop)) {
    return clean;
  }
  for (int64_t i : Accumulators(module, module[region.id])) {
    if (LacksNegativeZero(module, parent, parent[loop.operands[0]].operands[i], {}))
      clean.insert(i);
  }
  return clean;
}

}  // namespace

absl::Status AddInPlace(Module& module, const PassOptions& options) {
  auto has_sparse_sum = [&](const Computation& region) {
    return std::ranges::any_of(
        region.ids(), [&](InstId id) { return SparseSum::Match(module, region, id).has_value(); });
  };
  // On a GPU the further launches may cost more than the passes that they save.
  if (options.target.is_gpu() || std::ranges::none_of(module.computations, has_sparse_sum))
    return absl::OkStatus();
  RewriteControlFlow(module, RegionOrder::kInnermostFirst, [](Tensor op) {
    return op.opcode() == kWhile ? SplitBySigns(op) : std::nullopt;
  });
  ForEachRegion(module, [&](const Region& region) {
    if (!has_sparse_sum(module[region.id])) return;
    std::set<int64_t> clean = CleanElements(module, region);
    RewriteComputation(module, region.id, [&](Tensor op) { return UpdateInPlace(op, clean); });
  });
  return absl::OkStatus();
}

}  // namespace xjitc
