// Writes an attribute as the text that HLO keeps in a `backend_config` or a frontend attribute.

#pragma once

#include <optional>
#include <string>

#include "ir/mlir/attribute.h"

namespace xjitc::mlir {

// Nothing if it holds a type or an opaque part, or is too large or too deep.
std::optional<std::string> PrintAttribute(const Attribute& attribute);

std::string Quoted(absl::string_view text);

}  // namespace xjitc::mlir
