// Turns a function on scalars into the handler of a step: `Lift([](int a, int b) { ... })`.
// The step's registers are the result and then the arguments. All lanes compute, active or not, so
// the function must be defined everywhere.

#pragma once

#include <bit>
#include <cmath>
#include <type_traits>
#include <utility>

#include "tests/fake_cuda/ptx/statement.h"
#include "tests/fake_cuda/ptx/warp.h"

namespace fake_cuda {

template <typename T>
T FromBits(uint64_t bits) {
  if constexpr (std::is_same_v<T, bool>) {
    return (bits & 1) != 0;
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<double>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

// Arithmetic in f32 gives one NaN only.
template <typename T>
uint64_t ToBits(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<uint32_t>(value);
  } else if constexpr (std::is_same_v<T, double>) {
    return std::bit_cast<uint64_t>(value);
  } else {
    return static_cast<uint64_t>(value);
  }
}

template <typename Function, typename... Arguments, size_t... kPositions>
Handler LiftWith(std::index_sequence<kPositions...>) {
  return [](Warp& warp, const Step& step, Mask active) {
    const uint64_t* inputs[] = {warp.In(step.registers[kPositions + 1]).data()...};
    if (step.rounding != 0) std::fesetround(kRoundingModes[step.rounding]);
    Lanes results;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      results[lane] = ToBits(Function{}(FromBits<Arguments>(inputs[kPositions][lane])...));
    }
    warp.Write(step.registers[0], results, active);
    if (step.rounding != 0) std::fesetround(FE_TONEAREST);
  };
}

template <typename Function, typename Result, typename... Arguments>
Handler LiftCall(Result (Function::*)(Arguments...) const) {
  return LiftWith<Function, Arguments...>(std::index_sequence_for<Arguments...>());
}

template <typename Function>
Handler Lift(Function) {
  return LiftCall(&Function::operator());
}

}  // namespace fake_cuda
