// Make takes `a=b: c` and `a: b=c` for assignments, and has no escape for `=` that Ninja knows too.
// But a variable's name is one word, so after the colon it is enough that another word comes first.
// Before the colon the sign must come out of a function; with `deps = gcc`, Ninja ignores that
// part.

#include "cli/depfile.h"

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "llvm/Support/FileSystem.h"

namespace xjitc {
namespace {

absl::StatusOr<std::string> Word(const std::string& path) {
  if (path.find_first_of("\n\r\t;|") != std::string::npos) {
    return Error("a depfile cannot name `%s`, which has a line break, a tab, `;` or `|` in it",
                 absl::Utf8SafeCHexEscape(path));
  }
  // The word must not start as the operator of an assignment does, such as `+=`.
  std::string word = path.find('=') < 3 && !path.starts_with('/') ? "./" : "";
  size_t backslashes = 0;  // Those right before an escape are doubled.
  for (char c : path) {
    if (c == ' ' || c == '#' || c == ':') word.append(backslashes + 1, '\\');
    word.append(c == '$' ? 2 : 1, c);
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return word;
}

}  // namespace

absl::StatusOr<std::string> DepfileRule(const std::string& target,
                                        std::vector<std::string> inputs) {
  std::erase(inputs, "-");
  if (!inputs.empty() && absl::StrContains(inputs[0], '=')) {
    inputs.insert(inputs.begin(), llvm::sys::fs::getMainExecutable("xjitc", nullptr));
  }
  ASSIGN_OR_RETURN(std::string rule, Word(target));
  rule = absl::StrReplaceAll(rule, {{"=", "$(strip =)"}}) + ":";
  for (const std::string& input : inputs) {
    ASSIGN_OR_RETURN(std::string word, Word(input));
    rule += " " + word;
  }
  return rule + "\n";
}

}  // namespace xjitc
