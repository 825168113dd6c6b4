// The headers of other libraries that nearly every test includes.

#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "cmake/precompiled_base.h"
