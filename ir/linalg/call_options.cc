#include "ir/linalg/call_options.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace xjitc {

CallOptions::CallOptions(const Instruction& call) : call_(call) {
  for (absl::string_view entry : absl::StrSplit(call.backend_config, absl::ByAnyChar("{},"))) {
    std::pair<absl::string_view, absl::string_view> sides =
        absl::StrSplit(entry, absl::ByAnyChar("=:"));
    values_.emplace(absl::StripAsciiWhitespace(sides.first),
                    absl::StripAsciiWhitespace(sides.second));
  }
}

bool CallOptions::Flag(const std::string& name) {
  bool flag = false;
  if (!absl::SimpleAtob(values_[name], &flag)) Reject(name, "true or false");
  return flag;
}

int32_t CallOptions::Number(const std::string& name) {
  int32_t number = 0;
  if (!absl::SimpleAtoi(values_[name], &number)) Reject(name, "an integer");
  return number;
}

char CallOptions::Letter(const std::string& name, absl::string_view letters) {
  std::vector<std::string> allowed;
  for (char letter : letters) {
    if (values_[name] == std::to_string(letter)) return letter;
    allowed.push_back(absl::StrFormat("%d (%c)", letter, letter));
  }
  Reject(name, absl::StrJoin(allowed, " or "));
  return 0;
}

bool CallOptions::Choice(const std::string& flag, const std::string& name,
                         absl::string_view letters) {
  return Has(flag) ? Flag(flag) : Letter(name, letters) == letters[0];
}

void CallOptions::Reject(const std::string& name, absl::string_view expected) {
  status_.Update(ErrorAt(call_, "calls `%s`, whose `backend_config` must set `%s` to %s",
                         call_.as<CustomCallAttrs>().target, name, expected));
}

}  // namespace xjitc
