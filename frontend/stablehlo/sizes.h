// Symbolic sizes, as JAX writes them: `b`, `2*n + 1`, `floordiv(t^2, 4)`.

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace xjitc::stablehlo {

struct Size {
  std::optional<int64_t> value;  // Absent if a symbol has none, or the expression is not valid.
  std::set<std::string> symbols;
};

Size EvaluateSize(const std::string& expression, const std::map<std::string, int64_t>& values);

// The sizes of each polymorphic argument, from the message of one of JAX's shape assertions. A bare
// module has them nowhere else.
std::vector<std::vector<std::string>> SizesInAssertion(absl::string_view message);

}  // namespace xjitc::stablehlo
