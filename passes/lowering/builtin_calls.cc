#include "passes/lowering/builtin_calls.h"

#include <algorithm>

#include "ir/calls/call_options.h"
#include "ir/hlo/shape_inference.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/lowering/random_bits.h"

namespace xjitc {
namespace {

// The op, if the operands and attributes that a custom call gave make a valid one.
std::optional<Tensor> TryOp(Opcode opcode, const Tensors& operands, const Attrs& attrs) {
  Builder& builder = operands[0].builder();
  Instruction instruction = {.opcode = opcode, .attrs = attrs};
  for (Tensor operand : operands) instruction.operands.push_back(operand.id());
  if (!InferShape(builder.module(), builder.computation(), instruction).ok()) return std::nullopt;
  return builder.Op(opcode, operands, attrs);
}

std::optional<Tensor> Identity(Tensor call) {
  if (call.shape().is_array() && call.operands().size() != 1) return std::nullopt;
  return PackLike(call, call.operands());
}

std::optional<Tensor> Nothing(Tensor call) { return Zeros(call.builder(), call.shape()); }

std::optional<Tensor> TopK(Tensor call) {
  const std::vector<Shape>& results = call.shape().elements;
  if (call.operands().size() != 1 || results.empty() || results[0].rank() == 0) return std::nullopt;
  return TryOp(kTopK, call.operands(), TopKAttrs{.k = results[0].dims.back()});
}

// An exact answer is a valid approximation, so this sorts.
std::optional<Tensor> ApproxTopK(Tensor call) {
  std::optional<int64_t> found = ReductionDimension(call.instruction());
  if (!found) return std::nullopt;
  int64_t dimension = *found;
  std::vector<ComputationId> callees = call.instruction().Callees();
  Tensors inputs = Subrange(call.operands(), 0, std::ssize(call.operands()) / 2);
  std::vector<Shape> shapes = call.shape().Leaves();
  if (inputs.empty() || shapes.empty() || callees.size() != 1 || dimension >= shapes[0].rank()) {
    return std::nullopt;
  }
  std::optional<Tensor> sorted = TryOp(kSort, inputs, SortAttrs{{dimension}, true, callees[0]});
  int64_t k = shapes[0].dims[dimension];
  if (!sorted || k > inputs[0].dim(dimension)) return std::nullopt;
  Tensors results = Unpack(*sorted);
  for (Tensor& result : results) result = SliceInDim(result, dimension, 0, k);
  return PackLike(call, results);
}

std::optional<Tensor> Threefry2x32(Tensor call) {
  Tensors x = call.operands();
  auto fits = [&](Tensor word) { return word.shape() == Shape::Array(kU32, x[0].dims()); };
  if (x.size() != 4 || !std::ranges::all_of(x, fits)) return std::nullopt;
  auto [first, second] = Threefry({x[0], x[1]}, {x[2], x[3]});
  return MakeTuple(call.builder(), {first, second});
}

struct Builtin {
  absl::string_view target;
  std::optional<Tensor> (*lower)(Tensor call);
};

constexpr Builtin kBuiltins[] = {
    {"Sharding", Identity},
    {"xla.sdy.FuncResultSharding", Identity},
    {"xla.sdy.PropagationBarrier", Identity},
    {"xla.sdy.ShardingGroup", Nothing},
    {"SPMDFullToShardShape", Identity},  // On one device.
    {"SPMDShardToFullShape", Identity},
    {"LayoutConstraint", Identity},
    {"annotate_device_placement", Identity},
    {"MoveToDevice", Identity},
    {"MoveToHost", Identity},
    {"TopK", TopK},
    {"ApproxTopK", ApproxTopK},
    {"PartialReduce", ApproxTopK},
    {"cu_threefry2x32", Threefry2x32},
    {"cu_threefry2x32_ffi", Threefry2x32},
};

}  // namespace

bool IsBuiltinCall(absl::string_view target) {
  return std::ranges::count(kBuiltins, target, &Builtin::target) > 0;
}

std::optional<Tensor> DecomposeBuiltinCall(Tensor call) {
  absl::string_view target = call.attrs<CustomCallAttrs>().target;
  const Builtin* builtin = std::ranges::find(kBuiltins, target, &Builtin::target);
  if (builtin == std::end(kBuiltins)) return std::nullopt;
  std::optional<Tensor> result = builtin->lower(call);
  if (!result || result->shape() != call.shape()) return std::nullopt;
  return result;
}

}  // namespace xjitc
