// What a program's code refers to but does not define. That alone decides which parts of the
// runtime, and which libraries, it links.

#pragma once

#include <set>
#include <string>

#include "runtime_stub/abi.h"

namespace xjitc {

struct ExternalSymbols {
  // `part` is a folder of the runtime, such as "cuda".
  bool UsesPart(const std::string& part) const {
    std::string prefix = XJITC_SYMBOL_PREFIX + part + "_";
    auto next = names.lower_bound(prefix);
    return next != names.end() && next->starts_with(prefix);
  }

  std::set<std::string> names;
};

}  // namespace xjitc
