#include "ir/name_words.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace xjitc {

absl::string_view WithoutNumber(absl::string_view name) {
  size_t last = name.find_last_not_of("0123456789");
  return last != absl::string_view::npos && name[last] == '.' ? name.substr(0, last) : name;
}

std::string JoinWords(absl::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return absl::StrJoin(absl::StrSplit(spaced, ' ', absl::SkipEmpty()), "_");
}

}  // namespace xjitc
