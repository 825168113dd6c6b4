// The `xjitc` program.

#include "cli/command_line.h"

int main(int argc, char** argv) { return xjitc::RunCommandLine(argc, argv); }
