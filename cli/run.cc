// `xjitc run`: runs a program on arrays from files, and writes, prints or checks its results.

#include "cli/arguments.h"
#include "cli/array_text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/execution.h"
#include "cli/lazy.h"
#include "cli/verdict.h"
#include "codegen/artifact/names.h"
#include "frontend/arrays.h"
#include "frontend/output_files.h"

namespace xjitc {
namespace {

using Arrays = std::vector<Literal>;

absl::StatusOr<Arrays> RunCompiled(Driver& driver, PlacedGroup placed, const Arrays& arguments,
                                   uint64_t seed) {
  Plan plan = placed.plan;
  ASSIGN_OR_RETURN(Artifact artifact, driver.Compile(std::move(placed)));
  ASSIGN_OR_RETURN(Execution execution,
                   Execution::Create(artifact, plan, arguments, Printing::kOn, seed));
  driver.timeline().Finished("load");
  RETURN_IF_ERROR(execution.Run());
  return execution.Results();
}

absl::Status Judge(const RunCommand& command, const Plan& plan, const Arrays& results,
                   const Arrays& expected) {
  Verdict verdict{.program = command.program.inputs[0],
                  .reference = command.compare_interpreter ? "the interpreter" : command.expect};
  std::vector<std::string> names = NameArrays(plan).results;
  for (size_t i = 0; i < results.size(); ++i) {
    verdict.results.push_back(Compare(names[i], results[i], expected[i], command.tolerance));
  }
  if (!command.junit.empty()) RETURN_IF_ERROR(WriteFile(command.junit, verdict.ToJunit()));
  if (command.json) RETURN_IF_ERROR(Print(verdict.ToJson()));
  RETURN_IF_ERROR(verdict.ToStatus());
  if (command.json) return absl::OkStatus();
  return Print(absl::StrFormat("ok: the results match those of %s\n", verdict.reference));
}

absl::Status PrintResults(const Plan& plan, const Arrays& results) {
  std::vector<std::string> names = NameArrays(plan).results;
  for (size_t i = 0; i < results.size(); ++i) {
    RETURN_IF_ERROR(Print(absl::StrFormat("%s = %s\n", names[i], Summarize(results[i]))));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunCommand::Run() const {
  bool checks = compare_interpreter || (!expect.empty() && !update);
  if (!checks && (json || !junit.empty())) {
    return UsageError(Error("--json and --junit report on --expect or --compare-interpreter"));
  }
  Driver driver(program);
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  const Plan plan = placed.plan;
  RETURN_IF_ERROR(LoadPlugins(plugins));
  ASSIGN_OR_RETURN(Arrays arguments, compare_interpreter && inputs.empty()
                                         ? RandomArguments(plan)
                                         : ReadArguments(inputs, plan));
  Arrays expected;
  if (checks) {
    ASSIGN_OR_RETURN(expected, compare_interpreter
                                   ? InterpretGroup(placed, arguments,
                                                    InterpreterCallbacks(Printing::kOff), seed)
                                   : ReadArraysAs(expect, ShapesOf(plan.results)));
  }
  bool interprets = interpret || (lazy && IsQuickerToInterpret(placed) && !driver.IsCached(placed));
  ASSIGN_OR_RETURN(
      Arrays results,
      interprets ? InterpretGroup(placed, arguments, InterpreterCallbacks(Printing::kOn), seed)
                 : RunCompiled(driver, std::move(placed), arguments, seed));
  if (checks) RETURN_IF_ERROR(Judge(*this, plan, results, expected));
  if (update) RETURN_IF_ERROR(WriteArrays(expect, results));
  if (!outputs.empty()) return WriteArrays(outputs, results);
  return checks || update ? absl::OkStatus() : PrintResults(plan, results);
}

}  // namespace xjitc
