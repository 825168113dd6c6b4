// For the verifiers of what the compiler itself has made, whose reader is a developer.

#pragma once

#include "ir/support/error.h"

// Returns an error that quotes the condition, unless it holds.
#define REQUIRE(...)                                                        \
  do {                                                                      \
    if (!(__VA_ARGS__)) return absl::InternalError("false: " #__VA_ARGS__); \
  } while (false)
