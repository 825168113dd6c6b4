// The sizes that a program leaves to each run, and what follows from them.
//
// Such a program is compiled for arrays as large as their bounds. It takes the sizes as further
// arguments, and ignores what lies past them.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/support/dims.h"
#include "runtime_stub/formula.h"

namespace xjitc {

// The symbol of that name takes the values `low` to `high`.
struct SizeRange {
  std::string name;
  int64_t low = 0;
  int64_t high = 0;
};

// Formulas go by their positions in `formulas`.
struct RangedSizes {
  struct Condition {
    int64_t formula = 0;  // A run is refused where it is 0.
    std::string message;
  };
  // A dimension of an argument that grows with `size`, and depends only on that and earlier clues'.
  struct Clue {
    int64_t size = 0;
    std::string argument;
    int64_t dimension = 0;
  };

  bool empty() const { return ranges.empty(); }
  // "2*b + 1".
  std::string Text(int64_t formula) const;

  std::vector<SizeRange> ranges;  // By name.
  std::vector<xjitc_formula> formulas;
  std::vector<Condition> conditions;
  std::vector<Clue> clues;
  // For each argument and result that has a ranged dimension, by its name: those of all of them.
  std::map<std::string, Dims> dims;
};

}  // namespace xjitc
