#include "frontend/text_parser.h"

#include "absl/strings/match.h"
#include "frontend/canonical.h"
#include "frontend/text/computations.h"
#include "frontend/text/header.h"
#include "frontend/text/shapes.h"
#include "ir/verifier.h"

namespace xjitc {
namespace {

// Drops a byte-order mark, and the carriage returns of CRLF line ends.
void Clean(std::string& text) {
  constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (absl::StartsWith(text, kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  if (absl::StrContains(text, "\r\n")) std::erase(text, '\r');
}

bool AtMlir(const Scanner& in) {
  absl::string_view word = in.PeekWord();
  if (word == "module")
    return in.PeekSecond() == '@' || in.PeekSecond() == 'a' || in.PeekSecond() == '{';
  return in.Peek() == '#' || word == "func.func";
}

Module ParseModule(Scanner& in) {
  Module module{.location = in.LocationOf(in.offset())};
  std::optional<EntryLayout> layout = ParseHeader(in, module);
  if (AtShape(in) || in.PeekSecond() == '=' || in.PeekWord() == "ROOT") {
    ParseBareInstructions(in, module);
  } else {
    ParseComputations(in, module);
  }
  if (!in.ok()) return module;
  if (module.name.empty()) module.name = "module_" + module.entry().name;
  if (layout)
    in.Check(layout->offset, ApplyEntryLayout(module, layout->parameters, layout->result));
  return module;
}

}  // namespace

absl::StatusOr<ModuleGroup> ParseText(Source source) {
  Clean(source.text);
  Scanner in(std::make_shared<const Source>(std::move(source)));
  if (in.AtEnd()) return ErrorAt(in.LocationOf(Location::kWholeFile), "the file holds no HLO");
  if (AtMlir(in)) {
    return ErrorAt(in.LocationOf(in.offset()), "this is StableHLO or other MLIR, not HLO")
        .Hint(
            "in JAX, export with "
            "`jax.jit(f).lower(*args).compiler_ir(\"hlo\").as_serialized_hlo_module_proto()`");
  }
  ModuleGroup group;
  if (in.AcceptWord("HloModuleGroup")) group.name = std::string(in.Name("the group's name"));
  do {
    group.modules.push_back(ParseModule(in));
  } while (!in.AtEnd());
  RETURN_IF_ERROR(in.status());
  if (group.name.empty()) group.name = group.modules[0].name;
  RETURN_IF_ERROR(Verify(group));
  return group;
}

}  // namespace xjitc
