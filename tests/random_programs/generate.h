// Makes valid HLO programs at random.

#pragma once

#include "ir/hlo/module.h"

namespace xjitc::random_programs {

struct GeneratorOptions {
  int64_t elements = 0;    // About the most in an array. With 0, each program picks for itself.
  bool places = true;      // Whether ops may ask for the host or another device.
  bool rare_types = true;  // Complex numbers, and types narrower than 16 bits or a byte.
  // Each program is then one kernel, as if written by hand into optimized HLO.
  bool kernels = false;
};

// The program ends for any arguments, and HLO defines its results, up to rounding.
Module GenerateProgram(uint64_t seed, const GeneratorOptions& options);

}  // namespace xjitc::random_programs
