// How `run` and `bench` serve a program's callbacks: by the function of that name in a plug-in, or
// else, if the callback gives nothing back, by printing what it is given. One that neither way
// serves is an error as soon as it is certain to be reached.

#pragma once

#include <string>
#include <vector>

#include "passes/placement/interpret_group.h"
#include "runtime_stub/xjitc.h"

namespace xjitc {

absl::Status LoadPlugins(const std::vector<std::string>& paths);

enum class Printing : uint8_t { kOn, kOff };

inline constexpr char kPluginHint[] =
    "--plugin LIB.so supplies it, as an xjitc_function of that name";

// For compiled code. They refer to `plan`.
absl::StatusOr<std::vector<xjitc_callback>> FindCallbacks(const Plan& plan, Printing printing);

// The same for the interpreter.
CallbackServer InterpreterCallbacks(Printing printing);

}  // namespace xjitc
