// Makes valid HLO programs at random.

#pragma once

#include "ir/module.h"

namespace xjitc::random_programs {

struct GeneratorOptions {
  int64_t max_elements = 300'000;  // Of an array. Only a few programs come near it.
  bool places = true;              // Whether ops may ask for the host or another device.
  bool rare_types = true;          // Complex numbers, and types narrower than 16 bits or a byte.
};

// The program ends for any arguments, and HLO defines its results, up to rounding.
Module GenerateProgram(uint64_t seed, const GeneratorOptions& options);

}  // namespace xjitc::random_programs
