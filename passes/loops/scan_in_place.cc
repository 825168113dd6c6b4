#include "passes/loops/scan_in_place.h"

#include <algorithm>
#include <map>

#include "ir/definitions/padded_arrays.h"
#include "ir/rewrite/ops.h"
#include "passes/common/control_flow.h"
#include "passes/common/regions.h"
#include "passes/simplify/matchers.h"
#include "passes/simplify/simplify.h"

namespace xjitc {
namespace {

constexpr int64_t kMinRunBytes = 16;

// How to transpose some elements of a loop's state.
using Orders = std::map<int64_t, Dims>;
using Users = std::vector<std::vector<InstId>>;

// Whether a window of `sizes` keeps the order of its elements, and long runs of them.
bool SuitsWindow(const Dims& order, const Shape& array, const Dims& sizes) {
  Dims moving = order;
  std::erase_if(moving, [&](int64_t d) { return sizes[d] == 1; });
  int64_t run_bytes = ByteWidth(array.type);
  for (int64_t d = array.rank() - 1; d >= 0 && order[d] == d && sizes[d] == array.dims[d]; --d)
    run_bytes *= sizes[d];
  return std::ranges::is_sorted(moving) && run_bytes >= kMinRunBytes;
}

// A product reads its factors many times, which rows that lie far apart would slow.
bool IsFactor(const Computation& body, const Users& users, InstId id) {
  return std::ranges::any_of(users[id.index], [&](InstId user) {
    return body[user].opcode == kDot ||
           (body[user].opcode == kReshape && IsFactor(body, users, user));
  });
}

// Whether the trips only read such windows of `element`, and perhaps write one.
bool CanTranspose(Tensor loop, int64_t element, const Dims& order) {
  const Computation& body = BodyOf(loop);
  const Users users = body.Users();
  const Shape& array = loop.shape().elements[element];
  const std::vector<InstId>& results = body[body.root].operands;
  bool is_handed_on = IsUnchanged(body, element);
  int suited = is_handed_on ? 1 : 0;
  for (InstId id : body.ids()) {
    const Instruction& op = body[id];
    if (op.operands.empty() || ElementRead(body, op.operands[0]) != element) continue;
    bool reads = op.opcode == kDynamicSlice && !IsFactor(body, users, id);
    bool writes = op.opcode == kDynamicUpdateSlice && id == results[element] &&
                  users[id.index].size() == 1 && std::ranges::count(results, id) == 1;
    if ((reads || writes) &&
        SuitsWindow(order, array, body[writes ? op.operands[1] : id].shape.dims)) {
      ++suited;
      is_handed_on |= writes;
    }
  }
  return is_handed_on && suited == CountReads(body, ConditionOf(loop))[element];
}

// By the body of each loop in `region`, the results that nothing but a transposition reads.
std::map<ComputationId, Orders> OrdersOfResults(const Computation& region) {
  std::map<ComputationId, Orders> orders;
  const Users users = region.Users();
  for (const Instruction& op : region.instructions) {
    if (op.opcode != kTranspose || users[op.operands[0].index].size() != 1) continue;
    const Instruction& result = region[op.operands[0]];
    if (result.opcode != kGetTupleElement || region[result.operands[0]].opcode != kWhile) continue;
    ComputationId body = region[result.operands[0]].as<WhileAttrs>().body;
    orders[body][result.as<TupleIndexAttrs>().index] = op.as<DimensionsAttrs>().dimensions;
  }
  return orders;
}

Tensor BuildBody(Builder& builder, const Computation& body, const Tensors& state,
                 const Orders& orders) {
  auto substitute = [&](InstId id, const Tensors& operands) -> std::optional<Tensor> {
    if (id == body.root) return MakeTuple(builder, operands);
    const Instruction& op = body[id];
    bool is_window = op.opcode == kDynamicSlice || op.opcode == kDynamicUpdateSlice;
    auto entry = orders.find(is_window ? ElementRead(body, op.operands[0]).value_or(-1) : -1);
    if (entry == orders.end()) return std::nullopt;
    const Dims& order = entry->second;
    Tensors starts = Pick(Tensors(operands.end() - std::ssize(order), operands.end()), order);
    if (op.opcode == kDynamicSlice)
      return Reshape(DynamicSlice(operands[0], starts, Pick(op.shape.dims, order)), op.shape.dims);
    return DynamicUpdateSlice(operands[0], Reshape(operands[1], Pick(operands[1].dims(), order)),
                              starts);
  };
  return InlineRegion(builder, body, state, substitute);
}

std::optional<Tensor> TransposeState(Tensor loop, Orders orders) {
  Builder& builder = loop.builder();
  const Computation& body = BodyOf(loop);
  Tensors state = loop.operand(0).operands();
  for (int64_t i = 0; i < std::ssize(state); ++i) {
    if (state[i].opcode() == kTranspose) orders[i] = InversePermutation(DimensionsOf(state[i]));
  }
  std::erase_if(orders,
                [&](const auto& entry) { return !CanTranspose(loop, entry.first, entry.second); });
  if (orders.empty()) return std::nullopt;
  for (const auto& [i, order] : orders) {
    state[i] =
        IsUninitialized(state[i].instruction())
            ? Uninitialized(builder, Shape::Array(state[i].type(), Pick(state[i].dims(), order)))
            : Transpose(state[i], order);
  }
  Tensors results = Untuple(WithNewBody(
      loop, state, [&](Builder& b, const Tensors& s) { return BuildBody(b, body, s, orders); }));
  for (const auto& [i, order] : orders)
    results[i] = Transpose(results[i], InversePermutation(order));
  return MakeTuple(builder, results);
}

}  // namespace

absl::Status ScanInPlace(Module& module, const PassOptions& options) {
  // A kernel stops at a run's sizes by the dimensions that padding left them along.
  if (options.target.is_gpu() || module.frontend_attributes.contains(kPaddedAttribute))
    return absl::OkStatus();
  bool has_changed = false;
  ForEachRegion(module, [&](const Region& region) {
    auto is_transpose = [](const Instruction& op) { return op.opcode == kTranspose; };
    if (std::ranges::none_of(module[region.id].instructions, is_transpose)) return;
    std::map<ComputationId, Orders> orders = OrdersOfResults(module[region.id]);
    RewriteLoopsOnce(module, region.id, [&](Tensor loop) {
      std::optional<Tensor> results = TransposeState(loop, orders[loop.attrs<WhileAttrs>().body]);
      has_changed |= results.has_value();
      return results;
    });
  });
  return has_changed ? Simplify(module, options) : absl::OkStatus();
}

}  // namespace xjitc
