// Compiles HLO text for a CPU, and runs it in this process.

#pragma once

#include <string>
#include <vector>

#include "tests/support/lanewise.h"

namespace xjitc {

std::vector<Literal> RunCompiled(const std::string& text, const std::vector<Literal>& arguments,
                                 const Flavor& flavor);

// Successive calls take turns among the levels of vector instructions.
const Flavor& NextFlavor();

}  // namespace xjitc
