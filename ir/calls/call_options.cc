#include "ir/calls/call_options.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "ir/mlir/parse_attribute.h"

namespace xjitc {

CallOptions::CallOptions(const Instruction& call) : call_(call) {
  // The brackets let a bare list, such as `1,0,100`, read as one attribute.
  mlir::Pool pool;
  const mlir::Attribute* list = mlir::ParseAttribute("[" + call.backend_config + "]", pool);
  if (list == nullptr || list->fields.empty()) return;
  first_number_ = list->At(0)->AsInteger();
  for (const auto& [name, value] : list->At(0)->fields) {
    std::optional<int64_t> number = value->AsInteger();
    values_[name] = number ? std::to_string(*number) : value->text;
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

std::optional<int64_t> ReductionDimension(const Instruction& call) {
  CallOptions options(call);
  int64_t dimension = options.Has("reduction_dim") ? options.Number("reduction_dim") : 0;
  return options.status().ok() && dimension >= 0 ? std::optional(dimension) : std::nullopt;
}

}  // namespace xjitc
