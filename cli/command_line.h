// Parses the command line, and runs the command that it names.

#pragma once

namespace xjitc {

// Gives the exit status: 0 for success, 1 for bad input or a failed comparison, and 2 for an
// unknown or missing flag.
int RunCommandLine(int argc, const char* const* argv);

}  // namespace xjitc
