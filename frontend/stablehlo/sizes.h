// Symbolic sizes, as JAX writes them: `b`, `2*n + 1`, `floordiv(t^2, 4)`.

#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "ir/analysis/size_algebra.h"

namespace xjitc::stablehlo {

struct Size {
  int64_t formula =
      SizeAlgebra::kUnknown;  // So it stays if a symbol has none, or the expression is not valid.
  std::set<std::string> symbols;
};

// A symbol is a range of `algebra`, or one of `values`.
Size ParseSize(const std::string& expression, const std::map<std::string, int64_t>& values,
               SizeAlgebra& algebra);

// The sizes of each polymorphic argument, from the message of one of JAX's shape assertions. A bare
// module has them nowhere else.
std::vector<std::vector<std::string>> SizesInAssertion(absl::string_view message);

}  // namespace xjitc::stablehlo
