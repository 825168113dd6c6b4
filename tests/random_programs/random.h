// Seeded choices and arrays. Only the engine comes from the standard library, since its
// distributions differ between implementations.

#pragma once

#include <initializer_list>
#include <random>
#include <vector>

#include "ir/hlo/module.h"

namespace xjitc::random_programs {

class Random {
 public:
  explicit Random(uint64_t seed) : engine_(seed) {}

  uint64_t Bits() { return engine_(); }
  // Both ends are included.
  int64_t Between(int64_t low, int64_t high) { return low + Bits() % (high - low + 1); }
  int64_t Below(int64_t limit) { return Between(0, limit - 1); }
  bool Percent(int64_t chance) { return Below(100) < chance; }
  // In [-1, 1).
  double Signed() { return static_cast<double>(static_cast<int64_t>(Bits())) * 0x1p-63; }

  template <typename T>
  T OneOf(const std::vector<T>& choices) {
    return choices[Below(std::ssize(choices))];
  }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }

  Dims Permutation(int64_t size);
  // `count` of the numbers below `limit`, ascending.
  Dims Subset(int64_t limit, int64_t count);

  // Most arrays hold small numbers on which arithmetic is exact. Some hold any value of their type.
  Literal Array(const Shape& shape);

 private:
  std::mt19937_64 engine_;
};

// The values of an argument depend on its name and shape alone, so they survive shrinking.
std::vector<Literal> RandomArguments(const Module& module, uint64_t seed);

}  // namespace xjitc::random_programs
