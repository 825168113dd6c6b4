#include "cli/profile.h"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "codegen/artifact/manifest.h"

namespace xjitc {
namespace {

constexpr std::chrono::microseconds kSamplingInterval(200);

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
  double whole = mean([](auto& p) { return p.whole; });
  double serial = whole - mean([](auto& p) { return p.forks; });
  double work = serial + mean([](auto& p) { return p.tasks; });
  double path = serial + mean([](auto& p) { return p.longest_tasks; });
  ModuleTime time{module.name, whole / 1e9, path > 0 ? work / path : 1};
  auto seen = static_cast<double>(std::reduce(samples.begin() + 1, samples.end()));
  for (int64_t k = 0; k < module.profiled_kernel_count; ++k) {
    double share = static_cast<double>(samples[k + 1]) / std::max(seen, 1.0);
    KernelTime kernel{kernels[k], share * time.seconds, mean([&](auto& p) { return p.calls[k]; })};
    if (kernel.calls > 0) time.kernels.push_back(std::move(kernel));
  }
  std::ranges::stable_sort(time.kernels, std::greater(), &KernelTime::seconds);
  return time;
}

}  // namespace

absl::StatusOr<std::vector<ModuleTime>> Profile(const xjitc_group& group, const Artifact& artifact,
                                                absl::FunctionRef<absl::StatusOr<size_t>()> run) {
  auto kernels = ReadKernels(artifact.manifest, group.description->name, group.description->cpu);
  std::span modules(group.description->modules, kernels.size());
  std::vector<Samples> samples;
  for (const xjitc_module& module : modules) {
    samples.emplace_back(module.profiled_kernel_count + 1);
    for (xjitc_context& context : ContextsOf(group, module)) {
      context.profile = {.calls = context.profile.calls};
      std::fill_n(context.profile.calls, module.profiled_kernel_count, 0);
    }
  }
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
        Summarize(modules[m], ContextsOf(group, modules[m]), kernels[m], samples[m], runs));
  }
  return times;
}

}  // namespace xjitc
