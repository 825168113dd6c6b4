#include "ir/hlo/instruction.h"

#include <type_traits>

namespace xjitc {
namespace {

// Calls `visit` on each field of `attrs` that names a computation.
void VisitCallees(auto& attrs, auto&& visit) {
  ForEachField(attrs, [&]<typename T>(FieldName /*name*/, T& field) {
    if constexpr (std::is_same_v<std::remove_const_t<T>, ComputationId>) {
      if (field.valid()) visit(field);
    } else if constexpr (std::is_same_v<std::remove_const_t<T>, std::vector<ComputationId>>) {
      for (auto& callee : field) visit(callee);
    }
  });
}

}  // namespace

const Annotations& Instruction::annotations() const {
  static const Annotations none;
  return shared_annotations ? *shared_annotations : none;
}

void Instruction::set_annotations(Annotations annotations) {
  shared_annotations = std::make_shared<const Annotations>(std::move(annotations));
}

std::vector<ComputationId> Instruction::Callees() const {
  std::vector<ComputationId> callees;
  VisitCallees(attrs, [&](ComputationId callee) { callees.push_back(callee); });
  return callees;
}

void Instruction::ForEachCallee(absl::FunctionRef<void(ComputationId&)> visit) {
  VisitCallees(attrs, visit);
}

Diagnostic DiagnoseInstruction(const Instruction& instruction, absl::string_view severity,
                               absl::string_view message) {
  Diagnostic diagnostic(instruction.location, severity,
                        absl::StrFormat("`%s` %s", instruction.name, message));
  const std::string& python_line = instruction.annotations().metadata.python_line;
  if (python_line.empty()) return diagnostic;
  return diagnostic.Note(WholeFile(python_line), "this line made `%s`", instruction.name);
}

}  // namespace xjitc
