// What every pass on one module is given.

#pragma once

#include <set>
#include <string>

#include "ir/hlo/module.h"
#include "ir/target/target.h"

namespace xjitc {

struct PassOptions {
  Target target;
  std::set<std::string> custom_calls;  // The C functions that the caller supplies.
};

// A pass is a free function in a file of the same name. `pipeline.cc` lists them in order.
using PassFunction = absl::Status (*)(Module& module, const PassOptions& options);

}  // namespace xjitc
