#include "passes/lowering/flatten_tuples.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/definitions/padded_arrays.h"
#include "ir/hlo/aliases.h"
#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/traversal.h"

namespace xjitc {
namespace {

Tensors Arrays(Tensor value) {
  if (!value.shape().is_tuple()) return value.shape().is_array() ? Tensors{value} : Tensors{};
  Tensors arrays;
  for (Tensor element : Untuple(value)) arrays = Join(std::move(arrays), Arrays(element));
  return arrays;
}

// A value of `shape` whose arrays `next_array` gives, depth first.
Tensor Nest(Builder& builder, const Shape& shape,
            absl::FunctionRef<Tensor(const Shape&)> next_array) {
  if (!shape.is_tuple()) return shape.is_array() ? next_array(shape) : FreshToken(builder);
  Tensors elements;
  for (const Shape& element : shape.elements)
    elements.push_back(Nest(builder, element, next_array));
  return MakeTuple(builder, elements);
}

bool IsTupleOfArrays(const Shape& shape) {
  return shape.is_tuple() && std::ranges::all_of(shape.elements, &Shape::is_array);
}

// How values of one shape cross into or out of a loop or a branch.
class Crossing {
 public:
  explicit Crossing(const Shape& shape) : shape_(shape) {}

  // A dimension is dynamic if any of the places that the value passes says so.
  Crossing& Also(const Shape& other) {
    MergeDynamic(shape_, other);
    return *this;
  }

  bool IsFlat() const {
    return shape_.is_tuple() && std::ranges::all_of(shape_.elements, [](const Shape& element) {
             return element.is_array() && element.element_count() > 0 && element.dynamic_mask == 0;
           });
  }

  Tensors Flatten(Tensor value) const {
    Tensors flat;
    Tensors arrays = Arrays(value);
    std::vector<Shape> shapes = shape_.Arrays();
    for (size_t i = 0; i < arrays.size(); ++i) {
      Tensor array = arrays[i];
      if (shapes[i].element_count() == 0) continue;
      Tensors sizes;
      for (int64_t d : DynamicDimensions(shapes[i])) {
        sizes.push_back(array.builder().Op(kGetDimensionSize, {array}, DimensionsAttrs{{d}}));
        array = WithSize(array, d, Scalar(array.builder(), kS32, array.dim(d)), /*dynamic=*/false);
      }
      flat.push_back(array);
      flat = Join(std::move(flat), sizes);
    }
    return flat;
  }

  Tensor Unflatten(Builder& builder, const Tensors& flat) const {
    auto next = flat.begin();
    return Nest(builder, shape_, [&](const Shape& shape) {
      if (shape.element_count() == 0) return Zeros(builder, shape);
      Tensor array = *next++;
      for (int64_t d : DynamicDimensions(shape)) {
        array = WithSize(array, d, *next++, /*dynamic=*/true);
      }
      return array;
    });
  }

 private:
  static void MergeDynamic(Shape& shape, const Shape& other) {
    shape.dynamic_mask |= other.dynamic_mask;
    for (size_t i = 0; i < shape.elements.size(); ++i) {
      MergeDynamic(shape.elements[i], other.elements[i]);
    }
  }

  static Dims DynamicDimensions(const Shape& shape) {
    Dims dimensions = Sequence(0, shape.rank());
    std::erase_if(dimensions, [&](int64_t d) { return !shape.is_dynamic(d); });
    return dimensions;
  }

  static Tensor WithSize(Tensor array, int64_t dimension, Tensor size, bool dynamic) {
    Shape shape = array.shape();
    uint64_t bit = uint64_t{1} << dimension;
    shape.dynamic_mask = dynamic ? shape.dynamic_mask | bit : shape.dynamic_mask & ~bit;
    return array.builder().Add({.opcode = kSetDimensionSize,
                                .shape = std::move(shape),
                                .operands = {array.id(), size.id()},
                                .attrs = DimensionsAttrs{{dimension}}});
  }

  Shape shape_;
};

const Shape& ParameterShape(const Computation& computation) {
  return computation[computation.Parameters()[0]].shape;
}

bool EndsInTuple(const Computation& computation) {
  return computation[computation.root].opcode == kMakeTuple;
}

std::optional<Tensor> FlattenWhile(Tensor loop) {
  Builder& builder = loop.builder();
  const Computation& condition = builder.module()[loop.attrs<WhileAttrs>().condition];
  const Computation& body = builder.module()[loop.attrs<WhileAttrs>().body];
  Tensor initial = loop.operand(0);
  Crossing state(loop.shape());
  state.Also(initial.shape()).Also(ParameterShape(body)).Also(body.result_shape());
  if (state.IsFlat() && initial.opcode() == kMakeTuple && EndsInTuple(body)) return std::nullopt;
  Tensor flat = RebuildWhile(
      builder, loop.instruction(), state.Flatten(initial),
      [&](Builder& b, const Tensors& s) { return b.Inline(condition, {state.Unflatten(b, s)}); },
      [&](Builder& b, const Tensors& s) {
        return MakeTuple(b, state.Flatten(b.Inline(body, {state.Unflatten(b, s)})));
      });
  return state.Unflatten(builder, Untuple(flat));
}

std::optional<Tensor> FlattenConditional(Tensor conditional) {
  Builder& builder = conditional.builder();
  const std::vector<ComputationId>& branches = conditional.attrs<ConditionalAttrs>().branches;
  Tensor selector = conditional.operand(0);
  Crossing result(conditional.shape());
  std::vector<Crossing> inputs;
  bool flat = selector.type() == kS32;
  for (size_t i = 0; i < branches.size(); ++i) {
    const Computation& branch = builder.module()[branches[i]];
    Tensor operand = conditional.operand(i + 1);
    result.Also(branch.result_shape());
    inputs.push_back(Crossing(operand.shape()).Also(ParameterShape(branch)));
    flat = flat && inputs[i].IsFlat() && operand.opcode() == kMakeTuple && EndsInTuple(branch);
  }
  if (flat && result.IsFlat()) return std::nullopt;

  std::vector<Tensors> operands;
  for (size_t i = 0; i < branches.size(); ++i) {
    operands.push_back(inputs[i].Flatten(conditional.operand(i + 1)));
  }
  if (selector.type() == kPred) selector = Convert(~selector, kS32);  // True is the first branch.
  Tensor results = RebuildConditional(
      conditional.instruction(), selector, operands, [&](int64_t i, Builder& b, const Tensors& s) {
        Tensor value = b.Inline(b.module()[branches[i]], {inputs[i].Unflatten(b, s)});
        return MakeTuple(b, result.Flatten(value));
      });
  return result.Unflatten(builder, Untuple(results));
}

std::optional<Tensor> FlattenCustomCall(Tensor call) {
  Tensors operands = call.operands();
  bool keeps_shape = call.shape().is_array() || IsTupleOfArrays(call.shape());
  if (keeps_shape && std::ranges::all_of(operands, &Shape::is_array, &Tensor::shape)) {
    return std::nullopt;
  }
  Shape shape = keeps_shape ? call.shape() : Shape::Tuple(call.shape().Arrays());
  CustomCallAttrs attrs = call.attrs<CustomCallAttrs>();
  attrs.output_to_operand_aliasing.clear();
  for (auto [result, operand] :
       AliasedArrays(call.instruction(), Shape::Tuple(ShapesOf(operands)))) {
    attrs.output_to_operand_aliasing.push_back({shape.is_tuple() ? Dims{result} : Dims{}, operand});
  }
  attrs.operand_layout_constraints.reset();
  Tensors arrays;
  for (Tensor operand : operands) {
    arrays = Join(std::move(arrays), Arrays(operand));
    // The token is what kept the call in order.
    attrs.has_side_effect |= AnySubshape(operand.shape(), std::mem_fn(&Shape::is_token));
  }
  Tensors results = Unpack(Reissue(call.builder(), call.instruction(), arrays, attrs, shape));
  auto next = results.begin();
  return Nest(call.builder(), call.shape(), [&](const Shape&) { return *next++; });
}

Tensor SplitConstant(Builder& builder, const Literal& literal) {
  if (literal.shape().is_array()) return Constant(builder, literal);
  if (literal.shape().is_token()) return FreshToken(builder);
  Tensors elements;
  for (const Literal& element : literal.elements()) {
    elements.push_back(SplitConstant(builder, element));
  }
  return MakeTuple(builder, elements);
}

// Constants and what later passes take apart go around it.
std::optional<Tensor> FlattenBarrier(Tensor barrier) {
  auto is_held = [](Tensor x) {
    Tensor source = x.opcode() == kBroadcast ? x.operand(0) : x;
    return source.opcode() != kConstant && x.shape().element_count() > 1 &&
           x.shape().dynamic_mask == 0 && !IsComplex(x.type());
  };
  Tensors arrays = Arrays(barrier.operand(0));
  Tensors held = arrays;
  std::erase_if(held, std::not_fn(is_held));
  if (held.empty()) return barrier.operand(0);
  if (held.size() == arrays.size() && barrier.operand(0).opcode() == kMakeTuple &&
      IsTupleOfArrays(barrier.shape())) {
    return std::nullopt;
  }
  Builder& builder = barrier.builder();
  Tensors passed = Untuple(builder.Op(kOptBarrier, {MakeTuple(builder, held)}));
  auto next = arrays.begin();
  auto next_passed = passed.begin();
  return Nest(builder, barrier.shape(), [&](const Shape&) {
    Tensor array = *next++;
    return is_held(array) ? *next_passed++ : array;
  });
}

// A barrier has work done twice, to save memory. That does not pay while all arrays are small.
bool KeepsBarriers(const Module& module, const Machine& machine) {
  auto has = [&](auto predicate) {
    return std::ranges::any_of(module.computations, [&](const Computation& computation) {
      return std::ranges::any_of(computation.instructions, predicate);
    });
  };
  return !module.frontend_attributes.contains(kPaddedAttribute) &&
         has([](const Instruction& op) { return op.opcode == kOptBarrier; }) &&
         has([&](const Instruction& op) {
           return op.shape.is_array() && op.shape.size_bytes() > machine.cached_bytes;
         });
}

std::optional<Tensor> Flatten(Tensor op, bool keeps_barriers) {
  switch (op.opcode()) {
    case kOptBarrier:
      return keeps_barriers ? FlattenBarrier(op) : op.operand(0);
    case kWhile:
      return FlattenWhile(op);
    case kConditional:
      return FlattenConditional(op);
    case kCustomCall:
      return FlattenCustomCall(op);
    case kConstant:
      return SplitConstant(op.builder(), op.attrs<ConstantAttrs>().literal);
    case kGetTupleElement:
      return ForwardTupleElement(op);
    case kCopyStart:
      return MakeTuple(op.builder(),
                       {op.operand(0), op.operand(0), Zeros(op.builder(), op.shape().elements[2])});
    case kCopyDone:
      return GetTupleElement(op.operand(0), 0);
    default:
      return op.operand(0);
  }
}

bool NeedsFlattening(const Instruction& instruction) {
  constexpr Opcode kOpcodes[] = {kWhile,      kConditional,  kCustomCall, kGetTupleElement,
                                 kCopyStart,  kCopyDone,     kCopy,       kDomain,
                                 kOptBarrier, kAddDependency};
  return std::ranges::count(kOpcodes, instruction.opcode) > 0 ||
         (instruction.opcode == kConstant && !instruction.shape.is_array());
}

// `first_array` has the new number of each old parameter's first array.
void RenumberAliases(Module& module, const Dims& first_array) {
  const Computation& entry = module.entry();
  std::vector<InstId> parameters = entry.Parameters();
  auto renumber = [&](int64_t parameter, const Dims& index) {
    Dims positions = entry[parameters[parameter]].shape.FlatPositions(index);
    for (int64_t& position : positions) position += first_array[parameter];
    return positions;
  };
  for (const InputOutputAlias& alias : std::exchange(module.aliases, {})) {
    Dims inputs = renumber(alias.parameter, alias.parameter_index);
    Dims outputs = entry.result_shape().FlatPositions(alias.output_index);
    for (size_t i = 0; i < inputs.size(); ++i) {
      module.aliases.push_back({{outputs[i]}, inputs[i], {}, alias.must_alias});
    }
  }
  for (const BufferDonor& donor : std::exchange(module.donors, {})) {
    for (int64_t input : renumber(donor.parameter, donor.parameter_index)) {
      module.donors.push_back({input, {}});
    }
  }
}

void FlattenEntry(Module& module) {
  const Computation& entry = module.entry();
  std::vector<InstId> parameters = entry.Parameters();
  if (EndsInTuple(entry) && IsTupleOfArrays(entry.result_shape()) &&
      std::ranges::all_of(parameters, [&](InstId id) { return entry[id].shape.is_array(); })) {
    return;
  }
  Builder builder(module, entry.name);
  Tensors arguments;
  Dims first_array;
  int64_t count = 0;
  for (InstId id : parameters) {
    Instruction parameter = entry[id];
    first_array.push_back(count);
    arguments.push_back(Nest(builder, entry[id].shape, [&](const Shape& shape) {
      if (entry[id].shape.is_tuple()) {
        parameter.name = absl::StrCat(entry[id].name, ".", count - first_array.back());
        parameter.shared_annotations = nullptr;
      }
      return Reissue(builder, parameter, {}, ParameterAttrs{count++}, shape);
    }));
  }
  Tensors results = Arrays(builder.Inline(entry, arguments));
  RenumberAliases(module, first_array);
  // These list one flag for each old parameter or result.
  module.other_attributes.erase("allow_spmd_sharding_propagation_to_parameters");
  module.other_attributes.erase("allow_spmd_sharding_propagation_to_output");
  module.entry_id = builder.Finish(MakeTuple(builder, results));
}

}  // namespace

absl::Status FlattenTuples(Module& module, const PassOptions& options) {
  ForEachComputation(module, [&](ComputationId id) {
    for (Instruction& instruction : module[id].instructions) {
      instruction.control_predecessors.clear();
    }
  });
  FlattenEntry(module);
  bool keeps_barriers = KeepsBarriers(module, options.target.machine());
  RewriteWhere(module, NeedsFlattening, [&](Tensor op) { return Flatten(op, keeps_barriers); });
  return absl::OkStatus();
}

}  // namespace xjitc
