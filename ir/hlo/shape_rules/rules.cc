#include "ir/hlo/shape_rules/rules.h"

#include <algorithm>
#include <map>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/support/limits.h"

namespace xjitc::shape_rules {
namespace {

absl::string_view Plural(int64_t count) { return count == 1 ? "" : "s"; }

// Unlike `Computation::Parameters`, it does not rely on the numbers having been checked.
std::vector<Shape> ParameterShapes(const Computation& computation) {
  std::multimap<int64_t, const Shape*> by_number;
  for (const Instruction& instruction : computation.instructions) {
    if (instruction.opcode != kParameter) continue;
    by_number.emplace(instruction.as<ParameterAttrs>().number, &instruction.shape);
  }
  std::vector<Shape> shapes;
  for (const auto& [number, shape] : by_number) shapes.push_back(*shape);
  return shapes;
}

std::vector<Shape> Scalars(const std::vector<ElementType>& types) {
  std::vector<Shape> scalars;
  for (ElementType type : types) scalars.push_back(Shape::Array(type));
  return scalars;
}

}  // namespace

std::vector<Shape> Use::operands() const {
  std::vector<Shape> shapes;
  for (int64_t i = 0; i < operand_count(); ++i) shapes.push_back(operand(i));
  return shapes;
}

std::string Use::Describe(int64_t i) const {
  return absl::StrFormat("`%s` (%s)", computation_[instruction_.operands[i]].name,
                         operand(i).ToString());
}

absl::Status Use::ExpectOperandCount(int64_t count) const {
  if (operand_count() == count) return absl::OkStatus();
  return Error("has %d operand%s, but this `%s` takes %d", operand_count(), Plural(operand_count()),
               Spelling(opcode()), count);
}

absl::Status Use::ExpectAtLeastOperands(int64_t count) const {
  if (operand_count() >= count) return absl::OkStatus();
  return Error("has %d operand%s, but `%s` takes at least %d", operand_count(),
               Plural(operand_count()), Spelling(opcode()), count);
}

absl::Status Use::ExpectArrayOperands() const {
  for (int64_t i = 0; i < operand_count(); ++i) {
    if (operand(i).is_array()) continue;
    Diagnostic error =
        Error("applies `%s` to %s, which is no array", Spelling(opcode()), Describe(i));
    if (operand(i).is_tuple()) error.Hint("take an array out of it with `get-tuple-element`");
    return error;
  }
  return absl::OkStatus();
}

absl::Status Use::ExpectDeclaredArray() const {
  if (declared().is_array()) return absl::OkStatus();
  return Error("must state the array that its `%s` gives", Spelling(opcode()))
      .Hint("write the shape before the opcode, as in `y = f32[2,3] %s(...)`", Spelling(opcode()));
}

absl::Status Use::ExpectOperand(int64_t i, const Shape& shape, absl::string_view role) const {
  if (operand(i) == shape) return absl::OkStatus();
  return Error("needs %s as %s, but gets %s", shape.ToString(), role, Describe(i));
}

absl::Status Use::ExpectIntegers(int64_t i, absl::string_view role) const {
  if (IsInteger(operand(i).type)) return absl::OkStatus();
  return Error("needs integers as %s, but gets %s", role, Describe(i));
}

absl::Status Use::ExpectSameType(int64_t i, int64_t j) const {
  if (operand(i).type == operand(j).type) return absl::OkStatus();
  return Error("mixes the element types of %s and %s", Describe(i), Describe(j))
      .Hint("HLO never promotes: add a `convert`");
}

absl::Status Use::ExpectSameDims(int64_t i, int64_t j) const {
  if (operand(i).dims == operand(j).dims) return absl::OkStatus();
  Diagnostic error = Error("needs operands with the same dimensions, but gets %s and %s",
                           Describe(i), Describe(j));
  if (operand(i).rank() != operand(j).rank() ||
      Contains(Join(operand(i).dims, operand(j).dims), 1)) {
    error.Hint("HLO never broadcasts implicitly: add a `broadcast`");
  }
  return error;
}

absl::Status Use::ExpectLength(absl::string_view attribute, size_t length, int64_t expected) const {
  if (static_cast<int64_t>(length) == expected) return absl::OkStatus();
  return Error("lists %d dimension%s in `%s`, but needs %d", length, Plural(length), attribute,
               expected);
}

absl::Status Use::ExpectDimensions(absl::string_view attribute, const Dims& list,
                                   int64_t rank) const {
  absl::flat_hash_set<int64_t> seen;
  for (int64_t dimension : list) {
    if (dimension < 0 || dimension >= rank) {
      return Error("names dimension %d in `%s`, but the array has rank %d", dimension, attribute,
                   rank)
          .Hint("dimensions count from 0, and never from the end");
    }
    if (!seen.insert(dimension).second) {
      return Error("names dimension %d twice in `%s`", dimension, attribute);
    }
  }
  return absl::OkStatus();
}

absl::Status Use::ExpectAscending(absl::string_view attribute, const Dims& list) const {
  if (std::ranges::is_sorted(list)) return absl::OkStatus();
  return Error("must list `%s` in ascending order, not as {%s}", attribute,
               absl::StrJoin(list, ","));
}

absl::Status Use::ExpectInRange(absl::string_view what, WideSize value, int64_t low,
                                int64_t high) const {
  if (value >= low && value <= high) return absl::OkStatus();
  if (value > high && high == kMaxElements) {
    return Error("has %s above the limit of %d", what, high);
  }
  return Error("has %s of %d, which must be at %s", what,
               static_cast<int64_t>(std::clamp<WideSize>(value, INT64_MIN, INT64_MAX)),
               value < low ? absl::StrCat("least ", low) : absl::StrCat("most ", high));
}

absl::StatusOr<int64_t> Use::OnlyDimension(const Dims& dimensions, int64_t rank) const {
  RETURN_IF_ERROR(ExpectLength("dimensions", dimensions.size(), 1));
  RETURN_IF_ERROR(ExpectDimensions("dimensions", dimensions, rank));
  return dimensions[0];
}

absl::StatusOr<Shape> Use::CallResult(absl::string_view attribute, ComputationId callee,
                                      const std::vector<Shape>& parameters) const {
  if (!callee.valid() || callee.index >= std::ssize(module_.computations) ||
      !module_[callee].root.valid()) {
    return Error("needs a computation in `%s`", attribute);
  }
  const Computation& computation = module_[callee];
  std::vector<Shape> actual = ParameterShapes(computation);
  if (actual == parameters) return computation.result_shape();
  return Error("calls `%s` with %s, but it takes %s", computation.name,
               Shape::Tuple(parameters).ToString(), Shape::Tuple(actual).ToString());
}

absl::Status Use::ExpectSignature(absl::string_view attribute, ComputationId callee,
                                  const std::vector<Shape>& parameters, const Shape& result) const {
  ASSIGN_OR_RETURN(Shape actual, CallResult(attribute, callee, parameters));
  if (actual == result) return absl::OkStatus();
  return Error("needs %s from its `%s`, but `%s` gives %s", result.ToString(), attribute,
               module_[callee].name, actual.ToString());
}

absl::Status Use::ExpectScalarFunction(absl::string_view attribute, ComputationId callee,
                                       const std::vector<ElementType>& parameters,
                                       const std::vector<ElementType>& results) const {
  ASSIGN_OR_RETURN(Shape actual, CallResult(attribute, callee, Scalars(parameters)));
  if (actual == Shape::Tuple(Scalars(results))) return absl::OkStatus();
  return ExpectSignature(attribute, callee, Scalars(parameters), OneOrTuple(Scalars(results)));
}

absl::Status Use::ExpectCombiner(absl::string_view attribute, ComputationId callee,
                                 int64_t count) const {
  std::vector<ElementType> parameters;
  for (int64_t i = 0; i < 2 * count; ++i) parameters.push_back(operand(i % count).type);
  return ExpectScalarFunction(attribute, callee, parameters,
                              {parameters.begin(), parameters.begin() + count});
}

Shape WithType(const Shape& shape, ElementType type) {
  return {.type = type, .dims = shape.dims, .dynamic_mask = shape.dynamic_mask};
}

Shape PickDimensions(const Shape& shape, const Dims& dimensions) {
  Shape result = Shape::Array(shape.type, Pick(shape.dims, dimensions));
  for (int64_t i = 0; i < result.rank(); ++i) {
    result.dynamic_mask |= uint64_t{shape.is_dynamic(dimensions[i])} << i;
  }
  return result;
}

Shape OneOrTuple(std::vector<Shape> shapes) {
  return shapes.size() == 1 ? shapes[0] : Shape::Tuple(std::move(shapes));
}

absl::StatusOr<Dims> WindowPositions(const Use& use, const Window& window, const Dims& sizes) {
  RETURN_IF_ERROR(use.ExpectLength("window", window.size(), std::ssize(sizes)));
  Dims positions;
  // Of the first operand. Negative padding counts too, since it moves the indices as far.
  double padded_elements = 1;
  for (int64_t size : use.operand(0).dims) padded_elements *= std::max<double>(size, 1);
  for (size_t i = 0; i < sizes.size(); ++i) {
    const WindowDimension& w = window[i];
    RETURN_IF_ERROR(use.ExpectInRange("a window size", w.size, 1, kMaxElements));
    RETURN_IF_ERROR(use.ExpectInRange("a window stride", w.stride, 1, kMaxElements));
    for (int64_t dilation : {w.base_dilation, w.window_dilation}) {
      RETURN_IF_ERROR(use.ExpectInRange("a dilation", dilation, 1, kMaxElements));
    }
    for (int64_t padding : {w.padding_low, w.padding_high}) {
      RETURN_IF_ERROR(use.ExpectInRange("a padding", padding, -kMaxElements, kMaxElements));
    }
    WideSize dilated = sizes[i] == 0 ? 0 : WideSize{sizes[i] - 1} * w.base_dilation + 1;
    WideSize extent = WideSize{w.size - 1} * w.window_dilation + 1;
    RETURN_IF_ERROR(
        use.ExpectInRange("a dilated size", std::max(dilated, extent), 0, kMaxElements));
    auto slack = static_cast<int64_t>(w.padding_low + dilated + w.padding_high - extent);
    positions.push_back(slack < 0 ? 0 : slack / w.stride + 1);
    WideSize padded = std::abs(w.padding_low) + dilated + std::abs(w.padding_high);
    padded_elements = padded_elements / std::max<double>(sizes[i], 1) * std::max<double>(padded, 1);
  }
  if (padded_elements > kMaxElements) {
    return use.Error("pads and dilates %s past the limit of %d elements", use.Describe(0),
                     kMaxElements);
  }
  return positions;
}

}  // namespace xjitc::shape_rules
