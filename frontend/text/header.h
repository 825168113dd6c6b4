// Parses what precedes a module's computations: the `HloModule` line and the source tables.

#pragma once

#include <optional>

#include "ir/hlo/module.h"
#include "ir/hlo/text/scanner.h"

namespace xjitc {

// The value of `entry_computation_layout`.
struct EntryLayout {
  size_t offset = 0;
  Shape parameters;  // As a tuple.
  Shape result;
};

// Both parts are optional.
std::optional<EntryLayout> ParseHeader(Scanner& in, Module& module);

}  // namespace xjitc
