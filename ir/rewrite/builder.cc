#include "ir/rewrite/builder.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "ir/hlo/shape_inference.h"

namespace xjitc {
namespace {

std::vector<InstId> IdsIn(const Builder& builder, const Tensors& tensors) {
  std::vector<InstId> ids;
  ids.reserve(tensors.size());
  for (Tensor tensor : tensors) {
    CHECK(tensor.valid() && &tensor.builder() == &builder);
    ids.push_back(tensor.id());
  }
  return ids;
}

}  // namespace

Tensors Tensor::operands() const {
  Tensors result;
  for (InstId operand : instruction().operands) result.emplace_back(*builder_, operand);
  return result;
}

Builder::Builder(Module& module, std::string name) : module_(module) {
  computation_.name = std::move(name);
}

Tensor Builder::Op(Opcode opcode, const Tensors& operands, Attrs attrs, Shape declared) {
  if (std::holds_alternative<NoAttrs>(attrs)) attrs = DefaultAttrs(opcode);
  Instruction instruction{.opcode = opcode,
                          .shape = std::move(declared),
                          .operands = IdsIn(*this, operands),
                          .attrs = std::move(attrs)};
  if (defaults_.infer_shapes) {
    absl::StatusOr<Shape> shape = InferShape(module_, computation_, instruction);
    if (!shape.ok()) {
      Bug("built a bad `%s` for `%s`: %s", Spelling(opcode), defaults_.origin_name,
          shape.status().message());
    }
    instruction.shape = *std::move(shape);
  }
  return Add(std::move(instruction));
}

Tensor Builder::Copy(const Instruction& original, const Tensors& operands) {
  Instruction copy = original;
  copy.operands = IdsIn(*this, operands);
  copy.control_predecessors.clear();
  return Add(std::move(copy));
}

Tensor Builder::Add(Instruction instruction) {
  if (instruction.name.empty()) {
    instruction.name =
        absl::StrCat(defaults_.prefix, defaults_.origin_name.empty() ? Spelling(instruction.opcode)
                                                                     : defaults_.origin_name);
  }
  if (!instruction.requested.is_set()) instruction.requested = defaults_.requested;
  if (!instruction.assigned.is_set()) instruction.assigned = defaults_.assigned;
  if (!instruction.location.source) instruction.location = defaults_.location;
  if (!instruction.shared_annotations) instruction.shared_annotations = defaults_.annotations;
  std::vector<InstId>& predecessors = instruction.control_predecessors;
  for (InstId predecessor : defaults_.control_predecessors) {
    if (std::ranges::count(predecessors, predecessor) == 0) predecessors.push_back(predecessor);
  }
  if (instruction.opcode == kParameter) {
    parameter_count_ = std::max(parameter_count_, instruction.as<ParameterAttrs>().number + 1);
  }
  return {*this, computation_.Append(std::move(instruction))};
}

Tensor Builder::Parameter(Shape shape, std::string name) {
  return Add({.opcode = kParameter,
              .shape = std::move(shape),
              .attrs = ParameterAttrs{parameter_count_},
              .name = std::move(name)});
}

Tensor Builder::Inline(const Computation& callee, const Tensors& arguments) {
  Tensors copies;
  copies.reserve(callee.size());
  for (const Instruction& instruction : callee.instructions) {
    if (instruction.opcode == kParameter) {
      copies.push_back(arguments[instruction.as<ParameterAttrs>().number]);
      continue;
    }
    Instruction copy = instruction;
    for (InstId& id : copy.operands) id = copies[id.index].id();
    for (InstId& id : copy.control_predecessors) id = copies[id.index].id();
    copies.push_back(Add(std::move(copy)));
  }
  return copies[callee.root.index];
}

ComputationId Builder::Finish(Tensor root) { return module_.Add(Release(root)); }

Computation Builder::Release(Tensor root) {
  computation_.root = IdsIn(*this, {root})[0];
  return std::move(computation_);
}

Builder::Scope& Builder::Scope::Prefix(absl::string_view prefix) {
  absl::StrAppend(&builder_.defaults_.prefix, prefix, ".");
  return *this;
}

Builder::Scope& Builder::Scope::Request(Place place) {
  builder_.defaults_.requested = place;
  return *this;
}

Builder::Scope& Builder::Scope::Assign(Place place) {
  builder_.defaults_.assigned = place;
  return *this;
}

Builder::Scope& Builder::Scope::ColocateWith(Tensor other) {
  return Request(other.instruction().requested).Assign(other.instruction().assigned);
}

Builder::Scope& Builder::Scope::After(Tensor predecessor) {
  builder_.defaults_.control_predecessors.push_back(IdsIn(builder_, {predecessor})[0]);
  return *this;
}

Builder::Scope& Builder::Scope::DerivedFrom(const Instruction& original) {
  Defaults& defaults = builder_.defaults_;
  defaults.origin_name = original.name;
  defaults.location = original.location;
  defaults.annotations = original.shared_annotations;
  // A sharding or a frontend attribute describes the original's own shape and purpose.
  const Annotations& annotations = original.annotations();
  if (annotations.sharding || !annotations.frontend_attributes.empty() ||
      !annotations.others.empty()) {
    defaults.annotations = std::make_shared<const Annotations>(Annotations{annotations.metadata});
  }
  if (original.requested.is_set()) Request(original.requested);
  if (original.assigned.is_set()) Assign(original.assigned);
  return *this;
}

Builder::Scope& Builder::Scope::WithoutShapeInference() {
  builder_.defaults_.infer_shapes = false;
  return *this;
}

}  // namespace xjitc
