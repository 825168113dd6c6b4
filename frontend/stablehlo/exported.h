// Reads the FlatBuffer in which `jax.export` wraps a module.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/hlo/element_type.h"
#include "ir/support/dims.h"
#include "ir/support/error.h"

namespace xjitc::stablehlo {

struct Exported {
  struct Argument {
    ElementType type;
    std::vector<std::string> sizes;  // Numbers, or expressions such as `2*n + 1`.
  };

  absl::string_view module;  // Bytecode, inside the file.
  std::vector<std::string> platforms;
  std::vector<Argument> arguments;  // Of the function.
  Dims kept;                        // Which of them the module takes.
};

// `kNotFound` if the bytes are no such file.
absl::StatusOr<Exported> ReadExported(const Source& file);

}  // namespace xjitc::stablehlo
