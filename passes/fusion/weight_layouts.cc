#include "passes/fusion/weight_layouts.h"

#include <algorithm>

#include "ir/analysis/index_map.h"
#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "passes/common/both_ways.h"
#include "passes/common/regions.h"
#include "passes/fusion/choose_layout.h"

namespace xjitc {
namespace {

// Whether `user`, a loop or a branch, only hands element `i` of its input to its regions.
bool HandsOn(const Module& module, const Instruction& user, int64_t i) {
  return user.opcode == kConditional ||
         (user.opcode == kWhile && IsUnchanged(module[user.as<WhileAttrs>().body], i));
}

// The tuple that the caller of `region` gives it.
InstId InputOf(const Module& module, const Region& region) {
  const Instruction& caller = module[region.parent][region.caller];
  if (caller.opcode == kWhile) return caller.operands[0];
  const std::vector<ComputationId>& branches = caller.as<ConditionalAttrs>().branches;
  return caller.operands[1 + (std::ranges::find(branches, region.id) - branches.begin())];
}

}  // namespace

Tensor UndoLayout(Tensor stored, const WeightLayout& layout, const Shape& shape) {
  Tensor x = layout.is_packed ? BitcastConvert(stored, shape.type) : stored;
  if (!layout.order.empty())
    x = Transpose(Reshape(x, Pick(layout.split, layout.order)), InversePermutation(layout.order));
  return Reshape(x, shape.dims);
}

WeightLayouts::WeightLayouts(const std::vector<Shape>& shapes)
    : file_weight_count_(std::ssize(shapes)) {
  for (const Shape& shape : shapes)
    weights_.push_back({{.is_packed = WeightLayout::CanPack(shape)}});
}

WeightLayouts::Sources WeightLayouts::FindSources(Module& module, const Parameters& parameters,
                                                  const Target& target) {
  Sources sources;
  ForEachRegion(module, [&](const Region& region) {
    const Computation& computation = module[region.id];
    std::map<InstId, int64_t>& own = sources[region.id];
    // Element `i` of what `caller`, in `parent`, is given as `input`.
    auto inherit = [&](InstId id, ComputationId parent, InstId caller, InstId input, int64_t i) {
      const Instruction& tuple = module[parent][input];
      if (tuple.opcode != kMakeTuple || !HandsOn(module, module[parent][caller], i)) return;
      if (auto found = sources[parent].find(tuple.operands[i]); found != sources[parent].end())
        own[id] = found->second;
    };
    for (InstId id : computation.ids()) {
      const Instruction& op = computation[id];
      if (op.opcode == kParameter && !region.parent.valid()) {
        if (auto found = parameters.find(op.as<ParameterAttrs>().number); found != parameters.end())
          own[id] = found->second;
      } else if (op.opcode == kConstant && op.shape.is_array() &&
                 op.shape.element_count() >= kMinElementsToPack) {
        const Literal& value = op.as<ConstantAttrs>().literal;
        absl::string_view bytes(reinterpret_cast<const char*>(value.bytes().data()),
                                value.bytes().size());
        auto [entry, is_new] = constants_.try_emplace(
            {bytes, op.shape.type, target.is_gpu() ? "" : target.cpu.cpu}, weights_.size());
        if (is_new) weights_.push_back({.value = originals_.emplace_back(value)});
        own[id] = entry->second;
      } else if (op.opcode == kGetTupleElement) {
        const Instruction& tuple = computation[op.operands[0]];
        int64_t i = op.as<TupleIndexAttrs>().index;
        if (tuple.opcode == kWhile) inherit(id, region.id, op.operands[0], tuple.operands[0], i);
        if (tuple.opcode == kParameter && region.parent.valid())
          inherit(id, region.parent, region.caller, InputOf(module, region), i);
      }
    }
  });
  return sources;
}

void WeightLayouts::Survey(Module& module, const Parameters& parameters, const Target& target) {
  bool has_ranges = module.frontend_attributes.contains(kPaddedAttribute);
  for (const auto& [id, sources] : FindSources(module, parameters, target)) {
    for (auto [source, number] : sources) {
      if (IsReadBothWays(module[id], source)) KeepPlain(number);
    }
    auto is_source = [&](InstId source) { return sources.contains(source); };
    for (const Instruction& op : module[id].instructions) {
      if (sources.empty() || !IsContraction(op.opcode)) continue;
      for (LayoutWish& wish : WishesOf(module[id], op, target.cpu, is_source)) {
        int64_t number = sources.at(wish.source);
        bool always_pays = op.opcode == kConvolution || number < file_weight_count_ || has_ranges ||
                           wish.is_quantized;
        if (target.is_gpu() || (wish.rows > kMaxRowsToPack && !always_pays)) {
          wish = {.layout = {.is_packed = wish.layout.is_packed}, .rows = INT64_MAX - 1};
        }
        if (wish.rows >= weights_[number].rows) continue;
        weights_[number].layout = std::move(wish.layout);
        weights_[number].rows = wish.rows;
      }
    }
  }
}

const Literal& WeightLayouts::StoredValue(int64_t number) {
  Weight& weight = weights_[number];
  if (std::exchange(weight.is_laid_out, true)) return weight.value;
  Shape shape = weight.layout.StoredShape(weight.value.shape());
  std::vector<std::byte> bytes;
  bytes.reserve(shape.size_bytes());
  LayOut(weight.value.bytes(), weight.value.shape(), weight.layout,
         [&](std::span<const std::byte> part) {
           bytes.insert(bytes.end(), part.begin(), part.end());
         });
  return weight.value = Literal(std::move(shape), std::move(bytes));
}

void WeightLayouts::Apply(Module& module, const Parameters& parameters, const Target& target) {
  Sources all = FindSources(module, parameters, target);
  std::vector<Region> regions = ForEachRegion(module, [](const Region&) {});
  std::map<ComputationId, Shape> inputs;  // Of the regions that are given a stored weight.
  std::map<ComputationId, Computation> rebuilt;
  for (const Region& region : regions) {
    std::map<InstId, int64_t>& sources = all[region.id];
    std::erase_if(sources,
                  [&](const auto& source) { return weights_[source.second].layout.IsPlain(); });
    if (sources.empty() && !inputs.contains(region.id)) continue;
    const Computation& old = module[region.id];
    bool is_body = region.parent.valid() && module[region.parent][region.caller].opcode == kWhile &&
                   module[region.parent][region.caller].as<WhileAttrs>().body == region.id;
    Builder builder(module, old.name);
    Tensors values(old.size());
    Tensors stored(old.size());
    // The tuple `id`, with the stored form of each weight that is only handed on.
    auto hand_on = [&](InstId id, absl::FunctionRef<bool(int64_t)> is_handed_on) {
      if (old[id].opcode != kMakeTuple) return values[id.index];
      Tensors elements;
      for (InstId x : old[id].operands) {
        elements.push_back(
            (sources.contains(x) && is_handed_on(std::ssize(elements)) ? stored : values)[x.index]);
      }
      return MakeTuple(builder, elements);
    };
    for (InstId id : old.ids()) {
      Instruction op = old[id];
      Builder::Scope scope(builder);
      scope.DerivedFrom(op);
      for (InstId before : op.control_predecessors) scope.After(values[before.index]);
      Tensors operands;
      for (InstId x : op.operands) {
        operands.push_back(IsControlFlow(op)
                               ? hand_on(x, [&](int64_t i) { return HandsOn(module, op, i); })
                               : values[x.index]);
      }
      if (IsControlFlow(op)) {
        std::vector<ComputationId> callees =
            op.opcode == kWhile ? op.Callees() : op.as<ConditionalAttrs>().branches;
        for (size_t i = 0; i < callees.size(); ++i)
          inputs[callees[i]] = operands[op.opcode == kWhile ? 0 : i + 1].shape();
      }
      if (op.opcode == kWhile) op.shape = operands[0].shape();
      if (op.opcode == kParameter && inputs.contains(region.id)) op.shape = inputs[region.id];
      auto source = sources.find(id);
      if (source == sources.end()) {
        values[id.index] = builder.Copy(op, operands);
        continue;
      }
      const WeightLayout& layout = weights_[source->second].layout;
      op.shape = layout.StoredShape(op.shape);
      if (op.opcode == kConstant) op.attrs = ConstantAttrs{StoredValue(source->second)};
      stored[id.index] = builder.Copy(op, operands);
      values[id.index] = UndoLayout(stored[id.index], layout, old[id].shape);
    }
    Tensor root = is_body ? hand_on(old.root, [&](int64_t i) { return IsUnchanged(old, i); })
                          : values[old.root.index];
    rebuilt[region.id] = builder.Release(root);
  }
  for (auto& [id, computation] : rebuilt) module[id] = std::move(computation);
  for (auto& [id, computation] : rebuilt) RemoveDeadInstructions(module, module[id]);
}

}  // namespace xjitc
