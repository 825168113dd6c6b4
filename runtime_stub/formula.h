// Whole numbers that follow from the sizes of a run, such as the dimensions of its results. The
// compiler reasons about them with the same arithmetic that the runtime does.

#pragma once

#include <cstdint>

// One of a list. The first of the list are the sizes themselves, and each later one is an operation
// on those before it.
struct xjitc_formula {
  enum Op : int64_t {
    kSize,
    kConstant,  // `a` itself.
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,  // As HLO does: toward zero, and by zero to -1.
    kRemainder,
    kLess,
    kEqual,
    kSelect,  // `b` unless `a` is 0, and then `c`.
  };

  // `value(i)` gives that of formula i. What overflows wraps.
  int64_t Evaluate(auto value) const {
    if (op == kConstant) return a;
    int64_t x = value(a);
    int64_t y = value(b);
    switch (op) {
      case kAdd:
        return static_cast<int64_t>(static_cast<uint64_t>(x) + y);
      case kSubtract:
        return static_cast<int64_t>(static_cast<uint64_t>(x) - y);
      case kMultiply:
        return static_cast<int64_t>(static_cast<uint64_t>(x) * y);
      case kDivide:
        return y == 0 ? -1 : y == -1 ? static_cast<int64_t>(-static_cast<uint64_t>(x)) : x / y;
      case kRemainder:
        return y == 0 ? x : y == -1 ? 0 : x % y;
      case kLess:
        return x < y ? 1 : 0;
      case kEqual:
        return x == y ? 1 : 0;
      default:
        return x != 0 ? y : value(c);
    }
  }

  Op op;
  int64_t a;
  int64_t b;
  int64_t c;
};
