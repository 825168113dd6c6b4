// What every pass on one module is given.

#pragma once

#include <map>
#include <set>
#include <string>

#include "ir/hlo/module.h"
#include "ir/kernel/choices.h"
#include "ir/target/target.h"

namespace xjitc {

class WeightLayouts;

struct PassOptions {
  Target target;
  std::set<std::string> custom_calls;  // The C functions that the caller supplies.
  // For `pack-weights`: the layouts of the whole program, once every module has been surveyed, and
  // which of its weights each parameter is. Without them the module is on its own.
  WeightLayouts* layouts = nullptr;
  std::map<int64_t, int64_t> weights;
  std::map<std::string, KernelChoices> tuning;  // For `apply-tuning`.
};

// A pass is a free function in a file of the same name. `pipeline.cc` lists them in order.
using PassFunction = absl::Status (*)(Module& module, const PassOptions& options);

}  // namespace xjitc
