#include "passes/common/regions.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "ir/rewrite/ops.h"

namespace xjitc {
namespace {

std::vector<Region> Walk(Module& module, absl::FunctionRef<void(const Region&)> visit) {
  std::vector<Region> regions = {{.id = module.entry_id}};
  absl::flat_hash_set<ComputationId> taken;
  for (size_t next = 0; next < regions.size(); ++next) {
    visit(regions[next]);
    ComputationId parent = regions[next].id;
    for (InstId caller : module[parent].ids()) {
      if (!IsControlFlow(module[parent][caller])) continue;
      module[parent][caller].ForEachCallee([&](ComputationId& callee) {
        if (!taken.insert(callee).second) callee = module.Add(module[callee]);
        regions.push_back({callee, parent, caller});
      });
    }
  }
  return regions;
}

bool MakesFlatTuple(const Instruction& instruction) {
  return instruction.opcode == kMakeTuple &&
         std::ranges::all_of(instruction.shape.elements, &Shape::is_array);
}

}  // namespace

std::vector<Region> ForEachRegion(Module& module, absl::FunctionRef<void(const Region&)> visit) {
  Walk(module, [](const Region&) {});  // Makes the copies before `visit` changes the originals.
  return Walk(module, visit);
}

void RewriteControlFlow(Module& module, ComputationId region, Rule rule) {
  if (std::ranges::none_of(module[region].instructions, IsControlFlow)) return;
  RewriteComputation(module, region, [&](Tensor op) -> std::optional<Tensor> {
    if (op.opcode() == kGetTupleElement) return ForwardTupleElement(op);
    bool applies = IsFlatControlFlow(module, op.builder().computation(), op.instruction());
    return applies ? rule(op) : std::nullopt;
  });
}

void RewriteLoopsOnce(Module& module, ComputationId region, Rule rule) {
  bool is_building = false;
  RewriteControlFlow(module, region, [&](Tensor loop) -> std::optional<Tensor> {
    if (loop.opcode() != kWhile || std::exchange(is_building, true)) return std::nullopt;
    std::optional<Tensor> results = rule(loop);
    is_building = false;
    return results;
  });
}

void RewriteControlFlow(Module& module, RegionOrder order, Rule rule) {
  auto rewrite = [&](const Region& region) { RewriteControlFlow(module, region.id, rule); };
  if (order == RegionOrder::kOutermostFirst) {
    ForEachRegion(module, rewrite);
  } else {
    std::vector<Region> regions = Walk(module, [](const Region&) {});
    std::for_each(regions.rbegin(), regions.rend(), rewrite);
  }
}

bool IsFlatControlFlow(const Module& module, const Computation& computation,
                       const Instruction& instruction) {
  auto ends_flat = [&](ComputationId id) { return MakesFlatTuple(module[id][module[id].root]); };
  auto is_flat = [&](InstId id) { return MakesFlatTuple(computation[id]); };
  if (instruction.opcode == kWhile) {
    return is_flat(instruction.operands[0]) && ends_flat(instruction.as<WhileAttrs>().body);
  }
  return instruction.opcode == kConditional &&
         computation[instruction.operands[0]].shape.type == kS32 &&
         std::ranges::all_of(instruction.operands | std::views::drop(1), is_flat) &&
         std::ranges::all_of(instruction.as<ConditionalAttrs>().branches, ends_flat);
}

std::optional<int64_t> ElementRead(const Computation& region, InstId id) {
  const Instruction& read = region[id];
  if (read.opcode != kGetTupleElement || region[read.operands[0]].opcode != kParameter) {
    return std::nullopt;
  }
  return read.as<TupleIndexAttrs>().index;
}

bool IsUnchanged(const Computation& body, int64_t element) {
  const Instruction& root = body[body.root];
  return root.opcode == kMakeTuple && ElementRead(body, root.operands[element]) == element;
}

std::vector<int> CountReads(const Computation& body, const Computation& condition) {
  std::vector<int> reads(body.result_shape().elements.size());
  for (const Computation* region : {&body, &condition}) {
    for (const Instruction& op : region->instructions) {
      for (InstId operand : op.operands) {
        if (std::optional<int64_t> element = ElementRead(*region, operand)) ++reads[*element];
      }
    }
  }
  return reads;
}

Tensors CopyRegion(Builder& builder, const Computation& region, const Tensors& elements,
                   Substitute substitute) {
  Tensors values;
  for (InstId id : region.ids()) {
    if (region[id].opcode == kParameter) {
      values.push_back(MakeTuple(builder, elements));
    } else if (std::optional<int64_t> element = ElementRead(region, id)) {
      values.push_back(elements[*element]);
    } else {
      Tensors operands;
      for (InstId operand : region[id].operands) operands.push_back(values[operand.index]);
      std::optional<Tensor> other = substitute(id, operands);
      values.push_back(other ? *other : builder.Copy(region[id], operands));
    }
  }
  return values;
}

}  // namespace xjitc
