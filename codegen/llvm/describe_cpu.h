// Turns `--target` and `--cpu` into the facts that passes and kernels tune for.

#pragma once

#include "absl/strings/string_view.h"
#include "ir/error.h"
#include "ir/target.h"

namespace xjitc {

// An empty `triple` is that of this machine. An empty `cpu` is this machine's too, as "native" is,
// but for another architecture it is that architecture's baseline.
absl::StatusOr<CpuTarget> DescribeCpu(absl::string_view triple = "", absl::string_view cpu = "");

// Whether code for `target` may use the feature that LLVM calls `name`, such as "avx512bf16".
// `DescribeCpu` lists every such feature in `target.features`, the implied ones too. Beyond the
// baseline, they are those that `runtime_stub/cpu_features.def` lets `xjitc_create` check.
bool HasFeature(const CpuTarget& target, absl::string_view name);

}  // namespace xjitc
