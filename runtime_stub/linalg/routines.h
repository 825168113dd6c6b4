// Declares the function of each routine in `routines.def`.

#pragma once

#include "runtime_stub/xjitc.h"

extern "C" {
#define XJITC_ROUTINE(name, library, function, ...) xjitc_function xjitc_v1_##library##_##function;
#include "runtime_stub/linalg/routines.def"
#undef XJITC_ROUTINE
}
