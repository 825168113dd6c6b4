// Each op is rewritten into one that ends in `complex(re, im)`, so the next op finds the parts of
// its operands there, and the `complex` is left dead. Callers go first, and hand their callees
// real parameters.

#include "passes/lowering/complex/expand_complex.h"

#include <algorithm>
#include <cstring>

#include "ir/rewrite/ops.h"
#include "ir/rewrite/values.h"
#include "passes/common/control_flow.h"
#include "passes/common/traversal.h"
#include "passes/lowering/complex/complex_math.h"
#include "passes/lowering/complex/thin_dot.h"

namespace xjitc {
namespace {

bool HoldsComplex(const Shape& shape) {
  return AnySubshape(shape, [](const Shape& part) { return IsComplex(part.type); });
}

bool IsComplexValued(const Instruction& instruction) { return HoldsComplex(instruction.shape); }

// The arrays of a result: its elements, or itself.
std::vector<Shape> Elements(const Shape& shape) {
  return shape.is_tuple() ? shape.elements : std::vector{shape};
}

// ---- Parts side by side ----

Shape PartShape(Shape shape) {
  shape.type = RealType(shape.type);
  return shape;
}

std::vector<Shape> SplitShapes(const std::vector<Shape>& shapes) {
  std::vector<Shape> parts;
  for (const Shape& shape : shapes) {
    parts.insert(parts.end(), IsComplex(shape.type) ? 2 : 1, PartShape(shape));
  }
  return parts;
}

Tensors SplitAll(const Tensors& values) {
  Tensors parts;
  for (Tensor value : values) {
    if (IsComplex(value.type())) {
      auto [re, im] = Split(value);
      parts.insert(parts.end(), {re, im});
    } else {
      parts.push_back(value);
    }
  }
  return parts;
}

// The values of `shapes` that `SplitAll` made `parts` from.
Tensors UniteAll(const Tensors& parts, const std::vector<Shape>& shapes) {
  Tensors values;
  auto next = parts.begin();
  for (const Shape& shape : shapes) {
    values.push_back(IsComplex(shape.type) ? Unite({next[0], next[1]}) : next[0]);
    next += IsComplex(shape.type) ? 2 : 1;
  }
  return values;
}

// What stands for `op`, given an op that yields the parts of its results.
Tensor UniteResults(Tensor op, Tensor parts) {
  return PackLike(op, UniteAll(Unpack(parts), Elements(op.shape())));
}

// ---- Parts interleaved ----

Shape InterleavedShape(Shape shape) {
  ForEachSubshape(shape, [](Shape& array) {
    if (IsComplex(array.type)) array = Shape::Array(RealType(array.type), Join(array.dims, {2}));
  });
  return shape;
}

Tensor ToPairs(Tensor x) { return IsComplex(x.type()) ? Interleave(Split(x)) : x; }

Tensor FromPairs(Tensor pairs, const Shape& shape) {
  return IsComplex(shape.type) ? Unite(Deinterleave(pairs)) : pairs;
}

// Interleave(Deinterleave(pairs)) => pairs, with any reshapes between the two.
std::optional<Tensor> CancelInterleaving(Tensor join) {
  if (join.operands().size() != 2 || join.dim(-1) != 2 || join.operand(0).dim(-1) != 1) {
    return std::nullopt;
  }
  Tensors sources;
  for (Tensor part : join.operands()) {
    while (part.opcode() == kReshape) part = part.operand(0);
    if (part.opcode() != kSlice || part.rank() == 0 || part.operand(0).dim(-1) != 2 ||
        part.dim(-1) != 1 || part.attrs<SliceAttrs>().slice.back().start != std::ssize(sources) ||
        part.operand(0).shape().element_count() != join.shape().element_count()) {
      return std::nullopt;
    }
    sources.push_back(part.operand(0));
  }
  if (sources[0].id() != sources[1].id()) return std::nullopt;
  return Reshape(sources[0], join.dims());
}

void InterleaveSignature(Module& module) {
  const Computation& entry = module.entry();
  std::vector<InstId> parameters = entry.Parameters();
  if (!HoldsComplex(entry.result_shape()) &&
      std::ranges::none_of(parameters, [&](InstId id) { return IsComplexValued(entry[id]); })) {
    return;
  }
  Builder builder(module, entry.name);
  Tensors arguments;
  for (InstId id : parameters) {
    const Instruction& old = entry[id];
    Tensor pairs = Reissue(builder, old, {}, old.attrs, InterleavedShape(old.shape));
    arguments.push_back(FromPairs(pairs, old.shape));
  }
  Tensor root = builder.Inline(entry, arguments);
  Tensors results = Unpack(root);
  std::ranges::transform(results, results.begin(), ToPairs);
  module.entry_id = builder.Finish(PackLike(root, results));
}

Tensor ExpandCustomCall(Tensor call) {
  if (IsUninitialized(call.instruction()) && call.shape().is_array()) {
    Shape part = PartShape(call.shape());
    return Unite({Uninitialized(call.builder(), part), Uninitialized(call.builder(), part)});
  }
  Tensors operands = call.operands();
  std::ranges::transform(operands, operands.begin(), ToPairs);
  CustomCallAttrs attrs = call.attrs<CustomCallAttrs>();
  attrs.operand_layout_constraints.reset();
  Tensors results = Unpack(
      Reissue(call.builder(), call.instruction(), operands, attrs, InterleavedShape(call.shape())));
  std::ranges::transform(results, Elements(call.shape()), results.begin(), FromPairs);
  return PackLike(call, results);
}

// ---- Ops ----

Tensor ExpandConstant(Tensor constant) {
  Shape shape = PartShape(constant.shape());
  size_t width = ByteWidth(shape.type);
  std::span<const std::byte> pairs = constant.attrs<ConstantAttrs>().literal.bytes();
  auto part = [&](int which) {
    std::vector<std::byte> bytes(pairs.size() / 2);
    for (size_t at = 0; at < bytes.size(); at += width) {
      std::memcpy(&bytes[at], &pairs[2 * at + which * width], width);
    }
    return Constant(constant.builder(), Literal(shape, std::move(bytes)));
  };
  return Unite({part(0), part(1)});
}

// For an op that treats the two parts alike and apart, as data movement and sums do.
Tensor ApplyToParts(Tensor op, const Attrs& attrs) {
  auto apply = [&](Tensor Complex::* part) {
    Tensors operands = op.operands();
    for (Tensor& operand : operands) {
      if (IsComplex(operand.type())) operand = Split(operand).*part;
    }
    return Reissue(op.builder(), op.instruction(), operands, attrs, PartShape(op.shape()));
  };
  return Unite({apply(&Complex::re), apply(&Complex::im)});
}

Tensor ExpandConvert(Tensor x, ElementType type) {
  auto convert = [&](Tensor part) { return Convert(part, RealType(type)); };
  if (!IsComplex(x.type())) {
    Tensor re = convert(x);
    return Unite({re, FullLike(re, 0)});
  }
  Complex z = Each(Split(x), convert);
  return IsComplex(type) ? Unite(z) : type == kPred ? z.re | z.im : z.re;
}

Tensor ExpandCompare(Tensor compare) {
  Complex a = Split(compare.operand(0));
  Complex b = Split(compare.operand(1));
  Complex equal = {Eq(a.re, b.re), Eq(a.im, b.im)};
  Tensor both = equal.re & equal.im;
  return compare.attrs<CompareAttrs>().direction == Direction::kEq ? both : ~both;
}

Tensor ExpandContraction(Tensor op) {
  Complex lhs = Split(Convert(op.operand(0), op.type()));
  Complex rhs = Split(Convert(op.operand(1), op.type()));
  if (std::optional<Complex> thin = ExpandThinDot(op, {lhs, rhs})) return Unite(*thin);
  return Unite(Product(lhs, rhs, [&](Tensor a, Tensor b) {
    return Reissue(op.builder(), op.instruction(), {a, b}, op.instruction().attrs,
                   PartShape(op.shape()));
  }));
}

// A combiner of two complex numbers that adds them or keeps one, for a single part.
std::optional<ComputationId> CombinerOfParts(Module& module, const Computation& combiner) {
  const Instruction& root = combiner[combiner.root];
  ElementType type = RealType(root.shape.type);
  if (MatchCombiner(combiner) == kAdd) return Combiner(module, kAdd, type);
  if (root.opcode != kParameter) return std::nullopt;
  Builder builder(module, combiner.name);
  Tensors both = {builder.Parameter(Shape::Array(type)), builder.Parameter(Shape::Array(type))};
  return builder.Finish(both[root.as<ParameterAttrs>().number]);
}

// A reducer takes all of one tuple of values and then all of the other, while a comparator takes
// them in pairs.
ComputationId ExpandScalarComputation(Module& module, const Instruction& caller) {
  const Computation& old = module[caller.Callees()[0]];
  std::vector<InstId> parameters = old.Parameters();
  auto position = [&](size_t side, size_t i, size_t count) {
    return caller.opcode == kSort ? 2 * i + side : side * count + i;
  };
  std::vector<Shape> shapes;
  for (size_t i = 0, count = parameters.size() / 2; i < count; ++i) {
    shapes.push_back(old[parameters[position(0, i, count)]].shape);
  }
  std::vector<Shape> part_shapes = SplitShapes(shapes);
  size_t part_count = part_shapes.size();

  Builder builder(module, old.name);
  Tensors sides[2];
  for (size_t number = 0; number < 2 * part_count; ++number) {
    Tensors& side = sides[caller.opcode == kSort ? number % 2 : number / part_count];
    side.push_back(builder.Parameter(part_shapes[side.size()]));
  }
  Tensors arguments(parameters.size());
  for (size_t side : {0, 1}) {
    Tensors values = UniteAll(sides[side], shapes);
    for (size_t i = 0; i < values.size(); ++i)
      arguments[position(side, i, values.size())] = values[i];
  }
  return builder.Finish(Pack(SplitAll(Unpack(builder.Inline(old, arguments)))));
}

Tensor ExpandCombining(Tensor op) {
  Module& module = op.builder().module();
  Instruction expanded = op.instruction();
  std::optional<ComputationId> apart;
  if (op.opcode() != kSort && op.shape().is_array()) {
    apart = CombinerOfParts(module, module[expanded.Callees()[0]]);
  }
  ComputationId to_apply = apart ? *apart : ExpandScalarComputation(module, expanded);
  expanded.ForEachCallee([&](ComputationId& callee) { callee = to_apply; });
  if (apart) return ApplyToParts(op, expanded.attrs);
  Shape shape = Shape::Tuple(SplitShapes(Elements(op.shape())));
  return UniteResults(
      op, Reissue(op.builder(), expanded, SplitAll(op.operands()), expanded.attrs, shape));
}

// The result of `callee` for the tuple whose parts are `parts`.
Tensor InlineOnParts(Builder& builder, ComputationId callee, const Tensors& parts) {
  const Computation& old = builder.module()[callee];
  Tensors values = UniteAll(parts, old[old.Parameters()[0]].shape.elements);
  Tensor result = builder.Inline(old, {MakeTuple(builder, values)});
  return result.shape().is_tuple() ? MakeTuple(builder, SplitAll(Untuple(result))) : result;
}

Tensor ExpandWhile(Tensor loop) {
  const auto& attrs = loop.attrs<WhileAttrs>();
  return UniteResults(
      loop, RebuildWhile(
                loop.builder(), loop.instruction(), SplitAll(Untuple(loop.operand(0))),
                [&](Builder& b, const Tensors& s) { return InlineOnParts(b, attrs.condition, s); },
                [&](Builder& b, const Tensors& s) { return InlineOnParts(b, attrs.body, s); }));
}

Tensor ExpandConditional(Tensor conditional) {
  const std::vector<ComputationId>& branches = conditional.attrs<ConditionalAttrs>().branches;
  std::vector<Tensors> operands;
  for (size_t i = 0; i < branches.size(); ++i) {
    operands.push_back(SplitAll(Untuple(conditional.operand(i + 1))));
  }
  auto branch = [&](int64_t i, Builder& builder, const Tensors& parts) {
    return InlineOnParts(builder, branches[i], parts);
  };
  return UniteResults(conditional, RebuildConditional(conditional.instruction(),
                                                      conditional.operand(0), operands, branch));
}

std::optional<Tensor> ExpandMath(Tensor op) {
  if (!IsElementwise(op.opcode()) || !IsComplex(op.operand(0).type())) return std::nullopt;
  Complex z = Split(op.operand(0));
  std::optional<Complex> result = OperandCount(op.opcode()) == 1
                                      ? ComplexFunction(op.opcode(), z)
                                      : ComplexFunction(op.opcode(), z, Split(op.operand(1)));
  return result ? std::optional(Unite(*result)) : std::nullopt;
}

std::optional<Tensor> Expand(Tensor op) {
  auto is_complex = [](Tensor x) { return HoldsComplex(x.shape()); };
  if (!is_complex(op) && std::ranges::none_of(op.operands(), is_complex)) {
    return op.opcode() == kConcatenate ? CancelInterleaving(op) : std::nullopt;
  }
  switch (op.opcode()) {
    case kGetTupleElement:
      return ForwardTupleElement(op);
    case kReal:
    case kImag:
      if (op.operand(0).opcode() != kMakeComplex) return std::nullopt;
      return op.operand(0).operand(op.opcode() == kReal ? 0 : 1);
    case kAbs:
      return Magnitude(Split(op.operand(0)));
    case kCompare:
      return ExpandCompare(op);
    case kConvert:
      return ExpandConvert(op.operand(0), op.type());
    case kConstant:
      return ExpandConstant(op);
    case kIota:
      return ExpandConvert(
          op.builder().Op(kIota, {}, op.instruction().attrs, PartShape(op.shape())), op.type());
    case kDot:
    case kConvolution:
      return IsComplex(op.type()) ? std::optional(ExpandContraction(op)) : std::nullopt;
    case kReduce:
    case kReduceWindow:
    case kScatter:
    case kSort:
      return ExpandCombining(op);
    case kWhile:
      return ExpandWhile(op);
    case kConditional:
      return ExpandConditional(op);
    case kCustomCall:
      return ExpandCustomCall(op);
    case kSelect:
    case kCopy:
    case kPad:
    case kConcatenate:
    case kDynamicSlice:
    case kDynamicUpdateSlice:
    case kGather:
      return ApplyToParts(op, op.instruction().attrs);
    default:
      return IsView(op.opcode()) ? ApplyToParts(op, op.instruction().attrs) : ExpandMath(op);
  }
}

absl::Status CheckAllReal(const Computation& computation) {
  auto is_complex = [&](InstId id) { return IsComplexValued(computation[id]); };
  for (const Instruction& op : computation.instructions) {
    if (op.opcode == kMakeComplex || op.opcode == kMakeTuple) continue;
    if (!IsComplexValued(op) && std::ranges::none_of(op.operands, is_complex)) continue;
    return ErrorAt(op, "is a `%s` of complex numbers, which xjitc cannot compile",
                   Spelling(op.opcode));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ExpandComplex(Module& module, const PassOptions& /*options*/) {
  InterleaveSignature(module);
  absl::Status status;
  ForEachComputation(module, [&](ComputationId id) {
    if (!status.ok() || std::ranges::none_of(module[id].instructions, IsComplexValued)) return;
    RewriteComputation(module, id, Expand);
    status = CheckAllReal(module[id]);
  });
  return status;
}

}  // namespace xjitc
