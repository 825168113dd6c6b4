#include "codegen/artifact/names.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ir/name_words.h"

namespace xjitc {
namespace {

// The keywords of C and C++, the types that a header uses, and the macros of common headers and
// compilers that look like a model's names.
constexpr char kReservedWords[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t"
    " char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile wchar_t while xor xor_eq"
    " int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t"
    " B0 EOF I INFINITY NAN NULL complex errno imaginary linux noreturn stderr stdin stdout unix ";

bool IsIdentifier(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

class NameSet {
 public:
  std::string Claim(absl::string_view wish, const std::string& fallback) {
    std::string name = JoinWords(wish);
    if (!IsIdentifier(name)) name = fallback;
    if (!IsDeclarable(name)) name += "_value";
    std::string unique = name;
    while (!taken_.insert(unique).second) unique = absl::StrCat(name, "_", 1 + ++repeats_[name]);
    return unique;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> repeats_;
};

}  // namespace

bool IsDeclarable(absl::string_view name) {
  return IsIdentifier(name) && !absl::StartsWith(name, "XJITC_") &&
         !absl::StrContains(kReservedWords, absl::StrCat(" ", name, " "));
}

std::string ProgramName(absl::string_view text) {
  constexpr size_t kMaxLength = 200;  // Its files must fit a file system's limit.
  std::string name(text.substr(0, kMaxLength));
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  if (name.find_first_not_of('_') == std::string::npos) return "model";
  // These would clash with the runtime, or hide a header that it includes.
  bool clashes = name == "xjitc" || name.starts_with("xjitc_") || name == "stddef" ||
                 name == "stdint" || name == "features";
  return clashes || !IsIdentifier(name) ? "model_" + name : name;
}

std::string ProgramSymbol(const std::string& name) { return name + "_program"; }

std::string ObjectFileName(const std::string& name, size_t module) {
  return module == 0 ? name + ".o" : absl::StrCat(name, ".", module, ".o");
}

ArrayNames NameArrays(const Plan& plan) {
  NameSet set;
  ArrayNames names;
  for (const PlannedArray& argument : plan.arguments) {
    names.arguments.push_back(
        set.Claim(WithoutNumber(argument.name), absl::StrCat("argument_", names.arguments.size())));
  }
  // JAX names no results: theirs are the numbered names of the last ops, which say nothing.
  for (const PlannedArray& result : plan.results) {
    std::string fallback =
        plan.results.size() == 1 ? "result" : absl::StrCat("result_", names.results.size());
    bool is_named = WithoutNumber(result.name) == result.name;
    names.results.push_back(set.Claim(is_named ? result.name : fallback, fallback));
  }
  return names;
}

}  // namespace xjitc
