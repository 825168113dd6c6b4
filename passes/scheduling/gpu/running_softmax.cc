// Each value of the chain gets a role, by how it changes with the maximum m and the sum l that a
// line has so far. The last product can join that pass if the last product's weights are in
// proportion to e^-m / l.

#include "passes/scheduling/gpu/running_softmax.h"

#include <algorithm>
#include <bit>
#include <map>

#include "ir/hlo/float_format.h"

namespace xjitc::gpu {
namespace {

enum class Role : uint8_t {
  kFree,     // Depends on neither.
  kPeak,     // m, the largest score.
  kShifted,  // score - m.
  kPower,    // e^(score - m).
  kTotal,    // l, the sum of those.
  kWeight,   // e^(score - m) / l, times anything free.
  kOther,
};

using enum Role;

struct Fact {
  Role role = kFree;
  int64_t identity = 0;      // Equal for values that differ in their types alone.
  ElementType exact = kF32;  // A type that holds the value.
};

// How a value is computed, in terms that all links but the last share.
struct Formula {
  Node::Kind kind;
  ElementType type;
  Opcode opcode;
  Attrs attrs;
  Dims inputs;  // Their identities.
  IndexExpr index;
  int64_t number;  // Of a load, the chain's array.

  bool operator==(const Formula&) const = default;
};

class SoftmaxMatcher {
 public:
  SoftmaxMatcher(const ChainBody& chain, const AttentionGrid& grid) : chain_(chain), grid_(grid) {}

  std::optional<RunningSoftmax> Match() {
    size_t link = 0;
    while (link <= grid_.links.size() && Follow(link)) ++link;
    if (!softmax_.total.node.valid() || link <= softmax_.total.link) return std::nullopt;
    softmax_.weighs_values = link > grid_.links.size() &&
                             facts_[grid_.output.left.node.index].role == kWeight &&
                             MayRoundOtherWeights();
    return softmax_;
  }

 private:
  // Whether the link can run before the lines have ended.
  bool Follow(size_t link) {
    const Nest& nest = grid_.NestOf(link);
    bool is_last = link == grid_.links.size();
    bool is_product = nest.axis_count() > AttentionGrid::kTerm;
    std::vector<NodeId> reduces = nest.NodesOfKind(Node::Kind::kReduce);
    if ((is_product && link > 0 && !is_last) || reduces.size() > 1) return false;
    facts_.assign(nest.nodes.size(), {});
    for (NodeId id : nest.order) facts_[id.index] = Infer(link, id, is_product);
    if (is_last) return true;
    if (!reduces.empty() && facts_[reduces[0].index].role == kOther) return false;
    return std::ranges::all_of(nest.stores, [&](const Store& store) {
      Role role =
          (arrays_[chain_.links[link].results[store.result]] = facts_[store.value.index]).role;
      bool has_keys =
          nest.axis_count() > AttentionGrid::kColumn &&
          (store.inner || nest.axes[AttentionGrid::kColumn].kind == Axis::Kind::kParallel);
      return !has_keys || (role != kPeak && role != kTotal && role != kOther);
    });
  }

  // A result of 16 bits hides how the weights were rounded. A gradient would not: it takes the
  // peak and the total to compute them again, and subtracts what this product has made of them.
  bool MayRoundOtherWeights() const {
    const Nest& nest = grid_.output.nest;
    auto is_narrow = [&](const Store& store) { return ByteWidth(nest[store.value].type) <= 2; };
    return std::ranges::all_of(nest.stores, is_narrow) &&
           std::cmp_equal(std::ranges::count(chain_.arrays, ChainBody::Array::Kind::kResult,
                                             &ChainBody::Array::kind),
                          chain_.links.back().results.size());
  }

  Fact Infer(size_t link, NodeId id, bool is_product) {
    const Nest& nest = grid_.NestOf(link);
    const Node& node = nest[id];
    Fact fact = {kFree, Identify(link, node), node.type};
    std::vector<Role> roles;
    for (NodeId input : node.inputs) roles.push_back(facts_[input.index].role);
    bool is_free = std::ranges::count(roles, kFree) == std::ssize(roles);
    node.index.ForEachVariable([&](int32_t variable) {
      is_free &= variable >= 0 || facts_[NodeOf(variable).index].role == kFree;
    });
    if (node.kind == Node::Kind::kLoad) {
      auto known = arrays_.find(chain_.links[link].operands[node.number]);
      if (known != arrays_.end()) return known->second;
    }
    if (node.IsOp(kConvert) && IsFloat(node.type) && IsFloat(nest[node.inputs[0]].type))
      return Converted(facts_[node.inputs[0].index], fact);
    if (node.kind == Node::Kind::kReduce) {
      fact.role = is_product ? roles.back() : MatchReduction({link, id});
    } else if (node.kind == Node::Kind::kReduced) {
      fact.role = roles[0];
    } else if (!is_free) {
      fact.role = node.kind == Node::Kind::kOp ? MatchOp({link, id}, roles) : kOther;
    }
    if (fact.role == kPeak) fact.exact = score_.exact;
    return fact;
  }

  // Fusion may have given each link its own copy of a cheap op.
  int64_t Identify(size_t link, const Node& node) {
    bool is_load = node.kind == Node::Kind::kLoad;
    Formula formula = {node.kind,
                       node.type,
                       node.opcode,
                       node.instruction != nullptr ? node.instruction->attrs : Attrs(),
                       {},
                       node.index,
                       is_load ? chain_.links[link].operands[node.number] : node.number};
    for (NodeId input : node.inputs) formula.inputs.push_back(facts_[input.index].identity);
    bool is_comparable = link < grid_.links.size() && node.kind != Node::Kind::kReduce;
    node.index.ForEachVariable([&](int32_t variable) { is_comparable &= variable >= 0; });
    auto found =
        is_comparable ? std::ranges::find(formulas_, std::optional(formula)) : formulas_.end();
    if (found != formulas_.end()) return found - formulas_.begin();
    formulas_.push_back(is_comparable ? std::optional(formula) : std::nullopt);
    return std::ssize(formulas_) - 1;
  }

  // A rounded maximum would no longer be the largest score.
  static Fact Converted(const Fact& input, Fact own) {
    if (own.exact == input.exact || (own.exact == kF32 && ByteWidth(input.exact) < 4)) return input;
    own.role = input.role == kPeak ? kOther : input.role;
    return own;
  }

  Role MatchReduction(LinkNode step) {
    const Nest& nest = grid_.NestOf(step.link);
    const Node& node = nest[step.node];
    const Node& initial = nest[node.inputs[0]];
    const Fact& term = facts_[node.inputs[1].index];
    double neutral = node.opcode == kMaximum ? -kInfinity : 0;
    if (initial.kind != Node::Kind::kConstant || initial.type != kF32 ||
        std::bit_cast<float>(static_cast<uint32_t>(initial.number)) != neutral) {
      return kOther;
    }
    if (node.opcode == kMaximum && term.role == kFree && !softmax_.peak.node.valid()) {
      softmax_.peak = step;
      score_ = term;
      return kPeak;
    }
    if (node.opcode != kAdd || term.role != kPower || softmax_.total.node.valid()) return kOther;
    softmax_.total = step;
    return kTotal;
  }

  Role MatchOp(LinkNode step, const std::vector<Role>& roles) {
    const Nest& nest = grid_.NestOf(step.link);
    const Node& node = nest[step.node];
    auto is = [&](Opcode opcode, const std::vector<Role>& wanted) {
      return node.opcode == opcode && (node.type == kF32 || opcode == kSelect) && roles == wanted;
    };
    auto is_zero = [&](int input) {
      const Node& other = nest[node.inputs[input]];
      return other.kind == Node::Kind::kConstant && other.number == 0;
    };
    if (is(kSubtract, {kFree, kPeak}) && facts_[node.inputs[0].index].identity == score_.identity) {
      softmax_.shifts.push_back(step);
      return kShifted;
    }
    if (is(kExp, {kShifted})) return kPower;
    if (is(kDivide, {kPower, kTotal})) {
      softmax_.divisions.push_back(step);
      return kWeight;
    }
    // As dropout does.
    bool scales = is(kMultiply, {kWeight, kFree}) || is(kMultiply, {kFree, kWeight}) ||
                  is(kDivide, {kWeight, kFree}) ||
                  (is(kSelect, {kFree, kWeight, kFree}) && is_zero(2)) ||
                  (is(kSelect, {kFree, kFree, kWeight}) && is_zero(1));
    return scales ? kWeight : kOther;
  }

  const ChainBody& chain_;
  const AttentionGrid& grid_;
  RunningSoftmax softmax_;
  Fact score_;
  std::vector<std::optional<Formula>> formulas_;  // By identity.
  std::vector<Fact> facts_;                       // By node, of the link at hand.
  std::map<int64_t, Fact> arrays_;                // Of the chain.
};

}  // namespace

std::optional<RunningSoftmax> MatchRunningSoftmax(const ChainBody& chain,
                                                  const AttentionGrid& grid) {
  return SoftmaxMatcher(chain, grid).Match();
}

}  // namespace xjitc::gpu
