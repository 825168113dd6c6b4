// Turns `--target` and `--cpu` into the facts that passes and kernels tune for.

#pragma once

#include "absl/strings/string_view.h"
#include "ir/support/error.h"
#include "ir/target/target.h"

namespace xjitc {

// An empty `triple` is that of this machine. An empty `cpu` is this machine's too, as "native" is,
// but for another architecture it is that architecture's baseline. Beyond the baseline, its
// features are those that `runtime_stub/cpu_features.def` lets `xjitc_create` check.
absl::StatusOr<CpuTarget> DescribeCpu(absl::string_view triple = "", absl::string_view cpu = "");

}  // namespace xjitc
