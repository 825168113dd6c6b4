#include "frontend/stablehlo/arguments.h"

#include <algorithm>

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

// Gives the symbols that have no value. A size that the module does not name goes by its place.
std::set<std::string> Evaluate(std::vector<Argument>& arguments,
                               const std::map<std::string, int64_t>& values, Module& module) {
  std::vector<NamedArray> named = NamedArrays(arguments);
  std::set<std::string> open;
  size_t next = 0;
  for (auto& [shape, path, sizes, in_main] : arguments) {
    for (size_t i = 0; i < shape.dims.size(); ++i) {
      if (shape.dims[i] != Shape::kUnbounded) continue;
      Size size = EvaluateSize(i < sizes.size() ? sizes[i] : absl::StrCat(named[next].name, ".", i),
                               values);
      shape.dims[i] = size.value.value_or(Shape::kUnbounded);
      for (const std::string& symbol : size.symbols) {
        if (!values.contains(symbol)) open.insert(symbol);
        if (values.contains(symbol))
          module.frontend_attributes[kSizeAttribute + symbol] = absl::StrCat(values.at(symbol));
      }
    }
    next += shape.Arrays().size();
  }
  return open;
}

// The module's own assertions then check that these sizes agree with each other.
absl::Status TakeFromExamples(std::vector<Argument>& arguments, const ImportOptions& options) {
  ASSIGN_OR_RETURN(std::vector<std::optional<Dims>> examples,
                   options.examples(NamedArrays(arguments)));
  size_t next = 0;
  for (Argument& argument : arguments) {
    if (IsSymbolic(argument)) argument.shape.dims = examples[next].value_or(argument.shape.dims);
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

absl::Status FixSizes(std::vector<Argument>& arguments, const ImportOptions& options,
                      Module& module) {
  if (std::ranges::none_of(arguments, IsSymbolic)) return absl::OkStatus();
  std::set<std::string> open = Evaluate(arguments, options.sizes, module);
  if (!open.empty() && options.examples) RETURN_IF_ERROR(TakeFromExamples(arguments, options));
  if (std::ranges::none_of(arguments, IsSymbolic)) return absl::OkStatus();
  if (open.empty())
    return ErrorAt(module.location,
                   "with these values, a symbolic size of `%s` is too large or not defined",
                   module.name);
  return ErrorAt(module.location, "`%s` has symbolic sizes without a value: %s", module.name,
                 absl::StrJoin(open, ", "))
      .Hint("fix each, as in `--dim %s=8`", *open.begin());
}

}  // namespace xjitc::stablehlo
