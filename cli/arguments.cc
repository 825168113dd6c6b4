#include "cli/arguments.h"

#include <cmath>
#include <cstring>
#include <random>

#include "cli/array_text.h"
#include "cli/console.h"
#include "frontend/match_arrays.h"

namespace xjitc {
namespace {

// A large array repeats itself after a prime number of elements.
Literal RandomArray(const Shape& shape, bool is_positive, std::mt19937_64& random) {
  constexpr int64_t kPeriod = 1'000'003;
  Literal array = RealParts(Literal(shape));
  ElementType type = array.shape().type;
  int64_t count = std::min(array.shape().element_count(), kPeriod);
  for (int64_t i = 0; i < count; ++i) {
    if (IsFloat(type)) {
      double value = std::ldexp(static_cast<int64_t>(random()), -63);
      array.SetDouble(i, is_positive ? (value + 3) / 4 : value);
    } else {
      auto value = static_cast<int64_t>(random() % (type == kPred ? 2 : 8));
      array.SetInteger(i, is_positive && type != kPred ? 1 : value);
    }
  }
  std::span<std::byte> bytes = array.mutable_bytes();
  size_t period_bytes = count * ByteWidth(type);
  for (size_t done = period_bytes; done < bytes.size(); done += period_bytes) {
    std::memcpy(&bytes[done], bytes.data(), std::min(period_bytes, bytes.size() - done));
  }
  return array.Reinterpret(shape);
}

}  // namespace

std::vector<Shape> ShapesOf(const std::vector<PlannedArray>& arrays) {
  std::vector<Shape> shapes;
  for (const PlannedArray& array : arrays) shapes.push_back(array.shape);
  return shapes;
}

absl::StatusOr<std::vector<Literal>> GivenArguments(const std::vector<std::string>& paths,
                                                    const Plan& plan) {
  std::vector<PlannedArray> wanted = plan.arguments;
  for (PlannedArray& array : wanted) {
    auto formulas = plan.sizes.dims.find(array.name);
    for (size_t d = 0; formulas != plan.sizes.dims.end() && d < array.shape.dims.size(); ++d) {
      if (plan.sizes.formulas[formulas->second[d]].op != xjitc_formula::kConstant)
        array.shape.dims[d] = Shape::kUnbounded;
    }
  }
  if (!paths.empty() || wanted.empty()) return ReadArguments(paths, wanted);
  return UsageError(Error("--inputs must name one file of all the arguments, or a file for each")
                        .Hint("the arguments are: %s", ListArrays(wanted)));
}

std::vector<Literal> RandomArguments(const Plan& plan, Positive positive) {
  std::mt19937_64 random(1);
  std::vector<Literal> arguments;
  for (const PlannedArray& array : plan.arguments) {
    bool is_positive =
        positive == Positive::kAll || (positive == Positive::kVectors && array.shape.rank() <= 1);
    arguments.push_back(RandomArray(array.shape, is_positive, random));
  }
  return arguments;
}

std::vector<Literal> Nudged(std::vector<Literal> arguments, uint64_t seed) {
  std::mt19937_64 random(seed);
  for (Literal& argument : arguments) {
    Literal parts = RealParts(argument);
    if (ElementType type = parts.shape().type; !IsFloat(type) || BitWidth(type) < 16) continue;
    for (int64_t i = 0, count = parts.shape().element_count(); i < count; ++i) {
      double value = parts.GetDouble(i);
      if (std::isfinite(value) && value != std::floor(value)) {
        parts.SetBits(i, parts.GetBits(i) ^ (random() & 1));
      }
    }
    argument = parts.Reinterpret(argument.shape());
  }
  return arguments;
}

absl::StatusOr<std::vector<Literal>> ArgumentsToTime(const std::vector<std::string>& files,
                                                     const Plan& plan) {
  return files.empty() ? RandomArguments(plan) : GivenArguments(files, plan);
}

}  // namespace xjitc
