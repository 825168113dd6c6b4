#include "ir/kernel/verify/parts.h"

#include <algorithm>

namespace xjitc {
namespace {

class NestVerifier {
 public:
  NestVerifier(const Nest& nest, const NestArrays& arrays)
      : nest_(nest), arrays_(arrays), is_defined_(nest.nodes.size()) {}

  absl::Status Verify() {
    REQUIRE(nest_.axis_count() < 64);
    for (const Axis& axis : nest_.axes) REQUIRE(axis.extent > 0);
    REQUIRE(nest_.operand_sizes.size() == arrays_.operands.size() + nest_.word_operands.size());
    for (NodeId id : nest_.order) {
      REQUIRE(IsPosition(id.index, nest_.nodes) && !IsDefined(id));
      RETURN_IF_ERROR(VerifyNode(nest_[id]));
      is_defined_[id.index] = true;
    }
    for (const Store& store : nest_.stores) RETURN_IF_ERROR(VerifyStore(store));
    for (const IndexExpr& limit : nest_.limits) REQUIRE(HasKnownVariables(limit));
    return absl::OkStatus();
  }

 private:
  bool IsDefined(NodeId id) const {
    return IsPosition(id.index, nest_.nodes) && is_defined_[id.index];
  }
  bool IsCondition(NodeId id) const { return IsDefined(id) && nest_[id].type == kPred; }

  bool HasKnownVariables(const IndexExpr& index) const {
    bool are_known = true;
    index.ForEachVariable([&](int32_t variable) {
      NodeId clamp = NodeOf(variable);
      are_known &= variable >= 0 ? variable < nest_.axis_count()
                                 : IsDefined(clamp) && nest_[clamp].kind == Node::Kind::kClamp;
    });
    return are_known;
  }

  // With a division in it, the range of an index is only an upper bound.
  static bool MayStayWithin(const IndexExpr& index, int64_t size) {
    auto divides = [](const IndexExpr::Term& term) { return !term.atom->is_variable(); };
    return std::ranges::any_of(index.terms(), divides) || index.Range().Within(0, size - 1);
  }

  absl::Status VerifyNode(const Node& node) const {
    REQUIRE(std::ranges::all_of(node.inputs, [&](NodeId id) { return IsDefined(id); }));
    REQUIRE(HasKnownVariables(node.index));
    REQUIRE((nest_.AxesOf(node.index) & ~node.axes) == 0);
    switch (node.kind) {
      case Node::Kind::kLoad:
        return VerifyLoad(node);
      case Node::Kind::kOp:
        REQUIRE(!node.inputs.empty());
        for (NodeId input : node.inputs) REQUIRE((nest_[input].axes & ~node.axes) == 0);
        break;
      case Node::Kind::kField:
        REQUIRE(node.inputs.size() == 1 && nest_[node.inputs[0]].type == kU32);
        REQUIRE(MayStayWithin(node.index, BitWidth(kU32) / BitWidth(node.type)));
        break;
      case Node::Kind::kMulAdd:
        REQUIRE(node.inputs.size() == 3);
        break;
      case Node::Kind::kReduce:
        REQUIRE(!node.inputs.empty() && node.inputs.size() % 2 == 0);
        REQUIRE(node.combiner != nullptr || node.inputs.size() == 2);
        break;
      case Node::Kind::kReduced:
        REQUIRE(node.inputs.size() == 1 && nest_[node.inputs[0]].kind == Node::Kind::kReduce);
        REQUIRE(2 * node.number < std::ssize(nest_[node.inputs[0]].inputs));
        REQUIRE((node.axes & nest_.AxesOfKind(Axis::Kind::kReduced)) == 0);
        break;
      default:
        break;
    }
    return absl::OkStatus();
  }

  absl::Status VerifyLoad(const Node& load) const {
    REQUIRE(IsPosition(load.number, nest_.operand_sizes));
    int64_t size = nest_.operand_sizes[load.number];
    if (IsPosition(load.number, arrays_.operands)) {
      const Shape& array = arrays_.operands[load.number];
      REQUIRE(load.type == array.type && size == array.element_count());
    }
    REQUIRE(load.inputs.empty() ? MayStayWithin(load.index, size) : IsCondition(load.inputs[0]));
    return absl::OkStatus();
  }

  absl::Status VerifyStore(const Store& store) const {
    REQUIRE(IsPosition(store.result, arrays_.results));
    REQUIRE(IsDefined(store.value) && HasKnownVariables(store.address));
    const Shape& array = arrays_.results[store.result];
    REQUIRE(nest_[store.value].type == array.type);
    REQUIRE(store.guard.valid() ? IsCondition(store.guard)
                                : MayStayWithin(store.address, array.element_count()));
    REQUIRE(store.inner || (nest_[store.value].axes & nest_.AxesOfKind(Axis::Kind::kReduced)) == 0);
    return absl::OkStatus();
  }

  const Nest& nest_;
  const NestArrays& arrays_;
  std::vector<bool> is_defined_;
};

}  // namespace

NestArrays ArraysOfLink(const ChainBody& chain, const ChainBody::Link& link) {
  NestArrays arrays;
  for (int64_t array : link.operands) arrays.operands.push_back(chain.arrays[array].shape);
  for (int64_t array : link.results) arrays.results.push_back(chain.arrays[array].shape);
  return arrays;
}

absl::Status VerifyNest(const Nest& nest, const NestArrays& arrays) {
  return NestVerifier(nest, arrays).Verify();
}

}  // namespace xjitc
