#include "passes/input/supply_arguments.h"

#include <algorithm>

#include "frontend/match_arrays.h"

namespace xjitc {
namespace {

absl::Status CheckRangedArrays(const Plan& plan) {
  std::vector<PlannedArray> arrays = Join(plan.arguments, plan.results);
  for (const auto& [name, formulas] : plan.sizes.dims) {
    if (std::ranges::count(arrays, name, &PlannedArray::name) > 0) continue;
    return Error("%s has a ranged size, so it cannot be bound or be a weight", name)
        .Hint("fix that size, as in `--dim n=8`");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SupplyArguments(Plan& plan, const std::vector<ListedArray>& weights,
                             RangedSizes sizes) {
  if (weights.empty() && sizes.empty()) return absl::OkStatus();
  auto is_spread = [](const PlannedModule& module) { return module.instance_count() > 1; };
  if (!sizes.empty() && std::ranges::any_of(plan.modules, is_spread)) {
    return Error("a program with ranged sizes cannot have several replicas or partitions");
  }
  std::vector<PlannedArray> all = std::exchange(plan.arguments, {});
  int64_t own_count = std::ssize(all) - std::ssize(sizes.ranges);
  ASSIGN_OR_RETURN(std::vector<std::optional<size_t>> matches,
                   MatchListed(weights, Pick(all, Sequence(0, own_count))));
  Dims given;
  Dims supplied;
  for (int64_t i = 0; i < own_count; ++i) {
    (matches[i] ? supplied : given).push_back(i);
    if (matches[i]) plan.weight_keys.push_back(weights[*matches[i]].name);
  }
  supplied = Join(supplied, Sequence(own_count, std::ssize(all)));
  plan.arguments = Pick(all, given);
  plan.supplied = Pick(all, supplied);
  plan.sizes = std::move(sizes);

  Dims positions = InversePermutation(Join(given, supplied));
  for (PlannedModule& module : plan.modules) {
    for (Binding& binding : module.arguments) binding.array = positions[binding.array];
  }
  for (PlannedAlias& alias : plan.aliases) alias.argument = positions[alias.argument];
  std::erase_if(plan.aliases,
                [&](const PlannedAlias& alias) { return alias.argument >= std::ssize(given); });
  return CheckRangedArrays(plan);
}

}  // namespace xjitc
