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

absl::StatusOr<Arrays> Interpret(const RunCommand& command, const PlacedGroup& placed,
                                 const Arrays& arguments) {
  return InterpretGroup(placed, arguments, InterpreterCallbacks(Printing::kOn), command.seed);
}

absl::StatusOr<Arrays> Evaluate(const RunCommand& command, Driver& driver,
                                std::vector<PlacedGroup> entries, const Arrays& arguments) {
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  const PlacedGroup& placed = entries[chosen];
  if (placed.plan.supplied.empty() &&
      (command.interpret ||
       (command.lazy && IsQuickerToInterpret(placed) && !IsCached(entries, driver.options())))) {
    return Interpret(command, placed, arguments);
  }
  Plan plan = placed.plan;
  ASSIGN_OR_RETURN(Artifact artifact, CompilePlaced(std::move(entries), driver.options()));
  ASSIGN_OR_RETURN(Execution execution,
                   Execution::Create(artifact, plan, arguments, Printing::kOn, command.seed, chosen,
                                     driver.options().weights));
  driver.timeline().Finished("load");
  RETURN_IF_ERROR(execution.Run());
  return execution.Results();
}

// With `--interpret`, the chosen entry is its reference.
absl::StatusOr<std::vector<PlacedGroup>> Place(const RunCommand& command, Driver& driver,
                                               std::vector<ReadEntry> entries) {
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  ASSIGN_OR_RETURN(ModuleGroup reference,
                   command.interpret ? driver.Reference(entries) : ModuleGroup());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, driver.Place(std::move(entries)));
  if (command.interpret && !placed[chosen].plan.supplied.empty()) {
    ASSIGN_OR_RETURN(placed[chosen], PlaceGroup(std::move(reference), driver.options().config));
  }
  return placed;
}

absl::Status RunUnchecked(const RunCommand& command) {
  Driver driver(command.program, command.inputs);
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  ASSIGN_OR_RETURN(std::vector<ReadEntry> entries, driver.Read());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, Place(command, driver, std::move(entries)));
  const Plan plan = placed[chosen].plan;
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
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  ASSIGN_OR_RETURN(std::vector<ReadEntry> entries, driver.Read());
  bool interprets = command.compare_interpreter || command.compare_f64;
  ASSIGN_OR_RETURN(ModuleGroup group, interprets || !entries[chosen].sizes.empty()
                                          ? driver.Reference(entries)
                                          : ModuleGroup());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, Place(command, driver, std::move(entries)));
  std::optional<PlacedGroup> reference;
  if (!group.modules.empty() && !placed[chosen].plan.supplied.empty()) {
    ASSIGN_OR_RETURN(reference, PlaceGroup(group, driver.options().config));
  }
  RETURN_IF_ERROR(LoadPlugins(command.plugins));
  ASSIGN_OR_RETURN(Check check, Check::Prepare(command, driver, std::move(group),
                                               reference ? *reference : placed[chosen]));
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
        command.junit,
        verdict.ok() ? verdict->ToJunit() : JunitError(command.program.Label(), status.message())));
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
  WithdrawJunit(junit, program.Label(), "the check did not finish");
  bool checks = compare_interpreter || compare_f64 || (!expect.empty() && !update);
  if (!checks && (json || !junit.empty())) {
    return UsageError(
        Error("--json and --junit report on --expect, --compare-interpreter or --compare-f64"));
  }
  RETURN_IF_ERROR(CheckFiles(*this));
  return checks ? Announce(*this, RunChecked(*this)) : RunUnchecked(*this);
}

}  // namespace xjitc
