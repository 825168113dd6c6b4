// Random numbers: the generators of Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3"
// (2011), with their words laid out as XLA lays them out.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

#include "ir/reference/element.h"
#include "ir/reference/ops.h"
#include "ir/reference/positions.h"

namespace xjitc::interpreter {
namespace {

using Words = std::vector<uint64_t>;

constexpr uint64_t Pair(uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; }

// Threefry-2x32-20. Each 64-bit value holds two words, the first in its low half.
uint64_t Threefry(uint64_t key, uint64_t block) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t keys[3] = {static_cast<uint32_t>(key), static_cast<uint32_t>(key >> 32)};
  keys[2] = keys[0] ^ keys[1] ^ 0x1BD11BDA;
  uint32_t a = block + keys[0], b = (block >> 32) + keys[1];
  for (uint32_t round = 1; round <= 20; ++round) {
    a += b;
    b = std::rotl(b, kRotations[(round - 1) % 8]) ^ a;
    if (round % 4 != 0) continue;
    a += keys[round / 4 % 3];
    b += keys[(round / 4 + 1) % 3] + round / 4;
  }
  return Pair(a, b);
}

// Philox-4x32-10.
std::array<uint32_t, 4> Philox(uint64_t key, __uint128_t block) {
  auto x = std::bit_cast<std::array<uint32_t, 4>>(block);
  uint32_t key0 = key, key1 = key >> 32;
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    uint64_t first = uint64_t{0xD2511F53} * x[0], second = uint64_t{0xCD9E8D57} * x[2];
    x = {static_cast<uint32_t>(second >> 32) ^ x[1] ^ key0, static_cast<uint32_t>(second),
         static_cast<uint32_t>(first >> 32) ^ x[3] ^ key1, static_cast<uint32_t>(first)};
  }
  return x;
}

Words DrawPhilox(uint64_t key, __uint128_t& counter, int64_t count, bool wide) {
  Words words;
  while (std::ssize(words) < count) {
    std::array<uint32_t, 4> x = Philox(key, counter++);
    if (wide) words.insert(words.end(), {Pair(x[0], x[1]), Pair(x[2], x[3])});
    if (!wide) words.insert(words.end(), x.begin(), x.end());
  }
  words.resize(count);
  return words;
}

Words DrawThreefry(uint64_t key, uint64_t& counter, const Dims& dims, bool wide) {
  Words words(Product(dims));
  if (wide || words.size() <= 1) {
    for (uint64_t& word : words) word = Threefry(key, counter++);
    return words;
  }
  // A block's two words are neighbours along the first even dimension, or else the largest.
  auto halved = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  if (halved == dims.end()) halved = std::ranges::max_element(dims);
  int64_t d = halved - dims.begin();
  Dims blocks = dims, strides = RowMajorStrides(dims);
  blocks[d] = CeilDiv(dims[d], 2);
  int64_t stride = std::exchange(strides[d], 2 * strides[d]);
  for (int64_t position : BoxPositions(blocks, strides)) {
    words[position] = Threefry(key, counter++);
    if (position / stride % dims[d] + 1 < dims[d]) words[position + stride] = words[position] >> 32;
  }
  return words;
}

// Each draw of `rng` moves the counter on by as many as it has elements.
Words DrawFresh(__uint128_t& counter, int64_t count, bool wide) {
  __uint128_t start = std::exchange(counter, counter + count);
  return DrawPhilox(0, start, count, wide);
}

// Computes in `Real`, since its rounding decides which values reach the upper bound.
template <typename Real>
void DrawFloats(const Op& op, __uint128_t& counter, Elements& values) {
  constexpr int kDigits = std::numeric_limits<Real>::digits;
  auto fraction = [](uint64_t bits) {  // In [0, 1).
    return std::ldexp(static_cast<Real>(bits >> (8 * sizeof(Real) - kDigits)), -kDigits);
  };
  auto draw = [&] { return DrawFresh(counter, std::ssize(values), /*wide=*/sizeof(Real) == 8); };
  Format format = op.shape().type;
  Element first = ReadElements(op.operands[0])[0];
  auto a = static_cast<Real>(format.AsDouble(first));
  auto b = static_cast<Real>(format.AsDouble(ReadElements(op.operands[1])[0]));
  Words bits = draw();
  if (op.attrs<RngAttrs>().distribution == RngDistribution::kNormal) {  // Box-Muller.
    Words angle_bits = draw();
    for (size_t i = 0; i < values.size(); ++i) {
      Real radius = std::sqrt(-2 * std::log1p(-fraction(bits[i])));
      Real angle = 2 * std::numbers::pi_v<Real> * fraction(angle_bits[i]);
      values[i] = format.FromDouble(a + b * radius * std::cos(angle));
    }
    return;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    Element value = format.FromDouble(a + fraction(bits[i]) * (b - a));
    values[i] = format.AsDouble(value) < b ? value : first;  // Rounding must not reach the bound.
  }
}

void DrawIntegers(const Op& op, __uint128_t& counter, Elements& values) {
  Format format = op.shape().type;
  uint64_t low = ReadValues<uint64_t>(op.operands[0])[0];
  uint64_t range = std::max<uint64_t>(ReadValues<uint64_t>(op.operands[1])[0] - low, 1);
  Words bits = DrawFresh(counter, std::ssize(values), /*wide=*/true);
  for (size_t i = 0; i < values.size(); ++i) values[i] = format.Wrap(low + bits[i] % range);
}

}  // namespace

Literal RngBitGenerator(const Op& op) {
  Words state = ReadValues<uint64_t>(op.operands[0]);
  Shape shape = op.shape().Leaves().back();
  bool wide = BitWidth(shape.type) == 64;
  Words words;
  if (op.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry) {
    words = DrawThreefry(state[0], state[1], shape.dims, wide);
  } else {
    // Where the state has no high half for the counter, the key stands in for it.
    __uint128_t counter = __uint128_t{state[state.size() > 2 ? 2 : 0]} << 64 | state[1];
    words = DrawPhilox(state[0], counter, shape.element_count(), wide);
    state[1] = counter;
    if (state.size() > 2) state[2] = counter >> 64;
  }
  Literal bits = RoundValues(shape, words);
  if (!op.shape().is_tuple()) return bits;
  return Literal::Tuple({RoundValues(op.operands[0].shape(), state), bits});
}

Literal Rng(const Op& op, __uint128_t& counter) {
  ElementType type = op.shape().type;
  Elements values(op.shape().element_count());
  if (!IsFloat(type)) {
    DrawIntegers(op, counter, values);
  } else if (type == kF64) {
    DrawFloats<double>(op, counter, values);
  } else {
    DrawFloats<float>(op, counter, values);
  }
  return MakeArray(type, op.shape().dims, values);
}

Literal RngGetAndUpdateState(const Op& op, __uint128_t& counter) {
  Words old = {static_cast<uint64_t>(counter), static_cast<uint64_t>(counter >> 64)};
  counter += op.attrs<RngStateAttrs>().delta;
  return RoundValues(op.shape(), old);
}

Literal Threefry2x32(const Op& op) {
  std::vector<Words> in;
  for (const Literal& operand : op.operands) in.push_back(ReadValues<uint64_t>(operand));
  Words low, high;
  for (size_t i = 0; i < in[0].size(); ++i) {
    low.push_back(Threefry(Pair(in[0][i], in[1][i]), Pair(in[2][i], in[3][i])));
    high.push_back(low.back() >> 32);
  }
  const Shape& shape = op.operands[0].shape();
  return Literal::Tuple({RoundValues(shape, low), RoundValues(shape, high)});
}

}  // namespace xjitc::interpreter
