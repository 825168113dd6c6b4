#include "cli/arguments.h"

#include <cstring>
#include <random>

#include "cli/array_text.h"
#include "cli/console.h"
#include "frontend/arrays.h"

namespace xjitc {
namespace {

// A large array repeats itself after a prime number of elements.
Literal RandomArray(const Shape& shape, std::mt19937_64& random) {
  constexpr int64_t kPeriod = 1'000'003;
  Literal array = RealParts(Literal(shape));
  ElementType type = array.shape().type;
  int64_t count = std::min(array.shape().element_count(), kPeriod);
  for (int64_t i = 0; i < count; ++i) {
    if (IsFloat(type)) {
      array.SetDouble(i, std::ldexp(static_cast<int64_t>(random()), -63));
    } else {
      array.SetInteger(i, static_cast<int64_t>(random() % (type == kPred ? 2 : 8)));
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

absl::StatusOr<std::vector<Literal>> ReadArguments(const std::vector<std::string>& paths,
                                                   const Plan& plan) {
  std::vector<Shape> shapes = ShapesOf(plan.arguments);
  if (paths.size() == 1) return ReadArraysAs(paths[0], shapes);
  if (paths.size() != shapes.size()) {
    return UsageError(Error("--inputs must name one file of all the arguments, or a file for each")
                          .Hint("the arguments are %s", Shape::Tuple(shapes).ToString()));
  }
  std::vector<Literal> arguments;
  for (size_t i = 0; i < paths.size(); ++i) {
    ASSIGN_OR_RETURN(std::vector<Literal> only, ReadArraysAs(paths[i], {shapes[i]}));
    arguments.push_back(std::move(only[0]));
  }
  return arguments;
}

std::vector<Literal> RandomArguments(const Plan& plan) {
  std::mt19937_64 random(1);
  std::vector<Literal> arguments;
  for (const PlannedArray& array : plan.arguments) {
    arguments.push_back(RandomArray(array.shape, random));
  }
  return arguments;
}

}  // namespace xjitc
