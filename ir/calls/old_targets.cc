#include "ir/calls/old_targets.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace xjitc {
namespace {

struct OldTarget {
  absl::string_view prefix;
  absl::string_view types;  // The letters that may follow the prefix.
  absl::string_view name;
  // The option that each scalar sets, or `-` for a size. With `:LETTERS`, the scalar picks one.
  absl::string_view scalars;
  absl::string_view results;
};

// clang-format off
constexpr OldTarget kOldTargets[] = {
    {"blas_",   "sdcz", "trsm",  "side:RL uplo:UL trans_x:NTC diag:NU - - -", "0"},
    {"lapack_", "sdcz", "potrf", "lower - -",                                 "01"},
    {"lapack_", "sdcz", "getrf", "- - -",                                     "012"},
    {"lapack_", "sdcz", "geqrf", "- - - -",                                   "01"},
    {"lapack_", "sd",   "orgqr", "- - - - -",                                 "0"},
    {"lapack_", "cz",   "ungqr", "- - - - -",                                 "0"},
    {"lapack_", "sdcz", "gesdd", "full_matrices compute_uv - - - -",          "01234"},
    {"lapack_", "sd",   "syevd", "lower - -",                                 "012"},
    {"lapack_", "cz",   "heevd", "lower - -",                                 "012"},
    {"lapack_", "sd",   "geev",  "- - compute_left compute_right",            "---01234"},
    {"lapack_", "cz",   "geev",  "- - compute_left compute_right",            "--0123"},
    {"lapack_", "sd",   "gees",  "- - mode sort",                             "023145"},
    {"lapack_", "cz",   "gees",  "- - mode sort",                             "0-2134"},
    {"lapack_", "sdcz", "gehrd", "- low high - - -",                          "012"},
    {"lapack_", "sd",   "sytrd", "- lower - - -",                             "01234"},
    {"lapack_", "cz",   "hetrd", "- lower - - -",                             "01234"},
};
// clang-format on

const OldTarget* Find(absl::string_view target) {
  for (const OldTarget& old : kOldTargets) {
    for (char type : old.types) {
      if (target == absl::StrFormat("%s%c%s", old.prefix, type, old.name)) return &old;
    }
  }
  return nullptr;
}

// The value of the option that `scalar` sets.
std::optional<int64_t> OptionValue(Tensor scalar, absl::string_view letters) {
  if (scalar.opcode() != kConstant || !IsInteger(scalar.type()) || scalar.rank() != 0 ||
      scalar.attrs<ConstantAttrs>().elided) {
    return std::nullopt;
  }
  int64_t value = scalar.attrs<ConstantAttrs>().literal.GetInteger(0);
  if (letters.empty()) return value;
  if (value < 0 || value >= std::ssize(letters)) return std::nullopt;
  return letters[value];
}

}  // namespace

bool IsOldLapackTarget(absl::string_view target) { return Find(target) != nullptr; }

std::optional<UpgradedCall> UpgradeLapackCall(Tensor call) {
  absl::string_view target = call.attrs<CustomCallAttrs>().target;
  const OldTarget& old = *Find(target);
  UpgradedCall upgraded = {
      .target = absl::StrCat("lapack_", target.substr(old.prefix.size()), "_ffi"),
      .operands = call.operands(),
      .results = old.results};
  Tensors& operands = upgraded.operands;
  for (absl::string_view scalar : absl::StrSplit(old.scalars, ' ')) {
    if (operands.size() <= 1) return std::nullopt;
    std::pair<std::string, absl::string_view> option = absl::StrSplit(scalar, ':');
    if (option.first != "-") {
      std::optional<int64_t> value = OptionValue(operands.front(), option.second);
      if (!value) return std::nullopt;
      upgraded.options[option.first] = absl::StrCat(*value);
    }
    operands.erase(operands.begin());
  }
  // The factor of the right-hand side has moved from before the matrices to after them.
  if (old.name == "trsm") std::ranges::rotate(operands, operands.begin() + 1);
  return upgraded;
}

}  // namespace xjitc
