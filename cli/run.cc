// `xjitc run`: runs a program on arrays from files, and writes, prints or checks its results.

#include "cli/array_text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "frontend/arrays.h"
#include "passes/placement/interpret_group.h"

namespace xjitc {
namespace {

absl::StatusOr<std::vector<Literal>> ReadArguments(const std::vector<std::string>& paths,
                                                   const Plan& plan) {
  std::vector<Shape> shapes;
  for (const PlannedArray& array : plan.arguments) shapes.push_back(array.shape);
  if (paths.size() == 1) return ReadArraysAs(paths[0], shapes);
  if (paths.size() != shapes.size()) {
    return UsageError(Error("--inputs must name one file of all the arguments, or one for each")
                          .Hint("the arguments are %s", Shape::Tuple(shapes).ToString()));
  }
  std::vector<Literal> arguments;
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(std::vector<Literal> only, ReadArraysAs(paths[i], {shapes[i]}));
    arguments.push_back(std::move(only[0]));
  }
  return arguments;
}

absl::StatusOr<std::vector<Literal>> PrintOperands(const PlannedCallback& callback,
                                                   const std::vector<Literal>& operands) {
  if (!callback.results.empty()) return Error("nothing serves the callback `%s`", callback.name);
  for (const Literal& operand : operands) Report(callback.name + ": " + Summarize(operand));
  return std::vector<Literal>{};
}

}  // namespace

absl::Status RunCommand::Run() const {
  Driver driver(program);
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  ASSIGN_OR_RETURN(std::vector<Literal> arguments, ReadArguments(inputs, placed.plan));
  if (!interpret) return Error("this build runs programs only with --interpret");
  ASSIGN_OR_RETURN(std::vector<Literal> results, InterpretGroup(placed, arguments, PrintOperands));
  if (!outputs.empty()) return WriteArrays(outputs, results);
  for (const Literal& result : results) RETURN_IF_ERROR(Print(Summarize(result) + "\n"));
  return absl::OkStatus();
}

}  // namespace xjitc
