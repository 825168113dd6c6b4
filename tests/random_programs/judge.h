// Decides whether some results are right for a program.
//
// Equal to the interpreter's, bit for bit, is right. But the rules of arithmetic leave a compiler
// some freedom: it may reorder sums, fuse a multiply with an add, keep 16-bit floats wide, and be a
// few ulp off in math functions. A later op can blow such a difference up to any size, so no fixed
// tolerance will do. Instead the program is interpreted again, with each float op made wrong at
// random by as much as it may be, and an element passes if it lies among those outcomes. An op that
// is exact for its operands is left alone, so most elements have no slack at all.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc::random_programs {

// Describes the first wrong element of `got`, if there is one. `want` is from the interpreter.
std::optional<std::string> FindWrongElement(const Module& module,
                                            const std::vector<Literal>& arguments,
                                            const std::vector<Literal>& want,
                                            const std::vector<Literal>& got);

}  // namespace xjitc::random_programs
