// Recovers the name that a person chose from the one that JAX and XLA made of it, and says whether
// C can use it.

#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace xjitc {

// XLA makes names unique by numbering them, as in "x.1".
absl::string_view WithoutNumber(absl::string_view name);

// The runs of letters and digits, joined by underscores: "p_0_w" for JAX's "p_0___w__".
std::string JoinWords(absl::string_view text);

bool IsIdentifier(absl::string_view name);

// Whether C and C++ both let a program that includes the standard headers declare `name`.
bool IsDeclarable(absl::string_view name);

}  // namespace xjitc
