#include "cli/check_results.h"

#include <algorithm>

#include "cli/arguments.h"
#include "cli/callbacks.h"
#include "frontend/match_arrays.h"
#include "ir/reference/element.h"
#include "passes/input/widen_to_f64.h"

namespace xjitc {
namespace {

absl::StatusOr<std::vector<Literal>> InterpretQuietly(const PlacedGroup& placed,
                                                      const std::vector<Literal>& arguments,
                                                      uint64_t seed) {
  return InterpretGroup(placed, arguments, InterpreterCallbacks(Printing::kOff), seed);
}

}  // namespace

absl::StatusOr<Check> Check::Prepare(const RunCommand& command, const Driver& driver,
                                     ModuleGroup group, const PlacedGroup& placed) {
  Check check(command, driver, std::move(group), placed.plan);
  if (!command.draws_arguments() || placed.plan.arguments.empty()) {
    ASSIGN_OR_RETURN(check.arguments_, GivenArguments(command.inputs, placed.plan));
    RETURN_IF_ERROR(check.FindExpected(placed));
    return check;
  }
  // A negative variance makes a whole network NaN, and so do many other negative arguments.
  for (Positive positive : {Positive::kNone, Positive::kVectors, Positive::kAll}) {
    check.arguments_ = RandomArguments(placed.plan, positive);
    check.exact_.clear();
    RETURN_IF_ERROR(check.FindExpected(placed));
    if (std::ranges::none_of(check.expected_, IsAllNan)) break;
  }
  return check;
}

absl::StatusOr<Verdict> Check::Judge(const Arrays& results) {
  Verdict verdict{.program = command_.program.Label(),
                  .reference = command_.compare_interpreter ? "the interpreter"
                               : command_.expect.empty()    ? "the program in f64"
                                                            : command_.expect};
  for (size_t i = 0; i < results.size(); ++i) {
    verdict.results.push_back(
        Compare(named_[i].name, results[i], expected_[i], command_.tolerance));
  }
  // A golden file gets no allowance for rounding: it may be of another program.
  bool allows_rounding =
      command_.compare_interpreter && command_.tolerance.is_default() && !verdict.passed();
  if (allows_rounding || command_.compare_f64) RETURN_IF_ERROR(EvaluateInF64());
  if (allows_rounding) RETURN_IF_ERROR(AllowForRounding(results, verdict));
  for (size_t i = 0; i < exact_.size(); ++i) {
    verdict.results[i].from_f64 = {Distance(results[i], exact_[i]),
                                   Distance(expected_[i], exact_[i])};
  }
  if (verdict.passed() && command_.expect.empty()) RETURN_IF_ERROR(CheckSomethingIsCompared());
  return verdict;
}

// The interpreter rounds too, and a program can magnify that beyond any fixed tolerance. One run
// may be lucky, so further ones start from arguments that are rounded otherwise.
absl::Status Check::AllowForRounding(const Arrays& results, Verdict& verdict) const {
  constexpr int kMaxRuns = 8;
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceGroup(group_, driver_.options().config));
  Arrays sample = expected_;
  std::vector<double> allowances(results.size());
  for (int run = 0; run < kMaxRuns && !verdict.passed(); ++run) {
    if (run > 0) {
      ASSIGN_OR_RETURN(sample, InterpretQuietly(placed, Nudged(arguments_, run), command_.seed));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (verdict.results[i].differing_count == 0) continue;
      allowances[i] = std::max(allowances[i], RoundingAllowance(sample[i], exact_[i]));
      verdict.results[i] =
          Compare(named_[i].name, results[i], expected_[i], command_.tolerance, allowances[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status Check::FindExpected(const PlacedGroup& placed) {
  if (command_.compare_interpreter) {
    ASSIGN_OR_RETURN(expected_, InterpretQuietly(placed, arguments_, command_.seed));
  } else if (!command_.expect.empty()) {
    ASSIGN_OR_RETURN(expected_, ReadResults(command_.expect, named_));
  } else {
    RETURN_IF_ERROR(EvaluateInF64());
    expected_ = exact_;
    for (size_t i = 0; i < expected_.size(); ++i) {
      expected_[i] = interpreter::ConvertArray(exact_[i], named_[i].shape.type);
    }
  }
  return absl::OkStatus();
}

absl::Status Check::EvaluateInF64() {
  if (!exact_.empty()) return absl::OkStatus();
  ModuleGroup wide = group_;
  for (Module& module : wide.modules) WidenToF64(module);
  ASSIGN_OR_RETURN(PlacedGroup placed, PlaceGroup(std::move(wide), driver_.options().config));
  Arrays arguments;
  for (const Literal& argument : arguments_) {
    arguments.push_back(interpreter::ConvertArray(argument, WideType(argument.shape().type)));
  }
  ASSIGN_OR_RETURN(exact_, InterpretQuietly(placed, arguments, command_.seed));
  return absl::OkStatus();
}

// The user's own arguments may be meant to make some results NaN. Random ones are not.
absl::Status Check::CheckSomethingIsCompared() const {
  auto nan = std::ranges::find_if(expected_, IsAllNan);
  auto has_floats = [](const Literal& array) {
    const Shape& shape = array.shape();
    return IsFloat(RealType(shape.type)) && shape.element_count() > 0 && !IsAllNan(array);
  };
  bool is_random = command_.draws_arguments() && !arguments_.empty();
  if (nan == expected_.end() || (!is_random && std::ranges::any_of(expected_, has_floats))) {
    return absl::OkStatus();
  }
  return Error("every value of %s is NaN on both sides, so the check shows nothing",
               named_[nan - expected_.begin()].name)
      .Hint("give --inputs that suit the program");
}

}  // namespace xjitc
