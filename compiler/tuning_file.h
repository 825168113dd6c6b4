// The file that `xjitc tune` writes and `--tuning` reads.

#pragma once

#include <map>
#include <string>

#include "ir/kernel/choices.h"

namespace xjitc {

struct Tuning {
  std::string cpu;                               // Code for any other takes nothing from it.
  std::map<std::string, KernelChoices> kernels;  // By `TuningKey`.
};

absl::StatusOr<Tuning> ParseTuning(const std::string& path, absl::string_view text);
std::string ToJson(const Tuning& tuning);

}  // namespace xjitc
