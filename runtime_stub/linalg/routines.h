// Declares the function of each routine in `routines.def`. The `user_data` of a call is its
// context.

#pragma once

#include <cstdint>

#include "runtime_stub/xjitc.h"

// The routines keep their blocks in so much of each thread's scratch, from its start.
inline constexpr int64_t kRoutineScratchBytes = 232 << 10;

extern "C" {
#define XJITC_ROUTINE(name, library, function, ...) xjitc_function xjitc_v2_##library##_##function;
#include "runtime_stub/linalg/routines.def"
#undef XJITC_ROUTINE
}
