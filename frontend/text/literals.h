// Parses the values of constants, straight into their final bytes.

#pragma once

#include <optional>

#include "ir/hlo/literal.h"
#include "ir/hlo/text/scanner.h"

namespace xjitc {

// `{{1, 2}, {3, 4}}`. Gives nothing if any values were left out, as `...`.
std::optional<Literal> ParseLiteral(Scanner& in, const Shape& shape);

// `s32[2]{0} {1, 2}`: each array after its shape, as in the `literal` of a custom call.
Literal ParseShapedLiteral(Scanner& in);

}  // namespace xjitc
