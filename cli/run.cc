// `xjitc run`: runs a program on arrays from files, and writes, prints or checks its results.

#include "cli/arguments.h"
#include "cli/array_text.h"
#include "cli/check_results.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/execution.h"
#include "cli/lazy.h"
#include "frontend/arrays.h"
#include "frontend/output_files.h"

namespace xjitc {
namespace {

using Arrays = std::vector<Literal>;

absl::StatusOr<Arrays> Evaluate(const RunCommand& command, Driver& driver, PlacedGroup placed,
                                const Arrays& arguments) {
  if (command.interpret ||
      (command.lazy && IsQuickerToInterpret(placed) && !IsCached(placed, driver.options()))) {
    return InterpretGroup(placed, arguments, InterpreterCallbacks(Printing::kOn), command.seed);
  }
  Plan plan = placed.plan;
  ASSIGN_OR_RETURN(Artifact artifact, CompilePlaced(std::move(placed), driver.options()));
  ASSIGN_OR_RETURN(Execution execution,
                   Execution::Create(artifact, plan, arguments, Printing::kOn, command.seed));
  driver.timeline().Finished("load");
  RETURN_IF_ERROR(execution.Run());
  return execution.Results();
}

absl::Status RunUnchecked(const RunCommand& command) {
  Driver driver(command.program, command.inputs);
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place());
  const Plan plan = placed.plan;
  RETURN_IF_ERROR(LoadPlugins(command.plugins));
  ASSIGN_OR_RETURN(Arrays arguments, GivenArguments(command.inputs, plan));
  ASSIGN_OR_RETURN(Arrays results, Evaluate(command, driver, std::move(placed), arguments));
  if (command.update) RETURN_IF_ERROR(WriteArrays(command.expect, results));
  if (!command.outputs.empty()) return WriteArrays(command.outputs, results);
  for (size_t i = 0; i < results.size() && !command.update; ++i) {
    RETURN_IF_ERROR(Print(plan.results[i].name + " = " + Summarize(results[i]) + "\n"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Verdict> RunChecked(const RunCommand& command) {
  Driver driver(command.program, command.inputs);
  ASSIGN_OR_RETURN(ModuleGroup group, driver.Read());
  ASSIGN_OR_RETURN(PlacedGroup placed, driver.Place(group));
  RETURN_IF_ERROR(LoadPlugins(command.plugins));
  ASSIGN_OR_RETURN(Check check, Check::Prepare(command, driver, std::move(group), placed));
  ASSIGN_OR_RETURN(Arrays results, Evaluate(command, driver, std::move(placed), check.arguments()));
  ASSIGN_OR_RETURN(Verdict verdict, check.Judge(results));
  if (verdict.passed() && !command.outputs.empty()) {
    RETURN_IF_ERROR(WriteArrays(command.outputs, results));
  }
  return verdict;
}

absl::Status Announce(const RunCommand& command, const absl::StatusOr<Verdict>& verdict) {
  absl::Status status = verdict.status();
  if (!command.junit.empty()) {
    status.Update(WriteFile(
        command.junit, verdict.ok() ? verdict->ToJunit()
                                    : JunitError(command.program.inputs[0], status.message())));
  }
  RETURN_IF_ERROR(status);
  if (command.json) RETURN_IF_ERROR(Print(verdict->ToJson()));
  ASSIGN_OR_RETURN(std::string text, verdict->ToText());
  return command.json ? absl::OkStatus() : Print(text);
}

absl::Status CheckFiles(const RunCommand& command) {
  std::vector<std::string> read = command.program.FilesRead();
  read.insert(read.end(), command.inputs.begin(), command.inputs.end());
  read.insert(read.end(), command.plugins.begin(), command.plugins.end());
  std::vector<std::string> written = {command.outputs, command.junit};
  (command.update ? written : read).push_back(command.expect);
  return CheckOutputs(written, read);
}

}  // namespace

absl::Status RunCommand::Run() const {
  WithdrawJunit(junit, program.inputs[0], "the check did not finish");
  bool checks = compare_interpreter || compare_f64 || (!expect.empty() && !update);
  if (!checks && (json || !junit.empty())) {
    return UsageError(
        Error("--json and --junit report on --expect, --compare-interpreter or --compare-f64"));
  }
  RETURN_IF_ERROR(CheckFiles(*this));
  return checks ? Announce(*this, RunChecked(*this)) : RunUnchecked(*this);
}

}  // namespace xjitc
