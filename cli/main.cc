// The `xjitc` program.

#include <csignal>

#include "cli/command_line.h"

int main(int argc, char** argv) {
  // A file that passes the size limit is then an error to report, as a full disk is.
  sigset_t file_too_large;
  sigemptyset(&file_too_large);
  sigaddset(&file_too_large, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &file_too_large, nullptr);
  return xjitc::RunCommandLine(argc, argv);
}
