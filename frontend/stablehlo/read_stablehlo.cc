#include "frontend/stablehlo/read_stablehlo.h"

#include "absl/strings/match.h"
#include "frontend/mlir/parse_text.h"
#include "frontend/mlir/read_bytecode.h"
#include "frontend/stablehlo/import_module.h"
#include "ir/analysis/verifier.h"

namespace xjitc {
namespace {

absl::StatusOr<ModuleGroup> Import(mlir::Document& document, const stablehlo::Exported* exported,
                                   const ImportOptions& options) {
  ModuleGroup group;
  ASSIGN_OR_RETURN(group.modules.emplace_back(),
                   stablehlo::ImportModule(document, exported, options));
  group.name = group.modules[0].name;
  RETURN_IF_ERROR(Verify(group));
  return group;
}

}  // namespace

absl::StatusOr<ModuleGroup> ParseStablehloText(Source source, const ImportOptions& options) {
  mlir::Document document;
  RETURN_IF_ERROR(mlir::ParseText(std::move(source), document));
  return Import(document, nullptr, options);
}

absl::StatusOr<ModuleGroup> ReadStablehloBytes(Source& source, const ImportOptions& options) {
  std::optional<stablehlo::Exported> exported;
  if (!absl::StartsWith(source.text, mlir::kBytecodeMagic)) {
    ASSIGN_OR_RETURN(exported, stablehlo::ReadExported(source));
  }
  mlir::Document document;
  RETURN_IF_ERROR(mlir::ReadBytecode(exported ? exported->module : absl::string_view(source.text),
                                     source.name, document));
  return Import(document, exported ? &*exported : nullptr, options);
}

}  // namespace xjitc
