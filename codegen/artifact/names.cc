#include "codegen/artifact/names.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "ir/support/name_words.h"
#include "llvm/Support/xxhash.h"

namespace xjitc {
namespace {

// Those of C, of POSIX and of glibc, outside any folder.
constexpr char kSystemHeaders[] =
    " aio aliases alloca ar argp argz assert byteswap complex cpio crypt ctype dirent dlfcn elf"
    " endian envz err errno error execinfo fcntl fenv float fmtmsg fnmatch fpu_control fstab fts "
    "ftw"
    " gconv getopt glob grp gshadow iconv ieee754 ifaddrs inttypes iso646 langinfo lastlog libgen"
    " libintl limits link locale malloc math mcheck memory mntent monetary mqueue netdb nl_types "
    "nss"
    " obstack paths poll printf proc_service pthread pty pwd re_comp regex resolv sched search"
    " semaphore setjmp sgtty shadow signal spawn stab stdalign stdarg stdatomic stdbit stdbool"
    " stdckdint stdio stdio_ext stdlib stdnoreturn string strings syscall sysexits syslog tar "
    "termio"
    " termios tgmath thread_db threads time ttyent uchar ucontext ulimit unistd utime utmp utmpx"
    " values wait wchar wctype wordexp ";

}  // namespace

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

std::string SignedProgramSymbol(const std::string& name, const Plan& plan) {
  std::string signature;
  for (const auto* arrays : {&plan.arguments, &plan.results}) {
    for (const PlannedArray& array : *arrays)
      signature += array.name + " " + array.shape.ToString();
    signature += ";";
  }
  for (const SizeRange& range : plan.sizes.ranges)
    absl::StrAppend(&signature, range.name, " ", range.low, " ", range.high, ";");
  return absl::StrCat(ProgramSymbol(name), "_",
                      absl::Hex(llvm::xxh3_64bits(signature), absl::kZeroPad16));
}

std::string ObjectFileName(const std::string& name, size_t module) {
  return module == 0 ? name + ".o" : absl::StrCat(name, ".", module, ".o");
}

std::string WeightFileName(const std::string& name) { return name + ".weights"; }

bool IsSystemHeader(const std::string& name) {
  return absl::StrContains(kSystemHeaders, " " + name + " ");
}

}  // namespace xjitc
