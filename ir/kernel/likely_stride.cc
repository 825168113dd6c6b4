#include "ir/kernel/likely_stride.h"

#include <map>

namespace xjitc {
namespace {

// A shorter period would break too many runs.
constexpr int64_t kMinPeriod = 64;
constexpr size_t kMaxNodes = 64;

class Guesser {
 public:
  Guesser(const Nest& nest, int axis) : nest_(nest), axis_(axis) {}

  std::optional<int64_t> Of(const IndexExpr& index) {
    int64_t stride = 0;
    for (const auto& [atom, coefficient] : index.terms()) {
      std::optional<int64_t> own = !atom->is_variable() ? Of(atom->numerator)
                                   : atom->variable < 0 ? Of(NodeOf(atom->variable))
                                                        : atom->variable == axis_;
      if (!own || (*own != 0 && !atom->is_variable() && atom->divisor < kMinPeriod))
        return std::nullopt;
      if (atom->is_variable()) stride += *own * coefficient;
    }
    return std::abs(stride) <= 1 ? std::optional(stride) : std::nullopt;
  }

 private:
  std::optional<int64_t> Of(NodeId id) {
    if (!(nest_[id].axes & AxisBit(axis_))) return 0;
    if (auto [entry, is_new] = known_.try_emplace(id); !is_new || known_.size() > kMaxNodes)
      return entry->second;
    std::optional<int64_t> stride = Derive(nest_[id]);
    return known_[id] = stride && std::abs(*stride) <= 1 ? stride : std::nullopt;
  }

  // A comparison of positions seldom changes, so it counts as standing still.
  std::optional<int64_t> Derive(const Node& node) {
    if (node.kind == Node::Kind::kIndex) return Of(node.index);
    if (node.kind == Node::Kind::kClamp) return Of(node.inputs[0]);
    if (node.kind != Node::Kind::kOp || IsFloat(node.type)) return std::nullopt;
    Dims strides;
    for (NodeId input : node.inputs) {
      std::optional<int64_t> stride = Of(input);
      if (!stride) return std::nullopt;
      strides.push_back(*stride);
    }
    if (std::ranges::count(strides, 0) == std::ssize(strides)) return 0;
    switch (node.opcode) {
      case kCompare:
        return 0;
      case kConvert:
        return strides[0];
      case kAdd:
        return strides[0] + strides[1];
      case kSubtract:
        return strides[0] - strides[1];
      case kSelect:
      case kMinimum:
      case kMaximum:
        return strides.back() != 0 ? strides.back() : strides.end()[-2];
      case kDivide:
      case kRemainder: {
        const Node& divisor = nest_[node.inputs[1]];
        if (strides[1] != 0 ||
            (divisor.kind == Node::Kind::kConstant && divisor.number < kMinPeriod))
          return std::nullopt;
        return node.opcode == kDivide ? 0 : strides[0];
      }
      default:
        return std::nullopt;
    }
  }

  const Nest& nest_;
  int axis_;
  std::map<NodeId, std::optional<int64_t>> known_;
};

}  // namespace

std::optional<int64_t> LikelyStride(const Nest& nest, const IndexExpr& index, int axis) {
  return Guesser(nest, axis).Of(index);
}

const IndexExpr::Atom* OnlyWrap(const Nest& nest, const IndexExpr& index, int axis) {
  for (const IndexExpr::Term& term : index.terms()) {
    if (term.atom->divisor >= kMinPeriod && nest.Stride(term.atom->numerator, axis) == 1 &&
        nest.Stride(index - IndexExpr(term), axis) == 1) {
      return term.atom.get();
    }
  }
  return nullptr;
}

}  // namespace xjitc
