// The checks of `xjitc run`: against a golden file, the interpreter, or the program in f64.

#pragma once

#include <vector>

#include "cli/commands.h"
#include "cli/verdict.h"

namespace xjitc {

// One run's arguments, and what its results should be.
class Check {
 public:
  // Chooses random arguments unless the command names some.
  static absl::StatusOr<Check> Prepare(const RunCommand& command, const Driver& driver,
                                       ModuleGroup group, const PlacedGroup& placed);

  const std::vector<Literal>& arguments() const { return arguments_; }
  absl::StatusOr<Verdict> Judge(const std::vector<Literal>& results);

 private:
  using Arrays = std::vector<Literal>;

  Check(const RunCommand& command, const Driver& driver, ModuleGroup group, const Plan& plan)
      : command_(command), driver_(driver), group_(std::move(group)), named_(plan.results) {}

  absl::Status AllowForRounding(const Arrays& results, Verdict& verdict) const;
  absl::Status FindExpected(const PlacedGroup& placed);
  absl::Status EvaluateInF64();
  absl::Status CheckSomethingIsCompared() const;

  const RunCommand& command_;
  const Driver& driver_;
  ModuleGroup group_;  // Before placement.
  std::vector<NamedArray> named_;
  Arrays arguments_;
  Arrays expected_;
  Arrays exact_;  // Empty until it is needed.
};

}  // namespace xjitc
