#include "passes/bodies/match_quantized.h"
#include <algorithm>

namespace xjitc {
namespace {

bool HoldsEvery(ElementType wide, ElementType narrow) {
  if (IsFloat(narrow)) return wide == kF32 && BitWidth(narrow) <= 16;
  if (narrow == kPred || wide == kPred) return false;
  if (IsFloat(wide)) return BitWidth(narrow) <= MantissaBits(wide) + 1;
  return BitWidth(wide) > BitWidth(narrow) && (IsSigned(wide) || !IsSigned(narrow));
}

NodeId BeforeWidening(const Nest& nest, NodeId id) {
  while (nest[id].IsOp(kConvert) && HoldsEvery(nest[id].type, nest[nest[id].inputs[0]].type)) {
    id = nest[id].inputs[0];
  }
  return id;
}

// The difference of two bytes in a wider integer, which no conversion to f32 rounds.
bool IsSmallDifference(const Nest& nest, NodeId id) {
  auto is_small = [&](NodeId input) {
    const Node& source = nest[BeforeWidening(nest, input)];
    if (source.kind == Node::Kind::kConstant)
      return source.number >= 0 && source.number <= UINT8_MAX;
    return BitWidth(source.type) <= 8;
  };
  return nest[id].IsOp(kSubtract) && nest[id].type == kS32 &&
         std::ranges::all_of(nest[id].inputs, is_small);
}

}  // namespace

std::optional<QuantizedFactor> MatchQuantized(const Nest& nest, NodeId id, AxisSet shared) {
  QuantizedFactor factor;
  ElementType type = nest[id].type;
  if (const Node& product = nest[id]; product.IsOp(kMultiply)) {
    int side = nest[product.inputs[1]].axes & shared ? 1 : 0;
    factor.scale = product.inputs[1 - side];
    if (nest[factor.scale].axes & shared) return std::nullopt;
    id = product.inputs[side];
  }
  if (nest[id].IsOp(kConvert) && IsSmallDifference(nest, nest[id].inputs[0]))
    id = nest[id].inputs[0];
  if (const Node& difference = nest[id];
      difference.IsOp(kSubtract) && (difference.type == type || IsSmallDifference(nest, id))) {
    factor.zero = difference.inputs[1];
    if (nest[factor.zero].axes & shared) return std::nullopt;
    id = difference.inputs[0];
  }
  factor.integer = BeforeWidening(nest, id);
  const Node& integer = nest[factor.integer];
  const Node& load = integer.kind == Node::Kind::kField ? nest[integer.inputs[0]] : integer;
  bool is_plain = load.kind == Node::Kind::kLoad && load.inputs.empty() &&
                  IsInteger(integer.type) && (&load != &integer || BitWidth(integer.type) == 8);
  return is_plain ? std::optional(factor) : std::nullopt;
}

}  // namespace xjitc
