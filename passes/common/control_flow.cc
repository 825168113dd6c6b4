#include "passes/common/control_flow.h"

#include "ir/rewrite/dead_code.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/regions.h"

namespace xjitc {
namespace {

ComputationId Rebuild(const Instruction& caller, ComputationId original, Tensor argument,
                      RootBuilder root) {
  Module& module = argument.builder().module();
  Builder builder(module, module[original].name);
  Builder::Scope scope(builder);
  scope.DerivedFrom(caller);
  Tensors elements = Untuple(builder.Parameter(argument.shape(), "state"));
  ComputationId rebuilt = builder.Finish(root(builder, elements));
  RemoveDeadInstructions(module, module[rebuilt]);
  return rebuilt;
}

}  // namespace

Tensor RebuildWhile(Builder& builder, const Instruction& loop, const Tensors& state,
                    RootBuilder condition, RootBuilder body) {
  Tensor initial = MakeTuple(builder, state);
  WhileAttrs attrs = loop.as<WhileAttrs>();
  attrs.condition = Rebuild(loop, attrs.condition, initial, condition);
  attrs.body = Rebuild(loop, attrs.body, initial, body);
  return Reissue(builder, loop, {initial}, attrs, initial.shape());
}

Tensor WithNewBody(Tensor loop, const Tensors& state, RootBuilder body) {
  auto condition = [&](Builder& builder, const Tensors& elements) {
    return InlineRegion(builder, ConditionOf(loop),
                        Subrange(elements, 0, std::ssize(loop.shape().elements)));
  };
  return RebuildWhile(loop.builder(), loop.instruction(), state, condition, body);
}

Tensor RebuildConditional(const Instruction& conditional, Tensor selector,
                          const std::vector<Tensors>& operands,
                          absl::FunctionRef<Tensor(int64_t, Builder&, const Tensors&)> branch) {
  ConditionalAttrs attrs = conditional.as<ConditionalAttrs>();
  Tensors arguments = {selector};
  for (int64_t i = 0; i < std::ssize(attrs.branches); ++i) {
    arguments.push_back(MakeTuple(selector.builder(), operands[i]));
    attrs.branches[i] = Rebuild(
        conditional, attrs.branches[i], arguments.back(),
        [&](Builder& builder, const Tensors& elements) { return branch(i, builder, elements); });
  }
  const Shape& shape = selector.builder().module()[attrs.branches[0]].result_shape();
  return Reissue(selector.builder(), conditional, arguments, attrs, shape);
}

}  // namespace xjitc
