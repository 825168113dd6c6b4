#include "ir/kernel/signs.h"

#include "ir/hlo/float_format.h"

namespace xjitc {
namespace {

constexpr int kMaxDepth = 6;

// Those that a value may have, apart from zeros and NaN.
struct Signs {
  bool positive = true;
  bool negative = true;

  Signs operator-() const { return {negative, positive}; }
  Signs operator+(Signs b) const { return {positive || b.positive, negative || b.negative}; }
  Signs operator*(Signs b) const {
    return {(positive && b.positive) || (negative && b.negative),
            (positive && b.negative) || (negative && b.positive)};
  }
};

constexpr Signs kNotNegative = {.negative = false};

Signs SignsOf(const Nest& nest, NodeId id, int depth) {
  const Node& node = nest[id];
  if (!IsFloat(node.type) || depth == kMaxDepth) return {};
  auto input = [&](int i) { return SignsOf(nest, node.inputs[i], depth + 1); };
  auto product = [&] {
    return node.inputs[0] == node.inputs[1] ? kNotNegative : input(0) * input(1);
  };
  if (node.kind == Node::Kind::kConstant) {
    double value = FloatFromBits(node.type, node.number);
    return {value > 0, value < 0};
  }
  if (node.kind == Node::Kind::kMulAdd) return product() + input(2);
  if (node.kind != Node::Kind::kOp) return {};
  switch (node.opcode) {
    case kAbs:
    case kExp:
    case kSqrt:
      return kNotNegative;
    case kNegate:
      return -input(0);
    case kAdd:
      return input(0) + input(1);
    case kMultiply:
      return product();
    case kMinimum:
      return {.positive = input(0).positive && input(1).positive};
    case kDivide:  // A zero has no sign here, but a quotient by one has.
      return nest[node.inputs[1]].kind == Node::Kind::kConstant &&
                     input(1).positive != input(1).negative
                 ? input(0) * input(1)
                 : Signs();
    default:
      return {};
  }
}

}  // namespace

bool IsNeverPositive(const Nest& nest, NodeId id) { return !SignsOf(nest, id, 0).positive; }

}  // namespace xjitc
