// Recognizes counted loops: those that step an integer from one constant towards another.

#pragma once

#include <cstdint>
#include <optional>

#include "ir/hlo/module.h"

namespace xjitc {

// On trip t, from 0, an element of the state is `start + t * step`. It never wraps around.
struct Induction {
  int64_t element = 0;
  int64_t start = 0;
  int64_t step = 0;
  int64_t trip_count = 0;

  int64_t ValueOnTrip(int64_t trip) const { return start + trip * step; }
};

// The counter that alone decides when `loop`, a `while` of `computation`, ends. The step and the
// test may be inside kernels. The condition may still have an effect.
std::optional<Induction> MatchInduction(const Module& module, const Computation& computation,
                                        const Instruction& loop);

// The constant that each trip of `body` adds to a scalar integer `element` of the state.
std::optional<int64_t> MatchStep(const Module& module, const Computation& body, int64_t element);

}  // namespace xjitc
