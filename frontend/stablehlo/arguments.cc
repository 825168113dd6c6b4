#include "frontend/stablehlo/arguments.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "frontend/stablehlo/sizes.h"
#include "ir/hlo/signature.h"

namespace xjitc::stablehlo {
namespace {

bool IsSymbolic(const Argument& argument) {
  return Contains(argument.shape.dims, Shape::kUnbounded);
}

// A polymorphic `main` only checks sizes, and passes its arguments to the function that names them.
std::string PathOf(Importer& importer, const mlir::Region& body, mlir::ValueId id) {
  const mlir::Document& document = importer.document();
  if (std::string own = NameIn(document[id].origin); !own.empty()) return own;
  for (const mlir::Operation& call : body.operations) {
    const mlir::Operation* callee = importer.FindSymbol(TextOf(call.attributes, "callee"));
    if (call.name != "func.call" || callee == nullptr || callee->regions.empty()) continue;
    if (TextOf(callee->attributes, "sym_name") != "_wrapped_jax_export_main") continue;
    const std::vector<mlir::ValueId>& inner = callee->regions[0].arguments;
    size_t position = std::ranges::find(call.operands, id) - call.operands.begin();
    if (position < std::min(inner.size(), call.operands.size()))
      return NameIn(document[inner[position]].origin);
  }
  return "";
}

void FindSizesInAssertions(const mlir::Region& body, std::vector<Argument>& arguments) {
  for (const mlir::Operation& operation : body.operations) {
    std::vector<std::vector<std::string>> shapes =
        SizesInAssertion(TextOf(operation.attributes, "error_message"));
    if (std::ssize(shapes) != std::ranges::count_if(arguments, IsSymbolic)) continue;
    auto next = shapes.begin();
    for (Argument& argument : arguments) {
      if (IsSymbolic(argument)) argument.sizes = *next++;
    }
    return;
  }
}

// Before the function's own come the platform's index, if there are several, and tokens.
absl::StatusOr<std::vector<Argument>> AsExported(std::vector<Argument> own,
                                                 const Exported& exported,
                                                 const Location& location) {
  size_t skipped = exported.platforms.size() > 1 ? 1 : 0;
  if (own.size() < skipped + exported.kept.size())
    return ErrorAt(location, "`main` has fewer arguments than the exported function keeps");
  auto kept = own.end() - std::ssize(exported.kept);
  std::vector<Argument> arguments(own.begin() + static_cast<int64_t>(skipped), kept);
  for (int64_t i = 0; i < std::ssize(exported.arguments); ++i) {
    const auto& [type, sizes] = exported.arguments[i];
    bool is_kept = std::ranges::binary_search(exported.kept, i);
    arguments.push_back(
        is_kept ? *kept++ : Argument{Shape::Array(type, Dims(sizes.size(), Shape::kUnbounded))});
    arguments.back().sizes = sizes;
  }
  return arguments;
}

// Of each argument that is an array.
std::vector<NamedArray> NamedArrays(const std::vector<Argument>& arguments) {
  Module module;
  Builder entry(module, "main");
  for (size_t i = 0; i < arguments.size(); ++i)
    entry.Parameter(arguments[i].shape, absl::StrCat("argument_", i));
  module.entry_id = entry.Finish(entry.Add({.opcode = kMakeTuple}));
  NameArguments(arguments, module);
  return SignatureOf({.modules = {std::move(module)}}).arguments;
}

struct SymbolicDimension {
  Argument& argument;
  std::string argument_name;
  int64_t dimension;
  std::string expression;
  std::set<std::string> symbols;
};

// A size that the module does not name goes by its place.
std::vector<SymbolicDimension> ListSymbolic(std::vector<Argument>& arguments) {
  std::vector<NamedArray> named = NamedArrays(arguments);
  std::vector<SymbolicDimension> all;
  size_t next = 0;
  for (Argument& argument : arguments) {
    for (int64_t d = 0; d < argument.shape.rank(); ++d) {
      if (argument.shape.dims[d] != Shape::kUnbounded) continue;
      std::string text = d < std::ssize(argument.sizes) ? argument.sizes[d]
                                                        : absl::StrCat(named[next].name, ".", d);
      SizeAlgebra none;
      all.push_back({argument, named[next].name, d, text, ParseSize(text, {}, none).symbols});
    }
    next += argument.shape.Arrays().size();
  }
  return all;
}

// JAX makes sure that the sizes can be found one by one.
std::vector<RangedSizes::Clue> FindClues(const std::vector<SymbolicDimension>& dimensions,
                                         const std::vector<SizeRange>& ranges) {
  std::vector<RangedSizes::Clue> clues;
  for (size_t round = 0; round < ranges.size(); ++round) {
    for (const SymbolicDimension& candidate : dimensions) {
      Dims open = Sequence(0, std::ssize(ranges));
      std::erase_if(open, [&](int64_t size) {
        return !candidate.symbols.contains(ranges[size].name) ||
               std::ranges::count(clues, size, &RangedSizes::Clue::size) > 0;
      });
      if (open.size() != 1 || absl::StrContains(candidate.expression, '(')) continue;
      clues.push_back({open[0], candidate.argument_name, candidate.dimension});
    }
  }
  return clues;
}

void Evaluate(const SymbolicDimension& symbolic, const ImportOptions& options,
              SizeAlgebra& algebra) {
  int64_t formula = ParseSize(symbolic.expression, options.sizes, algebra).formula;
  if (formula == SizeAlgebra::kUnknown) return;
  Argument& argument = symbolic.argument;
  if (!algebra.AsConstant(formula)) {
    if (!algebra.Range(formula).Within(0, INT32_MAX)) return;
    argument.formulas.resize(argument.shape.rank(), SizeAlgebra::kUnknown);
    argument.formulas[symbolic.dimension] = formula;
  }
  argument.shape.dims[symbolic.dimension] = algebra.Range(formula).max;
}

// The module's own assertions then check that these sizes agree with each other.
absl::Status TakeFromExamples(std::vector<Argument>& arguments, const ImportOptions& options) {
  std::vector<Argument> asked = arguments;
  for (auto& [shape, path, sizes, in_main, formulas] : asked) {
    for (size_t d = 0; d < formulas.size(); ++d) {
      if (formulas[d] != SizeAlgebra::kUnknown) shape.dims[d] = Shape::kUnbounded;
    }
  }
  ASSIGN_OR_RETURN(std::vector<std::optional<Dims>> examples, options.examples(NamedArrays(asked)));
  size_t next = 0;
  for (Argument& argument : arguments) {
    for (size_t d = 0; d < argument.shape.dims.size() && examples[next]; ++d) {
      if (argument.shape.dims[d] == Shape::kUnbounded)
        argument.shape.dims[d] = (*examples[next])[d];
    }
    next += argument.shape.Arrays().size();
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Argument>> ListArguments(Importer& importer, const mlir::Operation& main,
                                                    const Exported* exported) {
  const mlir::Region& body = main.regions[0];
  std::vector<Argument> arguments;
  for (mlir::ValueId id : body.arguments) {
    ASSIGN_OR_RETURN(Shape shape, ShapeOf(*importer.document()[id].type, main));
    arguments.push_back({.shape = std::move(shape),
                         .path = PathOf(importer, body, id),
                         .in_main = arguments.size()});
  }
  if (exported != nullptr) return AsExported(std::move(arguments), *exported, main.location);
  FindSizesInAssertions(body, arguments);
  return arguments;
}

void NameArguments(const std::vector<Argument>& arguments, Module& module) {
  size_t next = 0;
  for (const Argument& argument : arguments) {
    if (argument.shape.is_array() && !argument.path.empty())
      module.frontend_attributes[absl::StrCat(kArgumentAttribute, next)] = argument.path;
    next += argument.shape.Arrays().size();
  }
}

absl::StatusOr<SizeAlgebra> FixSizes(std::vector<Argument>& arguments, const ImportOptions& options,
                                     Module& module) {
  if (std::ranges::none_of(arguments, IsSymbolic)) return SizeAlgebra();
  std::vector<SymbolicDimension> dimensions = ListSymbolic(arguments);
  std::set<std::string> open;
  for (const SymbolicDimension& symbolic : dimensions)
    open.insert(symbolic.symbols.begin(), symbolic.symbols.end());
  for (const auto& [name, size] : options.sizes) {
    if (open.erase(name) > 0)
      module.frontend_attributes[kSizeAttribute + name] = absl::StrCat(size);
  }
  std::vector<SizeRange> ranges;
  for (const auto& [name, range] : options.ranges) {
    if (open.erase(name) == 0) continue;
    module.frontend_attributes[kSizeAttribute + name] = absl::StrCat(range.min, "..", range.max);
    ranges.push_back({name, range.min, range.max});
  }
  if (ranges.size() > SizeAlgebra::kMaxRanges) {
    return ErrorAt(module.location, "`%s` has more than the limit of %d ranged sizes", module.name,
                   SizeAlgebra::kMaxRanges);
  }
  SizeAlgebra algebra(ranges);
  for (const SymbolicDimension& symbolic : dimensions) Evaluate(symbolic, options, algebra);
  if (!open.empty() && options.examples) RETURN_IF_ERROR(TakeFromExamples(arguments, options));
  if (std::ranges::none_of(arguments, IsSymbolic)) {
    for (Argument& argument : arguments) {
      for (size_t d = 0; d < argument.formulas.size(); ++d) {
        if (argument.formulas[d] == SizeAlgebra::kUnknown)
          argument.formulas[d] = algebra.Constant(argument.shape.dims[d]);
      }
    }
    if (!ranges.empty()) options.ranged->clues = FindClues(dimensions, ranges);
    return algebra;
  }
  if (open.empty())
    return ErrorAt(module.location,
                   "with these values, a symbolic size of `%s` is too large or not defined",
                   module.name);
  return ErrorAt(module.location, "`%s` has symbolic sizes without a value: %s", module.name,
                 absl::StrJoin(open, ", "))
      .Hint("fix each, as in `--dim %1$s=8`, or give it a range, as in `--dim %1$s=1..64`",
            *open.begin());
}

}  // namespace xjitc::stablehlo
