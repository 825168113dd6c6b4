// The arguments of the program that a module stands for: their names, and their sizes once those
// are fixed. They are the exported function's, which `main` may not have all of.

#pragma once

#include "frontend/stablehlo/exported.h"
#include "frontend/stablehlo/import_options.h"
#include "frontend/stablehlo/importer.h"

namespace xjitc::stablehlo {

struct Argument {
  Shape shape;
  std::string path;                // Empty if it has no name.
  std::vector<std::string> sizes;  // Expressions, for at least those that are symbolic.
  std::optional<size_t> in_main;   // Absent if JAX dropped it as unused.
  Dims formulas;                   // Of its dimensions, if one is ranged. `shape` has the bounds.
};

// `exported` is null for a bare module. The index of a platform is no argument of an exported
// function. Symbolic sizes are left as `Shape::kUnbounded`.
absl::StatusOr<std::vector<Argument>> ListArguments(Importer& importer, const mlir::Operation& main,
                                                    const Exported* exported);

// Gives the module the attributes that name its arguments.
void NameArguments(const std::vector<Argument>& arguments, Module& module);

// Fixes or bounds each symbolic size, and notes in `module` which of the options' that took. Gives
// the algebra of the ranged ones, and tells `options.ranged` how to find them from the arguments.
absl::StatusOr<SizeAlgebra> FixSizes(std::vector<Argument>& arguments, const ImportOptions& options,
                                     Module& module);

}  // namespace xjitc::stablehlo
