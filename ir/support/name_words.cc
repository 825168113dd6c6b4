#include "ir/support/name_words.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Regex.h"

namespace xjitc {
namespace {

// The keywords of C and C++, the types that a header uses, and the macros of common headers and
// compilers that look like a model's names.
constexpr char kReservedWords[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char16_t char32_t"
    " char8_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default defined delete do double dynamic_cast else enum explicit "
    "export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile wchar_t while xor xor_eq"
    " int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t size_t"
    " B0 EOF I INFINITY NAN NULL complex errno imaginary linux noreturn stderr stdin stdout unix ";

// The families of macros in the standard headers. `T_MAX` and `M_1` are not among them.
constexpr char kReservedFamilies[] =
    "^(XJITC_.*|(FLT|DBL|LDBL|FP|FE|EXIT|SEEK|HUGE)_[A-Z0-9_]+"
    "|(U?INT(_LEAST|_FAST)?[0-9]*|U?INT(PTR|MAX)|[SUW]?CHAR|U?SHRT|U?L?LONG|S?SIZE|PTRDIFF|WINT"
    "|SIG_ATOMIC|RAND|PATH|NAME)_(MIN|MAX|WIDTH|BIT)"
    "|M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)[fl]?"
    "|BUFSIZ|CLOCKS_PER_SEC|EDOM|ERANGE|NDEBUG|math_errhandling)$";

}  // namespace

absl::string_view WithoutNumber(absl::string_view name) {
  size_t last = name.find_last_not_of("0123456789");
  return last != absl::string_view::npos && name[last] == '.' ? name.substr(0, last) : name;
}

std::string JoinWords(absl::string_view text) {
  std::string spaced(text);
  std::ranges::replace_if(spaced, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  return absl::StrJoin(absl::StrSplit(spaced, ' ', absl::SkipEmpty()), "_");
}

bool IsIdentifier(absl::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

bool IsDeclarable(absl::string_view name) {
  static const llvm::Regex families(kReservedFamilies);
  return IsIdentifier(name) && !absl::StrContains(kReservedWords, absl::StrCat(" ", name, " ")) &&
         !families.match({name.data(), name.size()});
}

}  // namespace xjitc
