#include "frontend/parse_input.h"

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "frontend/diagnostics.h"
#include "frontend/mlir/read_bytecode.h"
#include "frontend/proto_reader.h"
#include "frontend/stablehlo/read_stablehlo.h"
#include "frontend/text_parser.h"
#include "ir/hlo/text/syntax.h"

namespace xjitc {
namespace {

constexpr absl::string_view kTextFormat = "text";
constexpr absl::string_view kByteOrderMark = "\xEF\xBB\xBF";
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

// The position of the byte that shows `bytes` to be no text, if there is one.
std::optional<size_t> FindControlByte(absl::string_view bytes) {
  if (absl::StartsWith(bytes, "HloModule")) return std::nullopt;
  for (size_t i = 0; i < std::min(bytes.size(), kSniffedBytes); ++i) {
    if (absl::ascii_iscntrl(bytes[i]) && !absl::ascii_isspace(bytes[i])) return i;
  }
  return std::nullopt;
}

void UnifyLineEnds(std::string& text) {
  if (!absl::StrContains(text, '\r')) return;
  if (absl::StrContains(text, '\n')) {
    std::erase(text, '\r');
  } else {
    std::ranges::replace(text, '\r', '\n');
  }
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

// `#alias = ...`, `!alias = ...`, `module @name`, `module attributes`, `module { func.func`,
// `func.func` or `"builtin.module"`
bool IsMlirText(absl::string_view text) {
  absl::string_view word = TakeWord(text);
  if (word == "module" && absl::ConsumePrefix(&text, "{")) word = TakeWord(text);
  if (word == "module") return absl::StartsWith(text, "@") || TakeWord(text) == "attributes";
  return word == "func.func" || word == "sdy.mesh" ||
         (word.empty() &&
          (absl::StartsWith(text, "!") || absl::StartsWith(text, "\"builtin.module") ||
           absl::StartsWith(text, "\"func.func")));
}

absl::StatusOr<ModuleGroup> ParseBinary(Source source, size_t control_byte,
                                        absl::string_view format, const ImportOptions& options) {
  if (format.empty()) {
    absl::StatusOr<ModuleGroup> group = ReadStablehloBytes(source, options);
    if (!absl::IsNotFound(group.status())) return group;
  }
  absl::string_view bytes = source.text;
  Location file = WholeFile(source.name);
  Diagnostic refusal =
      absl::StrContains(bytes, mlir::kBytecodeMagic)
          ? ErrorAt(file, "this holds MLIR bytecode, but is no whole file of `jax.export`")
          : ErrorAt(
                file,
                "this is neither text, nor MLIR bytecode, nor a whole proto that holds a module")
                .Hint("line %d has the control character 0x%02x, which text cannot have",
                      std::ranges::count(bytes.substr(0, control_byte), '\n') + 1,
                      bytes[control_byte]);
  absl::StatusOr<ModuleGroup> group = ParseProto(std::move(source), ProtoEncoding::kBinary, format);
  if (absl::IsNotFound(group.status())) return refusal;
  return group;
}

}  // namespace

std::vector<std::string> InputFormats() {
  std::vector<std::string> formats = ModuleMessages();
  formats.emplace(formats.begin(), kTextFormat);
  return formats;
}

absl::StatusOr<ModuleGroup> ParseInput(Source source, absl::string_view format,
                                       const ImportOptions& options) {
  if (!format.empty() && std::ranges::count(InputFormats(), format) == 0) {
    return Error("`%s` is not an input format", format)
        .Hint("the formats are %s", absl::StrJoin(InputFormats(), ", "));
  }
  std::string& text = source.text;
  if (absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF")) {
    return ErrorAt(WholeFile(source.name), "this text is UTF-16").Hint("save it as UTF-8");
  }
  if (absl::StartsWith(text, kByteOrderMark)) text.erase(0, kByteOrderMark.size());

  if (std::optional<size_t> control = FindControlByte(text); control && format != kTextFormat) {
    return ParseBinary(std::move(source), *control, format, options);
  }
  UnifyLineEnds(text);
  if (format.empty() && IsMlirText(text)) return ParseStablehloText(std::move(source), options);
  if (format.empty() ? IsTextProto(text) : format != kTextFormat) {
    return ParseProto(std::move(source), ProtoEncoding::kText, format);
  }
  return ParseText(std::move(source));
}

}  // namespace xjitc
