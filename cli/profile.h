// Finds where a program that was compiled to profile spends its time.
//
// Such a program counts the calls of each kernel and notes which one it is in. A thread looks at
// that note a few thousand times a second, which disturbs small kernels far less than a clock
// would.

#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/artifact/artifact.h"
#include "ir/program/buffer_plan.h"
#include "runtime_stub/abi.h"

namespace xjitc {

struct KernelTime {
  StepSummary kernel;
  double seconds = 0;  // In one run of the program, as are the calls. 0 if it was never seen.
  double calls = 0;

  double gigaflops() const { return PerSecond(kernel.flops) / 1e9; }
  double gigabytes_per_second() const { return PerSecond(kernel.bytes) / 1e9; }
  double PerSecond(double each) const { return seconds > 0 ? each * calls / seconds : 0; }
};

// The mean over a module's instances.
struct ModuleTime {
  std::string name;
  double seconds = 0;
  // The time of all tasks and of what lies between forks, over that of only the longest task of
  // each fork and what lies between them. No number of cores can speed it up by more.
  double parallelism = 1;
  std::vector<KernelTime> kernels;  // The slowest first.
};

class Profiler {
 public:
  Profiler(const xjitc_group& group, const Artifact& artifact);

  // `run` runs the group some number of times, which it gives. Leaves `parallelism` alone.
  absl::StatusOr<std::vector<ModuleTime>> Sample(
      absl::FunctionRef<absl::StatusOr<size_t>()> run) const;

  // From a few runs of its own, since sampling interrupts tasks, and so lengthens the longest.
  absl::Status FindParallelism(absl::FunctionRef<absl::Status()> run_once,
                               std::vector<ModuleTime>& times) const;

 private:
  void Reset() const;

  const xjitc_group* group_;
  std::vector<std::vector<StepSummary>> kernels_;  // By module.
};

}  // namespace xjitc
