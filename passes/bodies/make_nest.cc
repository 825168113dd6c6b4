#include "passes/bodies/make_nest.h"

#include <algorithm>
#include <map>

#include "ir/analysis/arg_extreme.h"
#include "ir/analysis/index_map.h"
#include "ir/calls/needed_box.h"
#include "ir/hlo/queries.h"
#include "ir/rewrite/ops.h"
#include "passes/bodies/nest_builder.h"
#include "passes/bodies/nest_limits.h"
#include "passes/common/cost_model.h"
#include "passes/common/fusions.h"

namespace xjitc {
namespace {

using Nodes = std::vector<NodeId>;

// The limits on a kernel that fusion did not make lie well past what fusion does make. The second
// leaves room for one more op, in 64 bits.
constexpr Intricacy kMostOfAnyKernel = {512, 0x1p61};
constexpr size_t kMaxBuiltElements = 1 << 17;
constexpr char kSumInLoopAttribute[] = "xjitc.sum_in_loop";

class NestMaker {
 public:
  NestMaker(const Module& module, const Computation& kernel, bool is_limited)
      : module_(module), kernel_(kernel), builder_({}, {}), is_limited_(is_limited) {
    for (InstId id : kernel.Parameters()) {
      builder_.nest().operand_sizes.push_back(kernel[id].shape.element_count());
    }
    for (const Instruction& instruction : kernel.instructions) {
      if (loop_ == nullptr && NeedsReductionLoop(kernel, instruction)) loop_ = &instruction;
    }
    always_ = builder_.Boolean(true);
  }

  bool is_over_limit() const { return is_over_limit_; }

  Nest Make() {
    const Instruction& root = kernel_[kernel_.root];
    if (root.opcode == kScatter) {
      AddScatter(root);
      return Finish();
    }
    std::vector<InstId> results = ResultsOf(kernel_);
    auto outer = std::ranges::find_if(results, [&](InstId id) { return !IsInner(id); });
    const Dims& dims = (outer == results.end() ? FirstResult(*loop_) : Written(*outer).shape).dims;
    offset_ = Linearize(AddAxes(dims, Axis::Kind::kParallel), dims);
    if (loop_) reduced_ = AddAxes(ReducedDims(kernel_, *loop_), Axis::Kind::kReduced);
    for (int i = 0; i < std::ssize(results); ++i) AddResult(i, results[i]);
    return Finish();
  }

 private:
  Nest Finish() {
    auto is_box = [&](const Instruction& op) { return IsNeededBox(kernel_, op); };
    if (!is_over_limit_ && std::ranges::any_of(kernel_.instructions, is_box)) {
      needed_.resize(builder_.nest().stores.size());
      FindLimits(builder_, needed_);
    }
    return builder_.Finish();
  }

  void NoteNeededBox(const Instruction& written, const Index& index) {
    std::vector<IndexExpr>& limits = needed_.emplace_back();
    for (size_t d = 0; d < index.size() && IsNeededBox(kernel_, written); ++d) {
      NodeId size = Element(written.operands[d + 1], {}, always_);
      if (builder_.nest()[size].axes == 0) limits.push_back(LimitBelow(builder_, index[d], size));
    }
  }

  Index AddAxes(const Dims& dims, Axis::Kind kind) {
    std::vector<Axis>& axes = builder_.nest().axes;
    Index index;
    for (int64_t size : dims) {
      index.push_back(IndexExpr::Variable(static_cast<int32_t>(axes.size()), size));
      if (size > 1) axes.push_back({size, kind});
    }
    return index;
  }

  // The array whose every element `result` writes.
  InstId WrittenId(InstId result) const {
    return UpdatesInPlace(kernel_, kernel_[result]) ? kernel_[result].operands[1] : result;
  }
  const Instruction& Written(InstId result) const { return kernel_[WrittenId(result)]; }

  bool IsInner(InstId result) const {
    return loop_ && Written(result).shape.element_count() != FirstResult(*loop_).element_count();
  }

  void AddResult(int number, InstId result) {
    Store store{.result = number, .address = offset_, .inner = IsInner(result)};
    const Shape& shape = Written(result).shape;
    if (store.inner) {
      Index position = Delinearize(offset_, FirstResult(*loop_).dims);
      store.address = Linearize(Read(*loop_, 0, position, reduced_, always_).index,
                                kernel_[loop_->operands[0]].shape.dims);
    }
    store.value = Element(WrittenId(result), Delinearize(store.address, shape.dims), always_);
    NoteNeededBox(Written(result), Delinearize(store.address, shape.dims));
    if (const Instruction& update = kernel_[result]; UpdatesInPlace(kernel_, update)) {
      auto read_start = [&](int operand, const Index& index, int64_t max) {
        return builder_.Clamp(Element(update.operands[operand], index, always_), max);
      };
      Index target =
          UpdateTarget(kernel_, update, Delinearize(store.address, shape.dims), read_start);
      store.address = Linearize(target, update.shape.dims);
    }
    builder_.AddStore(std::move(store));
  }

  void AddScatter(const Instruction& scatter) {
    const auto& attrs = scatter.as<ScatterAttrs>();
    Nest& nest = builder_.nest();
    Index update = AddAxes(kernel_[scatter.operands.back()].shape.dims, Axis::Kind::kUpdates);
    NodeId inside = always_;
    auto read_start = [&](int operand, const Index& index, int64_t max) {
      NodeId start = Element(scatter.operands[operand], index, always_);
      inside = builder_.And(inside, builder_.Fits(start, max));
      return builder_.Clamp(start, max);
    };
    Index target = UpdateTarget(kernel_, scatter, update, read_start);
    for (int64_t d : attrs.update_window_dims) {
      update[d].ForEachVariable([&](int32_t axis) { nest.axes[axis].kind = Axis::Kind::kWindow; });
    }
    // An axis that alone decides a coordinate of the target cannot meet itself.
    for (int axis = 0; axis < nest.axis_count(); ++axis) {
      if (std::ranges::count(target, nest.Coordinate(axis)) > 0) {
        nest.axes[axis].kind = Axis::Kind::kParallel;
      }
    }
    // Nor can the last, if it steps evenly, while the others stand still: as in an overlap-add.
    if (int last = nest.axis_count() - 1;
        last >= 0 && nest.axes[last].kind == Axis::Kind::kUpdates &&
        builder_.Known(inside) == true && attrs.update_window_dims.empty() &&
        nest.Stride(Linearize(target, FirstResult(scatter).dims), last).value_or(0) != 0) {
      nest.axes[last].kind = Axis::Kind::kWindow;
    }
    nest.scatter_combiner = &module_[attrs.to_apply];
    nest.has_unique_targets = attrs.unique_indices;
    int count = static_cast<int>(scatter.operands.size() / 2);
    for (int i = 0; i < count; ++i) {
      builder_.AddStore({.result = i,
                         .address = Linearize(target, FirstResult(scatter).dims),
                         .value = Element(scatter.operands[count + 1 + i], update, always_),
                         .guard = inside});
    }
  }

  Access Read(const Instruction& user, int operand, const Index& result, const Index& reduced,
              NodeId guard) {
    auto read_start = [&](int start, const Index& index, int64_t max) {
      return builder_.Clamp(Element(user.operands[start], index, guard), max);
    };
    return OperandAccess(kernel_, user, operand, result, reduced, read_start);
  }

  // What `user` reads from `operand`, or `otherwise()` where it reads nothing.
  NodeId Operand(const Instruction& user, int operand, const Index& result, const Index& reduced,
                 NodeId guard, absl::FunctionRef<NodeId()> otherwise) {
    Access access = Read(user, operand, result, reduced, guard);
    NodeId inside = always_;
    for (const Bound& bound : access.bounds) inside = builder_.And(inside, builder_.InRange(bound));
    if (builder_.Known(inside) == false) return otherwise();
    NodeId value = Element(user.operands[operand], access.index, builder_.And(guard, inside));
    return builder_.Known(inside) ? value : builder_.Select(inside, value, otherwise());
  }

  NodeId Element(InstId id, const Index& index, NodeId guard) {
    return Elements(id, index, guard)[0];
  }

  // The element at `index` of each of the instruction's results. It is garbage where `guard` is
  // false.
  const Nodes& Elements(InstId id, const Index& index, NodeId guard) {
    auto [entry, is_new] = elements_.try_emplace({id, guard, index});
    if (!is_new) return entry->second;
    const Instruction& op = kernel_[id];
    // Fusion ends a kernel where the index grows too intricate, so a parameter may be past the
    // limit.
    if (is_limited_ && op.opcode != kParameter) {
      is_over_limit_ |= elements_.size() > kMaxBuiltElements ||
                        IsTooIntricate(kernel_, op, index, kMostOfAnyKernel);
    }
    if (is_over_limit_) {
      for (const Shape& array : op.shape.Leaves()) entry->second.push_back(Zero(array.type));
      return entry->second;
    }
    return entry->second = IsReduction(op.opcode) ? Reduction(op, index, guard)
                                                  : Nodes{Compute(op, index, guard)};
  }

  NodeId Compute(const Instruction& op, const Index& index, NodeId guard) {
    auto read_or = [&](int operand, absl::FunctionRef<NodeId()> otherwise) {
      return Operand(op, operand, index, {}, guard, otherwise);
    };
    auto read = [&](int operand) { return read_or(operand, [&] { return Zero(op.shape.type); }); };
    switch (op.opcode) {
      case kParameter:
        return builder_.Load(op.as<ParameterAttrs>().number, op.shape.type,
                             Linearize(index, op.shape.dims), guard);
      case kConstant:
        return builder_.Constant(op.as<ConstantAttrs>().literal);
      case kIota:
        return builder_.IndexValue(index[op.as<IotaAttrs>().iota_dimension], op.shape.type);
      case kGetTupleElement:
        return Elements(op.operands[0], index, guard)[op.as<TupleIndexAttrs>().index];
      case kPad:
        return read_or(0, [&] { return read(1); });
      case kDynamicUpdateSlice:
        return read_or(1, [&] { return read(0); });
      case kConcatenate: {
        NodeId value = read(0);
        for (int i = 1; i < std::ssize(op.operands); ++i) value = read_or(i, [&] { return value; });
        return value;
      }
      default:
        break;
    }
    if (UnpacksWords(kernel_, op)) {
      // Under a guard, the position may lie outside the word.
      return builder_.Add({.kind = Node::Kind::kField,
                           .type = op.shape.type,
                           .inputs = {read(0)},
                           .index = index.back() % op.shape.dims.back()});
    }
    if (!IsElementwise(op.opcode)) return read(0);
    Nodes inputs;
    for (InstId operand : op.operands) inputs.push_back(Element(operand, index, guard));
    if (op.opcode == kPower && IsFloat(op.shape.type) && !IsNarrow(op.shape.type) &&
        IsOneConstant(op.operands[1])) {
      return builder_.Add({.kind = Node::Kind::kOp,
                           .type = op.shape.type,
                           .inputs = std::move(inputs),
                           .number = 1,
                           .opcode = kPower});
    }
    return builder_.Op(op, std::move(inputs));
  }

  bool IsOneConstant(InstId id) const {
    const Instruction& op = kernel_[id];
    if (IsView(op.opcode)) return IsOneConstant(op.operands[0]);
    return op.opcode == kConstant && op.shape.element_count() == 1;
  }

  Nodes Reduction(const Instruction& op, const Index& index, NodeId guard) {
    Node reduce{.kind = Node::Kind::kReduce};
    Nodes initial;
    if (IsContraction(op.opcode)) {
      reduce.opcode = op.shape.type == kPred ? kOr : kAdd;
      initial = {Zero(op.shape.type)};
      if (op.opcode == kConvolution) reduce.instruction = &op;
    } else {
      const Computation& combiner = module_[op.Callees()[0]];
      std::optional<Opcode> opcode = MatchCombiner(combiner);
      reduce.opcode = opcode.value_or(kCall);
      if (!opcode) reduce.combiner = &combiner;
      reduce.extreme = MatchArgExtreme(combiner);
      for (size_t i = op.operands.size() / 2; i < op.operands.size(); ++i) {
        initial.push_back(Element(op.operands[i], {}, always_));
      }
    }
    Dims dims = ReducedDims(kernel_, op);
    if (!NeedsReductionLoop(kernel_, op)) {
      bool fuses = reduce.opcode == kAdd && IsFloat(op.shape.type) && OwnsProducts(op);
      Nodes partial = initial;
      for (int64_t i = 0; i < Product(dims); ++i) {
        Nodes terms = Contributions(op, index, Delinearize(i, dims), guard, initial);
        partial = fuses ? Nodes{AddProduct(partial[0], terms[0])} : Combine(reduce, partial, terms);
      }
      return partial;
    }
    Index reduced = Delinearize(Linearize(reduced_, ReducedDims(kernel_, *loop_)), dims);
    reduce.inputs = initial;
    for (NodeId id : Contributions(op, index, reduced, guard, initial)) reduce.inputs.push_back(id);
    NodeId loop = builder_.Add(std::move(reduce));
    Nodes results;
    for (NodeId id : initial) {
      results.push_back(builder_.Add({.kind = Node::Kind::kReduced,
                                      .type = builder_.nest()[id].type,
                                      .inputs = {loop},
                                      .number = std::ssize(results)}));
    }
    return results;
  }

  // Another kernel that computes the same sum must round it alike. It could not, if it had to load
  // the products from this kernel's results.
  bool OwnsProducts(const Instruction& sum) {
    if (IsContraction(sum.opcode)) return true;
    if (sum.opcode != kReduce || kernel_[sum.operands[0]].opcode != kMultiply) return false;
    if (users_.empty()) users_ = kernel_.Users();
    return users_[sum.operands[0].index].size() == 1;
  }

  NodeId AddProduct(NodeId sum, NodeId product) {
    Node node = builder_.nest()[product];
    if (node.opcode != kMultiply) return sum;  // The nest is over its limit.
    return builder_.Add({.kind = Node::Kind::kMulAdd,
                         .type = node.type,
                         .inputs = {node.inputs[0], node.inputs[1], sum}});
  }

  // What the point `reduced` adds to a reduction. Padding adds the initial value.
  Nodes Contributions(const Instruction& op, const Index& index, const Index& reduced, NodeId guard,
                      const Nodes& initial) {
    auto read = [&](int operand, NodeId padding) {
      return Operand(op, operand, index, reduced, guard, [&] { return padding; });
    };
    if (IsContraction(op.opcode)) {
      Nodes factors = {read(0, initial[0]), read(1, initial[0])};
      return {builder_.Op(op.shape.type == kPred ? kAnd : kMultiply, std::move(factors))};
    }
    Nodes elements;
    for (int i = 0; i < std::ssize(initial); ++i) elements.push_back(read(i, initial[i]));
    return elements;
  }

  // Applies the combiner of `reduce` once.
  Nodes Combine(const Node& reduce, Nodes arguments, const Nodes& next) {
    arguments.insert(arguments.end(), next.begin(), next.end());
    if (reduce.combiner == nullptr) return {builder_.Op(reduce.opcode, std::move(arguments))};
    Nodes values;
    for (const Instruction& op : reduce.combiner->instructions) {
      Nodes inputs;
      for (InstId operand : op.operands) inputs.push_back(values[operand.index]);
      values.push_back(op.opcode == kParameter   ? arguments[op.as<ParameterAttrs>().number]
                       : op.opcode == kConstant  ? builder_.Constant(op.as<ConstantAttrs>().literal)
                       : op.opcode == kMakeTuple ? NodeId()
                                                 : builder_.Op(op, std::move(inputs)));
    }
    Nodes results;
    for (InstId id : ResultsOf(*reduce.combiner)) results.push_back(values[id.index]);
    return results;
  }

  NodeId Zero(ElementType type) { return builder_.Add({.type = type}); }

  const Module& module_;
  const Computation& kernel_;
  NestBuilder builder_;
  bool is_limited_;
  bool is_over_limit_ = false;
  std::vector<std::vector<InstId>> users_;  // Empty until it is needed.
  const Instruction* loop_ = nullptr;       // The first reduction that needs a loop.
  NodeId always_;
  IndexExpr offset_;  // Of the point of the parallel axes.
  Index reduced_;
  std::vector<std::vector<IndexExpr>> needed_;  // By store.
  std::map<std::tuple<InstId, NodeId, Index>, Nodes> elements_;
};

}  // namespace

bool IsTooIntricate(const Computation& computation, const Instruction& instruction,
                    const Index& index, Intricacy most) {
  const Shape& shape = FirstResult(instruction);
  double divided_terms = 0;
  double spans = 0;  // How many times over the index could span the array.
  for (size_t d = 0; d < index.size(); ++d) {
    divided_terms += static_cast<double>(index[d].DividedTermCount());
    spans += index[d].Magnitude() / static_cast<double>(shape.dims[d]);
  }
  int64_t elements = shape.element_count();
  for (InstId operand : instruction.operands) {
    elements = std::max(elements, FirstResult(computation[operand]).element_count());
  }
  return divided_terms > most.divided_terms ||
         spans * static_cast<double>(elements) > most.offset_magnitude;
}

bool NeedsReductionLoop(const Computation& computation, const Instruction& instruction) {
  if (!IsReduction(instruction.opcode)) return false;
  Dims dims = ReducedDims(computation, instruction);
  if (IsContraction(instruction.opcode) && Product(dims) > 1 &&
      !FrontendAttribute(instruction, kSumInLoopAttribute).empty()) {
    return true;
  }
  // A convolution that sums over its window alone is a stencil.
  bool is_window = instruction.opcode == kReduceWindow ||
                   (instruction.opcode == kConvolution && dims.back() == 1);
  return Product(dims) > (is_window ? kMaxUnrolledWindow : kMaxUnrolledReduce);
}

Tensor SumInLoop(Tensor op) {
  Instruction marked = op.instruction();
  SetFrontendAttribute(marked, kSumInLoopAttribute, "true");
  return op.builder().Copy(marked, op.operands());
}

bool UpdatesInPlace(const Computation& computation, const Instruction& instruction) {
  if (instruction.opcode != kDynamicUpdateSlice) return instruction.opcode == kScatter;
  int64_t size = instruction.shape.element_count();
  return size > kMaxRegisterArray &&
         2 * computation[instruction.operands[1]].shape.element_count() <= size;
}

std::vector<std::optional<int>> InPlaceOperands(const Computation& kernel) {
  std::vector<std::optional<int>> operands;
  for (InstId id : ResultsOf(kernel)) {
    const Instruction& result = kernel[id];
    for (size_t i = 0; i < result.shape.Leaves().size(); ++i) {
      operands.emplace_back();
      if (UpdatesInPlace(kernel, result)) {
        operands.back() = kernel[result.operands[i]].as<ParameterAttrs>().number;
      }
    }
  }
  return operands;
}

Nest MakeNest(const Module& module, const Computation& kernel) {
  return NestMaker(module, kernel, /*is_limited=*/false).Make();
}

std::optional<Nest> TryToMakeNest(const Module& module, const Computation& kernel) {
  NestMaker maker(module, kernel, /*is_limited=*/true);
  Nest nest = maker.Make();
  return maker.is_over_limit() ? std::nullopt : std::optional(std::move(nest));
}

}  // namespace xjitc
