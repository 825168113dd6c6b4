#include "ir/support/error.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace xjitc {
namespace {

// A line of HLO can hold megabytes of constants, so only this much is shown around the caret.
constexpr size_t kContextBytes = 100;

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// `line`, cut to what lies near byte `column`, and below it a caret.
std::string Excerpt(absl::string_view line, size_t column) {
  size_t begin = column > kContextBytes ? column - kContextBytes : 0;
  size_t end = std::min(line.size(), column + kContextBytes);
  while (begin > 0 && !StartsCharacter(line[begin])) --begin;
  while (end < line.size() && !StartsCharacter(line[end])) ++end;
  std::string indent(begin > 0 ? 3 : 0, ' ');
  for (char byte : line.substr(begin, column - begin)) {
    if (StartsCharacter(byte)) indent += byte == '\t' ? '\t' : ' ';
  }
  return absl::StrFormat("%s%s%s\n%s^", begin > 0 ? "..." : "", line.substr(begin, end - begin),
                         end < line.size() ? "..." : "", indent);
}

}  // namespace

Diagnostic::Diagnostic(const Location& location, absl::string_view severity,
                       absl::string_view message) {
  const Source* source = location.source.get();
  if (source == nullptr || location.offset > source->text.size()) {
    text_ = absl::StrFormat("%s: %s: %s", source ? source->name : "xjitc", severity, message);
    return;
  }
  absl::string_view text = source->text;
  absl::string_view before = text.substr(0, location.offset);
  size_t line_begin = before.rfind('\n') + 1;
  size_t line_end = text.find_first_of("\r\n", location.offset);
  absl::string_view line = text.substr(line_begin, line_end - line_begin);
  size_t column = location.offset - line_begin;
  text_ =
      absl::StrFormat("%s:%d:%d: %s: %s\n%s", source->name, std::ranges::count(before, '\n') + 1,
                      column + 1, severity, message, Excerpt(line, column));
}

void ReportBug(absl::string_view message) {
  absl::FPrintF(stderr, "xjitc: internal error: %s\nThis is a bug in xjitc.\n", message);
  std::abort();
}

}  // namespace xjitc
