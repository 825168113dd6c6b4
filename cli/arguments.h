// Where the arguments of `run` and `bench` come from.

#pragma once

#include <string>
#include <vector>

#include "ir/hlo/literal.h"
#include "ir/program/plan.h"
#include "ir/support/error.h"

namespace xjitc {

std::vector<Shape> ShapesOf(const std::vector<PlannedArray>& arrays);

// Those in the files of `--inputs`.
absl::StatusOr<std::vector<Literal>> GivenArguments(const std::vector<std::string>& paths,
                                                    const Plan& plan);

// Which arrays stay well above zero. Their integers are 1, which suits both a count and an index.
// Vectors include scalars.
enum class Positive : uint8_t { kNone, kVectors, kAll };

// Always the same ones: floats between -1 and 1, and integers from 0 to 7.
std::vector<Literal> RandomArguments(const Plan& plan, Positive positive = Positive::kNone);

// With the last bit of about half the floats changed. Whole numbers stay: they may count or index.
std::vector<Literal> Nudged(std::vector<Literal> arguments, uint64_t seed);

// Those in `files`, or else random ones.
absl::StatusOr<std::vector<Literal>> ArgumentsToTime(const std::vector<std::string>& files,
                                                     const Plan& plan);

}  // namespace xjitc
