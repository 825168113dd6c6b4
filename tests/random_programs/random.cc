#include "tests/random_programs/random.h"

#include <algorithm>
#include <cmath>

#include "llvm/Support/xxhash.h"

namespace xjitc::random_programs {
namespace {

enum class Style : uint8_t { kSmall, kFine, kSpecial };

double RandomFloat(Random& random, Style style) {
  if (style == Style::kFine) return 4 * random.Signed();
  if (style == Style::kSpecial && random.Percent(15)) {
    return random.OneOf<double>({0.0, -0.0, INFINITY, -INFINITY, NAN, 1e30, -6e4, 1e-20, 0x1p31});
  }
  return static_cast<double>(random.Between(-8, 8)) / 2;
}

uint64_t RandomInteger(Random& random, Style style, int width) {
  if (style == Style::kFine) return random.Bits();
  if (style == Style::kSpecial && random.Percent(25)) {
    return (uint64_t{1} << random.OneOf({width - 1, width / 2, 0})) + random.Between(-2, 1);
  }
  return random.Between(-2, 12);
}

}  // namespace

Dims Random::Permutation(int64_t size) {
  Dims order = Sequence(0, size);
  for (int64_t i = 1; i < size; ++i) std::swap(order[i], order[Between(0, i)]);
  return order;
}

Dims Random::Subset(int64_t limit, int64_t count) {
  Dims chosen = Permutation(limit);
  chosen.resize(count);
  std::ranges::sort(chosen);
  return chosen;
}

Literal Random::Array(const Shape& shape) {
  ElementType type = RealType(shape.type);
  Style style = Percent(70) ? Style::kSmall : Percent(50) ? Style::kFine : Style::kSpecial;
  if (IsComplex(shape.type) && style == Style::kSpecial) style = Style::kSmall;
  int64_t count = shape.element_count() * (IsComplex(shape.type) ? 2 : 1);
  Literal parts(Shape::Array(type, {count}));
  for (int64_t i = 0; i < count; ++i) {
    if (IsFloat(type)) {
      parts.SetDouble(i, RandomFloat(*this, style));
    } else {
      parts.SetBits(i, type == kPred ? Bits() : RandomInteger(*this, style, BitWidth(type)));
    }
  }
  return parts.Reinterpret(Shape::Array(shape.type, shape.dims));
}

std::vector<Literal> RandomArguments(const Module& module, uint64_t seed) {
  std::vector<Literal> arguments;
  for (InstId id : module.entry().Parameters()) {
    const Instruction& parameter = module.entry()[id];
    Random random(llvm::xxh3_64bits(parameter.name) + seed);
    for (const Shape& leaf : parameter.shape.Leaves()) {
      if (leaf.is_array()) arguments.push_back(random.Array(leaf));
    }
  }
  return arguments;
}

}  // namespace xjitc::random_programs
