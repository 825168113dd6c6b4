#include "cli/profile.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "codegen/artifact/manifest.h"

namespace xjitc {
namespace {

constexpr std::chrono::microseconds kSamplingInterval(200);
constexpr int kRunsForParallelism = 5;

// By value of `xjitc_profile::running`, how often it was seen.
using Samples = std::vector<int64_t>;

std::span<xjitc_context> ContextsOf(const xjitc_group& group, const xjitc_module& module) {
  return {group.contexts + module.first_instance,
          static_cast<size_t>(module.replica_count * module.partition_count)};
}

ModuleTime Summarize(const xjitc_module& module, std::span<xjitc_context> contexts,
                     const std::vector<StepSummary>& kernels, const Samples& samples, size_t runs) {
  auto mean = [&](auto count_of) {
    int64_t total = 0;
    for (const xjitc_context& context : contexts) total += count_of(context.profile);
    return static_cast<double>(total) / static_cast<double>(runs * contexts.size());
  };
  ModuleTime time{module.name, mean([](auto& p) { return p.whole; }) / 1e9};
  auto seen = static_cast<double>(std::reduce(samples.begin() + 1, samples.end()));
  for (int64_t k = 0; k < module.profiled_kernel_count; ++k) {
    double share = static_cast<double>(samples[k + 1]) / std::max(seen, 1.0);
    KernelTime kernel{kernels[k], share * time.seconds, mean([&](auto& p) { return p.calls[k]; })};
    if (kernel.calls > 0) time.kernels.push_back(std::move(kernel));
  }
  std::ranges::stable_sort(time.kernels, std::greater(), &KernelTime::seconds);
  return time;
}

double ParallelismOf(std::span<xjitc_context> contexts) {
  int64_t work = 0;
  int64_t path = 0;
  for (const xjitc_context& context : contexts) {
    int64_t serial = context.profile.whole - context.profile.forks;
    work += serial + context.profile.tasks;
    path += serial + context.profile.longest_tasks;
  }
  return path > 0 ? static_cast<double>(work) / static_cast<double>(path) : 1;
}

}  // namespace

Profiler::Profiler(const xjitc_group& group, const Artifact& artifact)
    : group_(&group),
      kernels_(ReadKernels(artifact.manifest, group.description->name, group.description->cpu)) {}

void Profiler::Reset() const {
  for (const xjitc_module& module : std::span(group_->description->modules, kernels_.size())) {
    for (xjitc_context& context : ContextsOf(*group_, module)) {
      context.profile = {.calls = context.profile.calls};
      std::fill_n(context.profile.calls, module.profiled_kernel_count, 0);
    }
  }
}

absl::Status Profiler::FindParallelism(absl::FunctionRef<absl::Status()> run_once,
                                       std::vector<ModuleTime>& times) const {
  std::vector<std::vector<double>> ratios(times.size());
  for (int run = 0; run < kRunsForParallelism; ++run) {
    Reset();
    RETURN_IF_ERROR(run_once());
    for (size_t m = 0; m < times.size(); ++m)
      ratios[m].push_back(ParallelismOf(ContextsOf(*group_, group_->description->modules[m])));
  }
  for (size_t m = 0; m < times.size(); ++m) {
    std::ranges::sort(ratios[m]);
    times[m].parallelism = ratios[m][kRunsForParallelism / 2];
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<ModuleTime>> Profiler::Sample(
    absl::FunctionRef<absl::StatusOr<size_t>()> run) const {
  const xjitc_group& group = *group_;
  std::span modules(group.description->modules, kernels_.size());
  std::vector<Samples> samples;
  for (const xjitc_module& module : modules) samples.emplace_back(module.profiled_kernel_count + 1);
  Reset();
  std::jthread sampler([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(kSamplingInterval)) {
      for (size_t m = 0; m < modules.size(); ++m) {
        for (xjitc_context& context : ContextsOf(group, modules[m]))
          ++samples[m][std::atomic_ref(context.profile.running).load(std::memory_order_relaxed)];
      }
    }
  });
  ASSIGN_OR_RETURN(size_t runs, run());
  sampler = {};
  std::vector<ModuleTime> times;
  for (size_t m = 0; m < modules.size(); ++m) {
    times.push_back(
        Summarize(modules[m], ContextsOf(group, modules[m]), kernels_[m], samples[m], runs));
  }
  return times;
}

}  // namespace xjitc
