// Emits the nodes and stores of a nest at the coordinates that a back end gives it. The CPU gives
// loop counters and the GPU thread numbers; either may let one axis run along the lanes of a
// vector.
//
// An evaluator remembers what it has emitted, so it must only be used where that is still in scope.
// For the body of a loop or branch, use a copy.

#pragma once

#include <map>
#include <vector>

#include "codegen/emit/emitter.h"
#include "ir/kernel/nest.h"

namespace xjitc {

class NestEvaluator {
 public:
  NestEvaluator(Emitter& emitter, const Nest& nest, Pointers operands, Pointers results);

  Emitter& emitter() const { return *emitter_; }
  const Nest& nest() const { return *nest_; }
  const Pointer& operand(int64_t number) const { return operands_[number]; }
  const Pointer& array(bool is_result, int64_t number) const {
    return (is_result ? results_ : operands_)[number];
  }
  Value coordinate(int axis) const { return coordinates_[axis]; }
  int lanes() const { return lanes_; }
  Value mask() const { return mask_; }  // Invalid if all lanes are on.

  // Small operands are read whole even where one element at a computed place is wanted, so that
  // they need no address.
  void KeepInRegisters() { in_registers_ = true; }

  // Each axis is bound once, to a scalar of `kIndexType`.
  void Bind(int axis, Value coordinate);
  // Binds all of `axes`, from a point's number in row-major order.
  void BindPoint(AxisSet axes, Value number);
  // Lane i stands for coordinate `first` + i. Lanes that `mask` turns off touch no memory.
  void BindLanes(int axis, Value first, int lanes, Value mask = {});
  // The same where `first` is a multiple of `lanes`, so that accesses keep what they can of their
  // array's alignment.
  void BindAlignedLanes(int axis, Value first, int lanes);
  // The lanes stand for all of `axis`, in one row after another from the coordinate that `row_axis`
  // is given later. That replaces any lanes which `axis` has had.
  void BindRows(int axis, int row_axis, int rows);
  // Gives a node its value: a kReduced, or a load that the back end does in its own way.
  void Provide(NodeId id, Value value);

  // A value that does not depend on the vector axis is a scalar.
  Value Get(NodeId id);
  // Emits all of `nodes` that can be known by now, so that inner loops do not repeat them.
  void Hoist(const std::vector<NodeId>& nodes);
  // A scalar: whether `gate` lets some lane through.
  Value AnyPasses(const Gate& gate);
  // The value of `index` in the first lane.
  Value Offset(const IndexExpr& index);

  // Of a kReduce node: its initial values, what this point adds, and one step of its combiner.
  Values Initial(NodeId reduce);
  Values Contributions(NodeId reduce);
  Values Combine(NodeId reduce, Values a, const Values& b) const;
  // Combines `partial` with what this point adds. A product fuses into its sum. If the point has
  // fewer lanes than `partial`, the others become garbage.
  Values Accumulate(NodeId reduce, const Values& partial);
  // Gives the kReduced nodes of `reduce` their values.
  void ProvideReduced(NodeId reduce, const Values& results);

  // Does the inner stores, or the others. A scatter's read what they overwrite, with no atomics.
  void StoreAll(bool inner);

 private:
  bool Varies(AxisSet axes) const {
    return lanes_ > 1 && (axes & (AxisBit(vector_axis_) | AxisBit(row_axis_)));
  }
  Value LaneCoordinates(int axis, ElementType type) const;  // From that of the first lane.
  Value Evaluate(const IndexExpr& index, ElementType type, bool per_lane);
  Value PerLane(const IndexExpr& index);
  Value AsNumber(const IndexExpr& index);  // For each lane, in any signed type that holds it.
  Value Compute(NodeId id);
  Value Exponential(NodeId id, Value x);
  Value ArmOf(NodeId select, int input);
  Value WideField(const Node& field);  // As an s32.

  // These are in `nest_accesses.cc`.
  std::optional<int64_t> LaneStride(const IndexExpr& index) const;
  Pointer At(Pointer array, const IndexExpr& address);
  Value MaskOf(NodeId guard, bool varies);
  Value Load(Pointer array, const IndexExpr& address, NodeId guard, int64_t array_size);
  // Of an array inside a chain, only one tile exists.
  bool HasWholeArrays() const { return nest_->AxesOfKind(Axis::Kind::kGiven) == 0; }
  Value Gather(Pointer array, const IndexExpr& address, Value mask);
  Value GatherOrLoad(Pointer array, const IndexExpr& address, Value mask);
  Value LoadRun(Pointer array, const IndexExpr& address, int lanes, Value mask, int64_t array_size);
  std::optional<Value> LoadFromTable(Pointer array, const IndexExpr& address, int64_t array_size);
  std::optional<Value> LoadFromRing(Pointer array, const IndexExpr& address, int64_t array_size);
  Value LoadInterleaved(Pointer array, const IndexExpr& address, NodeId guard, int stride,
                        int64_t array_size);
  Value LoadFromRows(Pointer array, const IndexExpr& address);
  void Update(const std::vector<Store>& stores, Values values);
  void StoreOne(const Store& store, Value value);
  bool StoreInterleaved(const Store& store);

  Emitter* emitter_;
  const Nest* nest_;
  Pointers operands_;
  Pointers results_;
  Values coordinates_;
  AxisSet bound_ = 0;
  int vector_axis_ = 0;
  int lanes_ = 1;
  int row_axis_ = 0;  // The vector axis, unless the lanes hold several rows.
  int rows_ = 1;
  bool lanes_are_aligned_ = false;
  Value mask_;
  bool in_registers_ = false;
  Values values_;
  // Wide loads that several strided ones share, by array and address.
  std::map<std::tuple<const void*, int, IndexExpr>, Values> wide_loads_;
};

}  // namespace xjitc
