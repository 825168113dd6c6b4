// Recovers the name that a person chose from the one that JAX and XLA made of it.

#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace xjitc {

// XLA makes names unique by numbering them, as in "x.1".
absl::string_view WithoutNumber(absl::string_view name);

// The runs of letters and digits, joined by underscores: "p_0_w" for JAX's "p_0___w__".
std::string JoinWords(absl::string_view text);

}  // namespace xjitc
