#include "cli/console.h"

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "llvm/Support/Process.h"

namespace xjitc {

absl::Status Print(absl::string_view text) {
  ShowProgress("");
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return Error("cannot write to standard output: %s", std::strerror(errno));
}

void Report(absl::string_view message) {
  ShowProgress("");
  absl::FPrintF(stderr, "%s\n", message);
}

void ShowProgress(absl::string_view line) {
  static bool is_shown = false;
  if (line.empty() && !is_shown) return;
  if (!llvm::sys::Process::StandardErrIsDisplayed()) return;
  absl::FPrintF(stderr, "\r\033[K%s", line);
  is_shown = !line.empty();
}

}  // namespace xjitc
