// Builds a nest. Equal nodes are built once, and conditions that the ranges decide fold away.

#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "ir/analysis/index_map.h"
#include "ir/kernel/nest.h"

namespace xjitc {

class NestBuilder {
 public:
  NestBuilder(std::vector<Axis> axes, Dims operand_sizes);

  Nest& nest() { return nest_; }

  NodeId Constant(const Literal& scalar);
  NodeId Boolean(bool value);
  NodeId IndexValue(const IndexExpr& index, ElementType type);
  NodeId InRange(const Bound& bound);
  // `guard` must be false wherever `address` may lie outside the operand.
  NodeId Load(int64_t operand, ElementType type, const IndexExpr& address, NodeId guard);
  NodeId Op(const Instruction& instruction, std::vector<NodeId> inputs);
  // An op without attributes, whose type is that of its last input.
  NodeId Op(Opcode opcode, std::vector<NodeId> inputs);
  NodeId And(NodeId a, NodeId b);
  NodeId Select(NodeId condition, NodeId on_true, NodeId on_false);
  IndexExpr Clamp(NodeId start, int64_t max);
  NodeId Fits(NodeId start, int64_t max);
  // Adds `node` as it is, or finds its equal.
  NodeId Add(Node node);

  // The value of a pred node, if it is a constant.
  std::optional<bool> Known(NodeId condition) const;
  void AddStore(Store store);
  Nest Finish();

 private:
  // The value of an integer node, if it is a function of the axes.
  std::optional<IndexExpr> AsIndex(NodeId id, int depth = 0) const;
  std::optional<IndexExpr> AsIndexArithmetic(const Node& op, int depth) const;

  using Key = std::tuple<Node::Kind, ElementType, Opcode, int64_t, std::vector<NodeId>, IndexExpr>;

  Nest nest_;
  std::multimap<Key, NodeId> known_;
};

// Copies nodes from one nest to another, with an expression in place of each of the old axes.
class NestCopier {
 public:
  NestCopier(const Nest& from, NestBuilder& to, Index coordinates)
      : from_(from), to_(to), coordinates_(std::move(coordinates)), copies_(from.nodes.size()) {}

  // Makes `copy` stand for the old node `id`.
  void Replace(NodeId id, NodeId copy) { copies_[id.index] = copy; }
  NodeId Copy(NodeId id);
  IndexExpr Copy(const IndexExpr& index);
  Store Copy(Store store);
  void CopyLimits();

 private:
  NodeId CopyNew(const Node& node);

  const Nest& from_;
  NestBuilder& to_;
  Index coordinates_;
  std::vector<NodeId> copies_;
};

}  // namespace xjitc
