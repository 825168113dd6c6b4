// What the folders that handle kernels include besides.

#pragma once

#include "cmake/precompiled_base.h"
#include "ir/program/program.h"
