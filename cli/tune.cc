// `xjitc tune`: tries other choices for the kernels that take the most time.
//
// Kernels are timed inside the whole program, where the caches are as they will be. Each build
// tries the next choice of every kernel at once. The best of many noisy times flatters its choice,
// so the winners then take turns with the defaults, and stay only if they win again.

#include <chrono>
#include <cmath>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/execution.h"
#include "cli/profile.h"
#include "frontend/output_files.h"
#include "passes/scheduling/apply_tuning.h"

namespace xjitc {
namespace {

constexpr double kMinShare = 0.005;  // Of the time, for a kernel to be tried.
constexpr double kMinGain = 1.02;
constexpr double kSearchShare = 0.6;  // Of the budget.
constexpr int kRematches = 8;
constexpr double kTurnSeconds = 0.02;

using Choices = std::map<std::string, KernelChoices>;
using Times = std::map<std::string, double>;  // Of all the kernels with one key, in one run.

double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double Total(const Times& times) {
  double total = 0;
  for (const auto& [key, seconds] : times) total += seconds;
  return total;
}

class Tuner {
 public:
  Tuner(const TuneCommand& command, CompileOptions options, std::vector<PlacedGroup> placed,
        size_t chosen, std::vector<Literal> arguments)
      : command_(command),
        options_(std::move(options)),
        placed_(std::move(placed)),
        chosen_(chosen),
        arguments_(std::move(arguments)) {
    options_.profile = true;
    options_.cache = nullptr;
    options_.finished = [](absl::string_view) {};
  }

  absl::StatusOr<Tuning> Run() {
    ASSIGN_OR_RETURN(Build usual, Compile({}));
    RETURN_IF_ERROR(ListKernels(usual.execution.group().description->cpu));
    ASSIGN_OR_RETURN(Choices winners, Search(usual));
    ASSIGN_OR_RETURN(Choices confirmed, Rematch(usual, std::move(winners)));
    return Tuning{options_.tuning.cpu, std::move(confirmed)};
  }

  double saved_share() const { return saved_share_; }

 private:
  struct Build {
    std::unique_ptr<Artifact> artifact;
    Execution execution;
    Profiler profiler;
  };

  absl::StatusOr<Build> Compile(Choices choices) {
    options_.tuning.kernels = std::move(choices);
    ASSIGN_OR_RETURN(Artifact compiled, CompilePlaced(placed_, options_));
    auto artifact = std::make_unique<Artifact>(std::move(compiled));
    ASSIGN_OR_RETURN(Execution execution,
                     Execution::Create(*artifact, placed_[chosen_].plan, arguments_, Printing::kOff,
                                       command_.seed, chosen_, options_.weights));
    RETURN_IF_ERROR(execution.Run());
    Profiler profiler(execution.group(), *artifact);
    return Build{std::move(artifact), std::move(execution), std::move(profiler)};
  }

  absl::Status ListKernels(const std::string& cpu) {
    ASSIGN_OR_RETURN(Program program, BuildProgram(placed_, options_));
    options_.tuning.cpu = cpu;
    auto version = std::ranges::find(program.entries[chosen_].versions, cpu,
                                     [](const Version& each) { return each.cpu.cpu; });
    for (const PlacedModule& module : version->modules) {
      auto& keys = keys_.emplace_back();
      ForEachStep(module.plan.steps, [&](const Step& step, int) {
        if (step.kind != Step::Kind::kKernel) return;
        const Kernel& kernel = module.kernels[step.number];
        const std::string& key = keys[step.summary.name] = TuningKey(kernel.body);
        if (!alternatives_.contains(key))
          alternatives_[key] = Alternatives(kernel, *step.instruction, module.target);
      });
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Times> Measure(Build& build, double seconds) {
    auto run = [&]() -> absl::StatusOr<size_t> {
      size_t runs = 0;
      for (double end = Now() + seconds; runs == 0 || Now() < end; ++runs)
        RETURN_IF_ERROR(build.execution.Run());
      return runs;
    };
    ASSIGN_OR_RETURN(auto modules, build.profiler.Sample(run));
    Times times;
    for (size_t m = 0; m < modules.size(); ++m) {
      for (const KernelTime& time : modules[m].kernels)
        times[keys_[m][time.kernel.name]] += time.seconds;
    }
    return times;
  }

  // The fastest alternative of each kernel, even if the default seems faster still.
  absl::StatusOr<Choices> Search(Build& usual) {
    ASSIGN_OR_RETURN(Times times, Measure(usual, command_.seconds / 20));
    double least = kMinShare * Total(times);
    std::erase_if(alternatives_, [&](const auto& entry) { return times[entry.first] < least; });
    size_t rounds = 0;
    for (const auto& [key, list] : alternatives_) rounds = std::max(rounds, list.size());
    double end = start_ + kSearchShare * command_.seconds;
    Choices winners;
    Times best;
    for (size_t round = 0; round < rounds && (round == 0 || Now() < end); ++round) {
      ShowProgress(absl::StrFormat("tuning: build %d of %d", round + 1, rounds));
      Choices tried;
      for (const auto& [key, list] : alternatives_) {
        if (round < list.size()) tried[key] = list[round];
      }
      ASSIGN_OR_RETURN(Build build, Compile(tried));
      ASSIGN_OR_RETURN(times,
                       Measure(build, (end - Now()) / static_cast<double>(rounds - round + 1)));
      for (const auto& [key, choices] : tried) {
        if (best.contains(key) && best[key] <= times[key]) continue;
        best[key] = times[key];
        winners[key] = choices;
      }
    }
    return winners;
  }

  absl::StatusOr<Choices> Rematch(Build& usual, Choices winners) {
    if (winners.empty()) return winners;
    ASSIGN_OR_RETURN(Build tuned, Compile(winners));
    double each = (start_ + command_.seconds - Now()) / kRematches;
    std::map<std::string, int> wins;
    Times saved;
    double whole = 0;
    for (int round = 0; round < kRematches; ++round) {
      ShowProgress(absl::StrFormat("tuning: check %d of %d", round + 1, kRematches));
      Times before;
      Times after;
      // A machine's speed drifts, so turns are short.
      for (double end = Now() + each; before.empty() || Now() < end;) {
        for (auto [build, sums] : {std::pair(&usual, &before), {&tuned, &after}}) {
          ASSIGN_OR_RETURN(Times times, Measure(*build, std::min(kTurnSeconds, each / 2)));
          for (const auto& [key, seconds] : times) (*sums)[key] += seconds;
        }
      }
      whole += Total(before);
      for (const auto& [key, choices] : winners) {
        wins[key] += before[key] > kMinGain * after[key];
        saved[key] += before[key] - after[key];
      }
    }
    std::erase_if(winners, [&](const auto& entry) {
      return wins[entry.first] < kRematches - 1 || saved[entry.first] <= 0;
    });
    for (const auto& [key, choices] : winners) saved_share_ += saved[key] / whole;
    return winners;
  }

  const TuneCommand& command_;
  CompileOptions options_;
  std::vector<PlacedGroup> placed_;
  size_t chosen_;
  std::vector<Literal> arguments_;
  double start_ = Now();
  std::vector<std::map<std::string, std::string>> keys_;  // By module, and the name of a step.
  std::map<std::string, std::vector<KernelChoices>> alternatives_;
  double saved_share_ = 0;
};

}  // namespace

absl::Status TuneCommand::Run() const {
  RETURN_IF_ERROR(CheckOutputs({output}, Join(Join(program.FilesRead(), inputs), plugins)));
  Driver driver(program, inputs);
  ASSIGN_OR_RETURN(size_t chosen, driver.Chosen());
  ASSIGN_OR_RETURN(std::vector<PlacedGroup> placed, driver.Place());
  if (driver.options().config.device_kind == DeviceKind::kGpu)
    return Error("only kernels for a CPU have choices to tune");
  RETURN_IF_ERROR(LoadPlugins(plugins));
  ASSIGN_OR_RETURN(std::vector<Literal> arguments, ArgumentsToTime(inputs, placed[chosen].plan));
  Tuner tuner(*this, driver.options(), std::move(placed), chosen, std::move(arguments));
  ASSIGN_OR_RETURN(Tuning tuning, tuner.Run());
  RETURN_IF_ERROR(WriteFile(output, ToJson(tuning)));
  return Print(absl::StrFormat("kernels with better choices: %d, which save %.1f%% of the time\n",
                               tuning.kernels.size(), 100 * tuner.saved_share()));
}

}  // namespace xjitc
