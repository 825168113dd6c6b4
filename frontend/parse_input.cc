#include "frontend/parse_input.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontend/diagnostics.h"
#include "frontend/proto_reader.h"
#include "frontend/text_parser.h"
#include "ir/text/syntax.h"

namespace xjitc {
namespace {

constexpr absl::string_view kTextFormat = "text";
constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr absl::string_view kMlirBytecode = "ML\xEFR";
// A binary proto has a tag or a length that is a control character well within so many bytes.
constexpr size_t kSniffedBytes = 4096;

// `text` from its first token on. Comments are those of text protos (`#`) and of HLO and MLIR.
absl::string_view SkipBlanks(absl::string_view text) {
  while (true) {
    text = absl::StripLeadingAsciiWhitespace(text);
    if (!absl::StartsWith(text, "#") && !absl::StartsWith(text, "//")) return text;
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
}

// Removes a word and the blanks around it from the front of `text`.
absl::string_view TakeWord(absl::string_view& text) {
  text = SkipBlanks(text);
  absl::string_view word =
      text.substr(0, std::ranges::find_if_not(text, IsNameCharacter) - text.begin());
  text = SkipBlanks(text.substr(word.size()));
  return word;
}

bool IsBinary(absl::string_view text) {
  auto is_control = [](char c) { return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c); };
  return std::ranges::any_of(text.substr(0, kSniffedBytes), is_control) &&
         !absl::StartsWith(text, "HloModule");
}

// `name: "m"` or `hlo_module { name: "m"`, which is never how HLO text starts.
bool IsTextProto(absl::string_view text) {
  while (!TakeWord(text).empty()) {
    bool has_colon = absl::ConsumePrefix(&text, ":");
    text = SkipBlanks(text);
    if (!absl::ConsumePrefix(&text, "{")) return has_colon;
  }
  return false;
}

// `module @name`, `module attributes`, `module { func.func`, `func.func` or `"builtin.module"`
bool IsMlirText(absl::string_view text) {
  absl::string_view word = TakeWord(text);
  if (word != "module") return word == "func.func" || absl::StartsWith(text, "\"builtin.module");
  absl::ConsumePrefix(&text, "{");
  absl::string_view next = TakeWord(text);
  return absl::StartsWith(text, "@") || next == "attributes" || next == "func.func";
}

Diagnostic RefuseMlir(const Location& location) {
  return ErrorAt(location, "this is StableHLO or other MLIR, not HLO")
      .Hint("in JAX, export with `%s`", kJaxExportCall);
}

}  // namespace

std::vector<std::string> InputFormats() {
  std::vector<std::string> formats = ModuleMessages();
  formats.emplace(formats.begin(), kTextFormat);
  return formats;
}

absl::StatusOr<ModuleGroup> ParseInput(Source source, absl::string_view format) {
  if (!format.empty() && std::ranges::count(InputFormats(), format) == 0) {
    return Error("`%s` is not an input format", format)
        .Hint("the formats are %s", absl::StrJoin(InputFormats(), ", "));
  }
  std::string& text = source.text;
  Location file = WholeFile(source.name);
  if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF")) {
    return ErrorAt(file, "this text is UTF-16").Hint("save it as UTF-8");
  }
  if (absl::StartsWith(text, kByteOrderMark)) text.erase(0, kByteOrderMark.size());

  if (format != kTextFormat && IsBinary(text)) {
    // `jax.export` wraps the bytecode in a format of its own.
    bool holds_mlir = absl::StrContains(text, kMlirBytecode);
    absl::StatusOr<ModuleGroup> group =
        ParseProto(std::move(source), ProtoEncoding::kBinary, format);
    if (holds_mlir && absl::IsNotFound(group.status())) return RefuseMlir(file);
    return group;
  }
  if (IsMlirText(text)) {
    size_t offset = text.size() - SkipBlanks(text).size();
    return RefuseMlir({std::make_shared<const Source>(std::move(source)), offset});
  }
  if (format.empty() ? IsTextProto(text) : format != kTextFormat) {
    return ParseProto(std::move(source), ProtoEncoding::kText, format);
  }
  return ParseText(std::move(source));
}

}  // namespace xjitc
