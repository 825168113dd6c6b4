// `xjitc bench`: times whole runs, and with `--profile` each module and kernel.
//
// Noting each kernel slows a program a little, so the profile comes from a second build.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

#include "absl/strings/str_join.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/execution.h"
#include "cli/profile.h"

namespace xjitc {
namespace {

using Json = nlohmann::ordered_json;

struct Measurement {
  std::vector<double> seconds;  // Of each run, ascending.
  int threads = 0;
  std::vector<ModuleTime> modules;

  double Quantile(double share) const {
    return seconds[std::lround(share * static_cast<double>(seconds.size() - 1))];
  }
};

absl::StatusOr<std::vector<double>> TimeRuns(Execution& execution, double budget_seconds) {
  using Clock = std::chrono::steady_clock;
  constexpr size_t kMinRuns = 3;
  constexpr size_t kMaxRuns = 10'000'000;
  std::vector<double> seconds;
  for (double spent = 0;
       seconds.size() < kMinRuns || (spent < budget_seconds && seconds.size() < kMaxRuns);) {
    Clock::time_point start = Clock::now();
    RETURN_IF_ERROR(execution.Run());
    spent += seconds.emplace_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return seconds;
}

absl::StatusOr<Measurement> Measure(const BenchCommand& command, const CompileOptions& options,
                                    std::vector<PlacedGroup> placed, size_t chosen,
                                    const std::vector<Literal>& arguments) {
  Plan plan = placed[chosen].plan;
  ASSIGN_OR_RETURN(Artifact artifact, CompilePlaced(std::move(placed), options));
  ShowProgress("");
  ASSIGN_OR_RETURN(Execution execution, Execution::Create(artifact, plan, arguments, Printing::kOff,
                                                          command.seed, chosen, options.weights));
  RETURN_IF_ERROR(execution.Run());  // The first run touches fresh memory.
  Measurement measured{.threads = execution.group().options.threads};
  auto run = [&]() -> absl::StatusOr<size_t> {
    ASSIGN_OR_RETURN(measured.seconds, TimeRuns(execution, command.seconds));
    return measured.seconds.size();
  };
  if (options.profile) {
    Profiler profiler(execution.group(), artifact);
    ASSIGN_OR_RETURN(measured.modules, profiler.Sample(run));
    RETURN_IF_ERROR(profiler.FindParallelism([&] { return execution.Run(); }, measured.modules));
  } else {
    RETURN_IF_ERROR(run().status());
  }
  return measured;
}

std::string Duration(double seconds) {
  if (seconds < 1e-6) return absl::StrFormat("%.0f ns", seconds * 1e9);
  if (seconds < 1e-3) return absl::StrFormat("%.2f us", seconds * 1e6);
  return seconds < 1 ? absl::StrFormat("%.3f ms", seconds * 1e3)
                     : absl::StrFormat("%.3f s", seconds);
}

std::string SourceOps(const StepSummary& kernel) {
  constexpr size_t kShown = 6;
  std::span<const std::string> ops = kernel.source_ops;
  if (ops.size() <= kShown) return absl::StrJoin(ops, " ");
  return absl::StrFormat("%s and %d more", absl::StrJoin(ops.first(kShown), " "),
                         ops.size() - kShown);
}

std::string ToText(const Measurement& measured) {
  std::string text =
      absl::StrFormat("median %s, p99 %s, worst %s, best %s (%d runs, %d thread%s)\n",
                      Duration(measured.Quantile(0.5)), Duration(measured.Quantile(0.99)),
                      Duration(measured.Quantile(1)), Duration(measured.Quantile(0)),
                      measured.seconds.size(), measured.threads, measured.threads == 1 ? "" : "s");
  for (const ModuleTime& module : measured.modules) {
    absl::StrAppendFormat(&text,
                          "\nmodule %s: %s, waiting included; work over critical path %.1f\n"
                          "%11s %6s %7s %8s %7s  %-12s %s\n",
                          module.name, Duration(module.seconds), module.parallelism, "time",
                          "share", "calls", "GFLOP/s", "GB/s", "kind", "kernel: source ops");
    for (const KernelTime& time : module.kernels) {
      absl::StrAppendFormat(&text, "%11s %5.1f%% %7.0f %8.1f %7.1f  %-12s %s: %s\n",
                            Duration(time.seconds), 100 * time.seconds / module.seconds, time.calls,
                            time.gigaflops(), time.gigabytes_per_second(), time.kernel.kind,
                            time.kernel.name, SourceOps(time.kernel));
      if (!time.kernel.origin.empty())
        absl::StrAppendFormat(&text, "%58s%s\n", "", time.kernel.origin);
    }
  }
  return text;
}

std::string ToJson(const Measurement& measured) {
  Json json = {{"version", 1},
               {"runs", measured.seconds.size()},
               {"threads", measured.threads},
               {"best_seconds", measured.Quantile(0)},
               {"median_seconds", measured.Quantile(0.5)},
               {"p99_seconds", measured.Quantile(0.99)},
               {"worst_seconds", measured.Quantile(1)},
               {"modules", Json::array()}};
  for (const ModuleTime& module : measured.modules) {
    Json kernels = Json::array();
    for (const KernelTime& time : module.kernels) {
      kernels.push_back({{"name", time.kernel.name},
                         {"kind", time.kernel.kind},
                         {"seconds", time.seconds},
                         {"calls", time.calls},
                         {"gigaflops", time.gigaflops()},
                         {"gigabytes_per_second", time.gigabytes_per_second()},
                         {"source_ops", time.kernel.source_ops},
                         {"origin", time.kernel.origin}});
    }
    json["modules"].push_back({{"name", module.name},
                               {"seconds", module.seconds},
                               {"work_over_critical_path", module.parallelism},
                               {"kernels", std::move(kernels)}});
  }
  return json.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

absl::Status BenchCommand::Run() const {
  Driver driver(program, inputs);
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, driver.Place());
  RETURN_IF_ERROR(LoadPlugins(plugins));
  ASSIGN_OR_RETURN(std::vector<Literal> arguments, ArgumentsToTime(inputs, placed[chosen].plan));
  ASSIGN_OR_RETURN(Measurement measured,
                   Measure(*this, driver.options(), placed, chosen, arguments));
  if (profile) {
    CompileOptions options = driver.options();
    options.profile = true;
    ASSIGN_OR_RETURN(Measurement profiled,
                     Measure(*this, options, std::move(placed), chosen, arguments));
    measured.modules = std::move(profiled.modules);
  }
  return Print(json ? ToJson(measured) : ToText(measured));
}

}  // namespace xjitc
